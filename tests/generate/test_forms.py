"""Each optimization is given the forms of input that a compiler tells apart."""

from functools import cache
from itertools import pairwise

import pytest

from harness.generate.builder import Builder
from harness.generate.choices import seeded
from harness.generate.ending import finished, result
from harness.generate.terms import location_of
from harness.language import tree
from harness.language.features import ALL, NONE
from harness.language.tree import Assign, Const, Copy, Fill, For, If, Length, Local, Switch, Synchronized
from harness.language.validity import validate
from oracles.types import INT, OBJECT

PROGRAMS = 500
LOOPS, VECTORS, OBJECTS = ("few loops",), ("few loops", "vectors"), ("small", "escape analysis")
KINDS = dict.fromkeys(("allocation_merge", "array_copy", "lock_elimination", "intrinsics"), OBJECTS)
KINDS["vectorization"] = VECTORS


def is_op(node, *names):
    return isinstance(node, tree.Binary | tree.Op) and tree.row_of(node).name in names


def has(node, test):
    return test(node) or any(map(test, tree.terms(node)))


def is_a(*types):
    return lambda node: isinstance(node, types)


def is_counter(node):
    return isinstance(node, Local) and node.name.startswith("k")


def is_load(node):
    return isinstance(node, tree.Read | tree.LoadField | tree.LoadElement)


def is_step(node):
    return isinstance(node, Assign) and node.name.startswith("k")


def is_scaled(node, test):
    return is_op(node, "mul", "shl") and test(tree.operands(node)[0]) and not tree.operands(tree.operands(node)[1])


def ends(node):
    return (node.start, node.stop) if isinstance(node, For) else ()


def loop_body(node):
    return list(tree.statements(node.body)) if isinstance(node, For) else []


def indexes(node):
    return [node.index] if isinstance(node, tree.LoadElement | tree.StoreElement) else []


def stored(node):
    return [node.value] if isinstance(node, tree.StoreElement) else []


def neighbours(node):
    return [pair for body in bodies(node) for pair in pairwise(body)]


def bodies(node):
    if isinstance(node, tree.Program):
        return [node.body]
    return tree.bodies(node) if isinstance(node, tree.Statement) else []


def assigned(body, type=None):
    values = [each for each in body if isinstance(each, Assign)]
    return {each.name for each in values if type in (None, tree.type_of(each.value))}


def phis(node, type=None):
    return set.intersection(*[assigned(arm, type) for arm in tree.bodies(node)]) if is_a(If, Switch)(node) else set()


def is_lock_on(node, lock):
    return isinstance(node, Synchronized) and node.lock == lock


