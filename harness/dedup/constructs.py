"""A program as a set of attributes, such as `Call in Loop`, and the edits that take one of them away.

Accepted bugs are stored in these words, so rewording one voids what users have accepted. The walk is generic, so a
new kind of node needs no change here.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import Final

from msgspec.structs import fields, replace

from harness.language import tree
from harness.language.tree import Body, Program, Statement, Term
from harness.language.validity import is_valid
from oracles.operations import OPERATIONS, Operation
from oracles.types import INT, is_number

_Node = Statement | Term
# Counts from here on are not told apart.
_MANY: Final = 5
# A compiler treats the members of each family much alike, so a bug may need any one of them.
_FAMILIES: Final = {
    "Loop": (tree.Repeat, tree.While, tree.DoWhile, tree.For),
    "Branch": (tree.If, tree.Switch),
    "Jump": (tree.Break, tree.Continue),
    "Load": (tree.Read, tree.LoadField, tree.LoadElement),
    "Effect": (tree.Write, tree.StoreField, tree.StoreElement, tree.Invoke),
    "Store": (tree.Write, tree.StoreField, tree.StoreElement),
    "Allocation": (tree.New, tree.NewArray, tree.Construct, tree.Clone),
    "Copying": (tree.Copy, tree.Clone),
}
# Nearly every reduced program has these, whatever its bug.
_SCAFFOLDING: Final = frozenset(
    {"Assign", "Return", "Const", "TypedConst", "Param", "Local", "Shared", "Length"}
    | {"Binary", "Op", "OpStatement", "Compare", "Effect", "Invoke", "CopyOf"}
    | {member.__name__ for members in _FAMILIES.values() for member in members}
)
_fields: Final = lru_cache(maxsize=None)(fields)


@lru_cache(maxsize=8)
def constructs_of(program: Program) -> frozenset[str]:
    return frozenset().union(*(attributes for _, attributes in _Walk().program(program)))


def coarse(attributes: frozenset[str]) -> frozenset[str]:
    """Those that say only which families of node there are, and in or after which others. A JIT sees little more."""
    parts = {attribute: re.split(" in | after ", attribute) for attribute in attributes}
    labels = {each for each in attributes if re.fullmatch("[A-Z][A-Za-z]+", each)} - _SCAFFOLDING
    return frozenset([attribute for attribute, words in parts.items() if len(words) <= 2 and labels.issuperset(words)])


def operations(attributes: frozenset[str]) -> frozenset[str]:
    """Those that name a family of operations."""
    return attributes.intersection(_labels_of(row)[0] for row in OPERATIONS.values())


def without(program: Program, attribute: str) -> Iterator[Program]:
    """Valid programs that lack the attribute. The smallest edit comes first, and then the deletion of statements."""
    for is_gentle in (True, False):
        edited = program
        # An edit may uncover another instance. Each round removes a node, so this ends.
        while owners := {id(node) for node, attributes in _Walk().program(edited) if attribute in attributes}:
            before, edited = edited, _edited(edited, owners, is_gentle)
            if len(tree.nodes(edited)) >= len(tree.nodes(before)):
                break
        if is_valid(edited) and attribute not in constructs_of(edited):
            yield edited


def _labels(node: _Node) -> list[str]:
    """What the node is, in the most general word first."""
    labels = [name for name, members in _FAMILIES.items() if isinstance(node, members)] + [type(node).__name__]
    if isinstance(node, tree.Op | tree.OpStatement):
        labels += _labels_of(tree.row_of(node))
    if isinstance(node, tree.Const):
        labels.append(str(node.value) if node.value in (0, 1) else "negative" if node.value < 0 else "2 or more")
    return labels + [value for name in ("op", "type") if (value := getattr(node, name, INT)) != INT]


def _labels_of(row: Operation) -> list[str]:
    """Its family comes first. A compiler has separate code for each library call on arrays or strings."""
    if row.name == "copy_of":
        return ["Copying", "Allocation", "CopyOf"]
    if all(map(is_number, row.parameters)):
        return ["Arithmetic"]
    if row.access:
        return ["View", "Store" if row.effect == "writes" else "Load"]
    return [row.name.title().replace("_", "")]


class _Walk:
    """Gives each node in source order, with the attributes that would go if it and its like were removed."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        #: The labels of the statements that have ended so far.
        self._finished: set[str] = set()
        #: By label, the locals and locations that such nodes have named so far.
        self._names: defaultdict[str, set[str]] = defaultdict(set)

    def program(self, program: Program) -> Iterator[tuple[_Node, set[str]]]:
        for helper in program.helpers:
            yield from self._body(helper.body, ["Helper"], ["Helper"])
        yield from self._body(program.body, [], [])

    def _body(self, body: Body, around: list[str], nest: list[str]) -> Iterator[tuple[_Node, set[str]]]:
        """`around` has every label of the enclosing statements, and `nest` the most general one of each."""
        previous: list[str] = []
        for statement in body:
            labels = _labels(statement)
            relations = [f"after {other}" for other in self._finished] + [f"right after {other}" for other in previous]
            relations += [f"in {inner} in {outer}" for outer, inner in combinations(nest, 2)]
            relations += [f"directly in {nest[-1]}" if nest else "at the top level"]
            yield from self._node(statement, around, relations)
            for arm, inner in enumerate(tree.bodies(statement), 1):
                arms = [f"arm {min(arm, _MANY)} of {labels[-1]}"] * (len(tree.bodies(statement)) > 1)
                yield from self._body(inner, [*around, *labels, *arms], [*nest, labels[0]])
            self._finished.update(labels)
            previous = labels

    def _node(self, node: _Node, around: list[str], relations: list[str]) -> Iterator[tuple[_Node, set[str]]]:
        labels, name = _labels(node), getattr(node, "location", None) or getattr(node, "name", None)
        relations = [*relations, *(f"in {outer}" for outer in around), *_options(node)]
        relations += [f"after {other} of its name" for other, names in self._names.items() if name in names]
        attributes = {*labels, *(f"{label} {relation}" for label in labels for relation in relations)}
        self._counts.update(labels)
        for label in labels:
            if 1 < self._counts[label] <= _MANY:
                attributes.add(f"{self._counts[label]} times {label}")
            if name and name not in self._names[label]:
                self._names[label].add(name)
                attributes.add(f"{min(len(self._names[label]), _MANY)} names in {label}")
        yield node, attributes
        for position, operand in enumerate(tree.operands(node), 1):
            if operand is getattr(node, "address", None) and operand == tree.Const(0):
                continue  # It is not written.
            roles = [f"as operand {position} of {label}" for label in labels]
            yield from self._node(operand, [*around, *labels], [*roles, *(f"as operand of {each}" for each in labels)])


