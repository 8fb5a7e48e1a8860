"""The reduction pass for classes."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from harness.language import edits, tree
from harness.language.tree import Class, Const, Field, Program, Statement, Term
from harness.reduce.problem import Problem

_Node = Statement | Term


def remove_classes(problem: Problem[Program]) -> None:
    """Removes a class, its `extends`, a field's declaration or its `final`, or replaces a method by an override."""

    def candidates(program: Program) -> Iterator[Program]:
        for each in reversed(program.classes):
            bare = program
            for field in each.fields:
                bare = _without_field(bare, field)
            yield from (_without_class(bare, each, Const(answer)) for answer in (0, 1))
            yield _with_class(program, replace(each, parent=None))
            yield from (_without_field(program, field) for field in each.fields)
            for name in each.finals:
                finals = tuple([other for other in each.finals if other != name])
                yield _with_class(program, replace(each, finals=finals))
        yield from (_as_only_method(program, helper) for helper in program.helpers if "." in helper.name)

    problem.offer_each(candidates)


def _as_only_method(program: Program, override: tree.Helper) -> Program:
    """The override takes the name of its method, and the others of that name go."""
    method = override.name.rpartition(".")[2]
    kept = [each for each in program.helpers if each is override or each.name.rpartition(".")[2] != method]
    return replace(program, helpers=tuple([replace(each, name=method) if each is override else each for each in kept]))


def _with_class(program: Program, new: Class) -> Program:
    return replace(program, classes=tuple([new if each.name == new.name else each for each in program.classes]))


def _without_field(program: Program, field: Field) -> Program:
    def without_argument(node: _Node) -> _Node:
        if not isinstance(node, tree.Construct):
            return node
        given = zip(program.hierarchy.fields(node.class_name), node.arguments, strict=True)
        return replace(node, arguments=tuple([argument for each, argument in given if each != field]))

    owner = next(each for each in program.classes if field in each.fields)
    fields = tuple([each for each in owner.fields if each != field])
    finals = tuple([name for name in owner.finals if name != field.name])
    return _with_class(edits.map_program(program, without_argument), replace(owner, fields=fields, finals=finals))


def _without_class(program: Program, gone: Class, answer: Const) -> Program:
    """Each use names its parent instead. Without one, each `instanceof` of it becomes `answer`."""
    others = [each for each in program.classes if each.name != gone.name]
    classes = tuple([replace(each, parent=gone.parent) if each.parent == gone.name else each for each in others])
    helpers = tuple([each for each in program.helpers if not each.name.startswith(f"{gone.name}.")])
    return edits.map_program(replace(program, classes=classes, helpers=helpers), partial(_of_parent, gone, answer))


def _of_parent(gone: Class, answer: Const, node: _Node) -> _Node:
    if not isinstance(node, (tree.Construct, tree.Cast, tree.InstanceOf)) or node.class_name != gone.name:
        return node
    if gone.parent is not None:
        return replace(node, class_name=gone.parent)
    return tree.New() if isinstance(node, tree.Construct) else node.object if isinstance(node, tree.Cast) else answer