# Each form with the optimization that is to get it, and a test of a node or of the whole program.
FORMS = {
    "the counter steps last": (
        "range_check_elimination",
        lambda n: is_a(tree.While, tree.DoWhile)(n) and n.body and is_step(n.body[-1]) and not is_step(n.body[0]),
    ),
    "a variable step": (
        "unswitching",
        lambda n: isinstance(n, For) and any(is_step(s) and s.name == n.name for s in n.body),
    ),
    "a parallel counter": (
        "range_check_elimination",
        lambda n: (
            isinstance(n, For)
            and any(is_step(s) and s.name != n.name and Local(s.name) in tree.terms(s) for s in n.body[:1])
        ),
    ),
    "an input takes most trips away": (
        "vectorization",
        lambda n: any(has(end, lambda t: is_scaled(t, lambda x: is_op(x, "shr"))) for end in ends(n)),
    ),
    "a loaded end": ("range_check_elimination", lambda n: any(has(end, is_load) for end in ends(n))),
    "an outer counter in an end": ("array_fill", lambda n: any(has(end, is_counter) for end in ends(n))),
    "a counter that crosses zero": (
        "array_fill",
        lambda n: (
            isinstance(n, For)
            and isinstance(n.start, Const)
            and n.start.value < 0
            and any(isinstance(t, Const) and t.value > 1 for t in (n.stop, *tree.operands(n.stop)[:1]))
        ),
    ),
    "a scale that is a sum": (
        "range_check_elimination",
        lambda n: any(
            has(
                at,
                lambda t: (
                    is_op(t, "add", "sub") and all(is_counter(x) or is_scaled(x, is_counter) for x in tree.operands(t))
                ),
            )
            for at in indexes(n)
        ),
    ),
    "a scale around the invariant": (
        "range_check_elimination",
        lambda n: any(
            has(
                at,
                lambda t: is_scaled(
                    t, lambda x: is_op(x, "add") and is_counter(tree.operands(x)[0]) and has(x, is_a(tree.Param))
                ),
            )
            for at in indexes(n)
        ),
    ),
    "an index from the length": (
        "range_check_elimination",
        lambda n: any(is_op(at, "add") and has(at, is_counter) and has(at, is_a(Length)) for at in indexes(n)),
    ),
    "an index that is widened": (
        "range_check_elimination",
        lambda n: any(
            has(at, lambda t: is_op(t, "to_long") and has(t, lambda x: is_counter(x) and x.type == INT))
            for at in indexes(n)
        ),
    ),
    "a guard of an index": (
        "range_check_elimination",
        lambda n: any(
            isinstance(a, Assign)
            and has(a, is_counter)
            and isinstance(b, If)
            and has(b, is_a(Length))
            and Local(a.name) in tree.terms(b)
            for a, b in neighbours(n)
        ),
    ),
    "an index that is an element": (
        "predication",
        lambda n: any(
            has(at, is_a(tree.LoadElement)) for s in loop_body(n) for t in (s, *tree.terms(s)) for at in indexes(t)
        ),
    ),
    "an invariant test of a class": (
        "unswitching",
        lambda n: any(
            isinstance(s, If) and has(s, lambda t: isinstance(t, tree.InstanceOf) and not isinstance(t.object, Local))
            for s in loop_body(n)
        ),
    ),
    "a test of two inputs": (
        "unswitching",
        lambda n: any(
            isinstance(s, If) and all(is_a(tree.Param)(t) and t.type == INT for t in tree.operands(s.condition))
            for s in loop_body(n)
        ),
    ),
    "a fill with two variable ends": (
        "array_fill",
        lambda n: isinstance(n, Fill) and tree.operands(n.start) and is_op(n.stop, "add", "sub"),
    ),
    "a shift by a stream": (
        "vectorization",
        lambda n: (
            is_op(n, "shl", "shr", "ushr")
            and has(tree.operands(n)[1], is_load)
            and has(tree.operands(n)[1], is_counter)
        ),
    ),
    "a rotation by the width less a count": (
        "vectorization",
        lambda n: (
            is_op(n, "shl", "ushr") and is_op(by := tree.operands(n)[1], "sub") and by.left in (Const(32), Const(64))
        ),
    ),
    "a running total that is stored": (
        "vectorization",
        lambda n: (
            isinstance(n, For)
            and any(
                isinstance(a, Assign)
                and any(isinstance(v, Local) and v.name == a.name and v in tree.operands(a.value) for v in stored(b))
                and has(b, is_counter)
                for a, b in neighbours(n)
            )
        ),
    ),
    "a total in memory": (
        "vectorization",
        lambda n: (
            isinstance(n, tree.Write | tree.StoreField)
            and location_of(n) in tree.operands(n.value)
            and any(has(at, is_counter) for t in tree.terms(n) for at in indexes(t))
        ),
    ),
    "a masked part": (
        "merged_stores",
        lambda n: any(
            has(
                v,
                lambda t: (
                    is_op(t, "and")
                    and is_op(x := tree.operands(t)[0], "shr", "ushr")
                    and is_a(Local)(tree.operands(x)[0])
                ),
            )
            for v in stored(n)
        ),
    ),
    "a part at an odd bit": (
        "merged_stores",
        lambda n: any(
            is_op(v, "shr", "ushr")
            and is_a(Local)(tree.operands(v)[0])
            and tree.operands(v)[1] in (Const(9), Const(12), Const(17), Const(20))
            for v in stored(n)
        ),
    ),
    "a start before the end": (
        "merged_stores",
        lambda n: (
            isinstance(n, Assign)
            and is_op(n.value, "add")
            and is_op(x := tree.operands(n.value)[0], "sub")
            and has(x, is_a(Length))
        ),
    ),
    "a test of merged memory": (
        "split_if",
        lambda n: any(
            is_a(If, Switch)(a)
            and isinstance(b, Assign)
            and is_load(b.value)
            and all(arm and location_of(arm[-1]) == b.value for arm in bodies(a))
            for a, b in neighbours(n)
        ),
    ),
    "two selections at one merge": (
        "conditional_move",
        lambda n: len(phis(n)) > 1 and all(len(assigned(arm)) == len(arm) for arm in bodies(n)),
    ),
    "two phis of objects": ("allocation_merge", lambda n: len(phis(n, OBJECT)) > 1),
    "a merge of four": ("allocation_merge", lambda n: phis(n, OBJECT) and len(bodies(n)) > 3),
    "a helper with two returns": (
        "allocation_merge",
        lambda n: (
            isinstance(n, tree.Program)
            and any(h.type == OBJECT and sum(map(is_a(tree.Return), tree.statements(h.body))) > 1 for h in n.helpers)
        ),
    ),
    "a length just over a limit": (
        "array_copy",
        lambda n: isinstance(n, tree.NewArray) and n.length in (Const(9), Const(65)),
    ),
    "a count that is the new length": (
        "array_copy",
        lambda n: any(
            isinstance(a, Assign)
            and isinstance(a.value, tree.NewArray)
            and isinstance(b, Copy)
            and b.count == a.value.length
            and not isinstance(b.count, Const)
            for a, b in neighbours(n)
        ),
    ),
    "two copies in a row": (
        "array_copy",
        lambda n: any(
            isinstance(a, Copy) and isinstance(b, Copy) and a.target == b.source != a.source for a, b in neighbours(n)
        ),
    ),
    "a negative constant index": (
        "array_copy",
        lambda n: Const(-1) in ([n.source_start, n.target_start] if isinstance(n, Copy) else indexes(n)),
    ),
    "a variable stop of a string": (
        "intrinsics",
        lambda n: is_op(n, "string", "substring") and not isinstance(n.operands[2], Const),
    ),
    "an empty lock in a row": (
        "lock_elimination",
        lambda n: any(isinstance(a, Synchronized) and not a.body and is_lock_on(b, a.lock) for a, b in neighbours(n)),
    ),
    "a lock that a helper takes again": (
        "lock_elimination",
        lambda n: (
            isinstance(n, Synchronized) and any(isinstance(s, tree.Apply) and s.arguments == (n.lock,) for s in n.body)
        ),
    ),
    "locks in three arms": (
        "lock_elimination",
        lambda n: isinstance(n, Switch) and sum(any(map(is_a(Synchronized), arm)) for arm in n.arms) > 2,
    ),
}


@cache
def program_of(name, number):
    b = Builder(seeded(number), ("vm", "with optimizations", *KINDS.get(name, LOOPS)), NONE, ALL)
    b.pending = [name]
    return finished(b, (*b.optimizable(), tree.Return(result(b))))


def shows(program, form):
    test = FORMS[form][1]
    return any(map(test, (program, *tree.nodes(program))))


@pytest.mark.parametrize("form", FORMS)
def test_a_form_occurs_in_a_valid_program(form):
    programs = (program_of(FORMS[form][0], number) for number in range(PROGRAMS))
    found = next((program for program in programs if shows(program, form)), None)
    assert found
    validate(found)