def _options(node: _Node) -> Iterator[str]:
    """The fields that differ from their defaults, and the lengths of lists."""
    for field in _fields(type(node)):
        value = getattr(node, field.name)
        if not field.required and value != field.default:
            yield f"with {field.name}"
        if isinstance(value, tuple):
            yield from (f"with {n} {field.name}" for n in range(2, min(len(value), _MANY) + 1))
            if not value:
                yield f"with empty {field.name}"


def _edited(program: Program, owners: set[int], is_gentle: bool) -> Program:
    """A gentle edit keeps what is inside each of the owners. The other deletes every statement that holds one."""

    def term(node: Term) -> Term:
        if id(node) not in owners:
            return tree.map_operands(node, term)
        # A comparison can stand only where one stood.
        if isinstance(node, tree.Compare):
            return tree.Compare("less", tree.Param(0), tree.Const(1))
        alike = (each for each in tree.operands(node) if tree.type_of(each) == tree.type_of(node))
        plain = tree.Const(1) if isinstance(node, tree.Param) else tree.Param(0)
        return term(next((each for each in alike if not isinstance(each, tree.Compare)), plain))

    def statement(node: Statement) -> Body:
        inner = tuple(map(body, tree.bodies(node)))
        if id(node) in owners:
            return sum(inner, ()) if is_gentle else ()
        if is_gentle:
            return (tree.with_bodies(tree.map_operands(node, term), inner),)
        return () if owners.intersection(map(id, tree.terms(node))) else (tree.with_bodies(node, inner),)

    def body(code: Body) -> Body:
        return tuple([new for each in code for new in statement(each)])

    helpers = tuple([replace(helper, body=body(helper.body)) for helper in program.helpers])
    return replace(program, helpers=helpers, body=body(program.body))
