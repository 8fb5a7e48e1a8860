"""Planted compiler bugs, as wrong rewrites of programs in version 1 of the language.

Each takes a program and returns a program, which is the same object where the bug does not apply.
A `COMMON` bug changes the digest of 10-40% of generated programs, and a `RARE` one that of 0.2-1%.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from schedfuzz import Program, tree

Bug = Callable[[Program], Program]
Rule = Callable[..., Any]

LOOPS = (tree.Repeat, tree.While, tree.DoWhile)
SPLITS = (tree.If, tree.Switch)
JUMPS = (tree.Break, tree.Continue, tree.Return)
EFFECTS = (tree.Write, tree.Invoke)
ZERO, ONE = tree.Const(0), tree.Const(1)
NEVER = tree.Compare("less", ZERO, ZERO)


def rebuilt(node: Any, change: Rule) -> Any:
    """A copy in which `change` has seen each term, statement and tuple of them, innermost first."""

    def copy(part: Any) -> Any:
        return None if part is None else rebuilt(part, change)

    match node:
        case tuple():
            node = tuple(map(copy, node))
        case tree.Binary():
            node = tree.Binary(node.op, copy(node.left), copy(node.right))
        case tree.Compare():
            node = tree.Compare(node.op, copy(node.left), copy(node.right), node.swapped, node.negated)
        case tree.Read():
            node = tree.Read(node.location, copy(node.address), copy(node.guard))
        case tree.Call():
            node = tree.Call(node.kills, copy(node.arguments), copy(node.state))
        case tree.Assign():
            node = tree.Assign(node.name, copy(node.value))
        case tree.Write():
            node = tree.Write(node.location, copy(node.address), copy(node.value), copy(node.state))
        case tree.Invoke():
            node = tree.Invoke(copy(node.call))
        case tree.Return():
            node = tree.Return(copy(node.value))
        case tree.If():
            node = tree.If(copy(node.condition), copy(node.then), copy(node.otherwise))
        case tree.Switch():
            node = tree.Switch(copy(node.value), copy(node.arms))
        case tree.Repeat():
            node = tree.Repeat(copy(node.count), copy(node.body), node.label)
        case tree.While() | tree.DoWhile():
            node = type(node)(copy(node.condition), copy(node.body), node.label)
        case tree.Block():
            node = tree.Block(copy(node.body), node.label)
    return change(node)


def miscompiled(program: Program, change: Rule) -> Program:
    body = rebuilt(program.body, change)
    if body == program.body:
        return program
    # The digest covers the cells that a program mentions, so the original stays as dead code.
    return Program((tree.If(NEVER, program.body), *body), program.helpers, program.array_length)


def spoiled(program: Program) -> Program:
    """The program with a result that is too large by one."""

    def change(node: Any) -> Any:
        return tree.Return(tree.Binary("add", node.value, ONE)) if isinstance(node, tree.Return) else node

    return Program((*rebuilt(program.body, change), tree.Return(ONE)), program.helpers, program.array_length)


def rewrites(kind: Any) -> Callable[[Rule], Bug]:
    """Makes a bug of a rule that gives a node's replacement, or None."""

    def decorate(rule: Rule) -> Bug:
        def change(node: Any) -> Any:
            new = rule(node) if isinstance(node, kind) else None
            return node if new is None else new

        def bug(program: Program) -> Program:
            applies = any(rule(node) is not None for node in tree.nodes(program) if isinstance(node, kind))
            return miscompiled(program, change) if applies else program

        return bug

    return decorate


def peephole(first: Any, second: Any) -> Callable[[Rule], Bug]:
    """Makes a bug of a rule that gives the statements to replace two neighbours, or None."""

    def decorate(rule: Rule) -> Bug:
        def replacement(one: Any, other: Any) -> Any:
            return rule(one, other) if isinstance(one, first) and isinstance(other, second) else None

        def change(node: Any) -> Any:
            if not isinstance(node, tuple):
                return node
            done: list[Any] = []
            for part in node:
                new = replacement(done[-1], part) if done else None
                done = [*done, part] if new is None else [*done[:-1], *new]
            return tuple(done)

        def bug(program: Program) -> Program:
            applies = any(replacement(*pair) is not None for body in all_bodies(program) for pair in pairwise(body))
            return miscompiled(program, change) if applies else program

        return bug

    return decorate


def mishandles(kind: Any) -> Callable[[Rule], Bug]:
    """Makes a bug of a test for a shape. A program that has the shape anywhere gets a wrong result."""

    def decorate(shape: Rule) -> Bug:
        def bug(program: Program) -> Program:
            applies = any(shape(node) for node in tree.nodes(program) if isinstance(node, kind))
            return spoiled(program) if applies else program

        return bug

    return decorate


def all_bodies(program: Program) -> Iterator[tree.Body]:
    yield program.body
    for node in tree.nodes(program):
        if isinstance(node, (*LOOPS, *SPLITS, tree.Block)):
            yield from tree.bodies(node)


def within(body: tree.Body, kind: Any) -> list[Any]:
    """The statements and terms of a kind, at any depth of a body."""
    return [
        node
        for statement in tree.statements(body)
        for node in (statement, *tree.terms(statement))
        if isinstance(node, kind)
    ]


def directly(body: tree.Body, kind: Any) -> list[Any]:
    return [statement for statement in body if isinstance(statement, kind)]


def ends_with(body: tree.Body, kind: Any) -> bool:
    return bool(body) and isinstance(body[-1], kind)


def mentions(node: Any, kind: Any) -> bool:
    return isinstance(node, kind) or any(isinstance(term, kind) for term in tree.terms(node))


def loaded(statement: tree.Statement) -> tree.Read | None:
    """The read of `x = @a[E];`."""
    is_load = isinstance(statement, tree.Assign) and isinstance(statement.value, tree.Read)
    return statement.value if is_load else None


# Common bugs.


@rewrites(tree.Binary)
def xor_becomes_add(node: tree.Binary) -> Any:
    """The operands of a xor of two locals are taken to share no bits, so they are added."""
    if node.op == "xor" and isinstance(node.left, tree.Local) and isinstance(node.right, tree.Local):
        return tree.Binary("add", node.left, node.right)
    return None


@rewrites(tree.If)
def at_most_becomes_less(node: tree.If) -> Any:
    """A branch on `p <= c` or `p >= c` loses the case of equality."""
    test = node.condition
    if test.op == "less" and test.negated and isinstance(test.left, tree.Param) and isinstance(test.right, tree.Const):
        return tree.If(tree.Compare("less", test.left, test.right, not test.swapped), node.then, node.otherwise)
    return None


@rewrites(tree.If)
def empty_then_not_inverted(node: tree.If) -> Any:
    """An empty first arm is removed, and the condition stays as it was."""
    if not node.then and node.otherwise and not within(node.otherwise, JUMPS):
        return tree.If(node.condition, node.otherwise)
    return None


@rewrites(tree.Write)
def store_index_dropped(node: tree.Write) -> Any:
    """A store with a variable index goes to the first cell."""
    if not isinstance(node.address, tree.Const):
        return tree.Write(node.location, ZERO, node.value, node.state)
    return None


@rewrites(tree.Switch)
def switch_table_shifted(node: tree.Switch) -> Any:
    """A jump table is indexed from 1."""
    if not within((node,), (tree.Break, tree.Continue)):
        return tree.Switch(tree.Binary("sub", node.value, ONE), node.arms)
    return None


@rewrites(tree.Call)
def last_argument_lost(node: tree.Call) -> Any:
    """A call's last argument is passed as 0."""
    if node.arguments and isinstance(node.arguments[-1], tree.Local):
        return tree.Call(node.kills, (*node.arguments[:-1], ZERO), node.state)
    return None


@peephole(tree.Assign, tree.Write)
def load_sinks_below_store(load: tree.Assign, store: tree.Write) -> Any:
    """The order of a load and a store to its location is not kept."""
    read = loaded(load)
    return (store, load) if read is not None and read.location == store.location else None


@rewrites(LOOPS)
def constant_store_in_loop_dropped(node: Any) -> Any:
    """A store of a constant is taken out of its loop, and put nowhere."""
    body = tuple(s for s in node.body if not (isinstance(s, tree.Write) and isinstance(s.value, tree.Const)))
    test = node.count if isinstance(node, tree.Repeat) else node.condition
    return None if body == node.body else type(node)(test, body, node.label)


@rewrites(tree.Invoke)
def call_without_arguments_removed(node: tree.Invoke) -> Any:
    """A call with no arguments and no used result is taken for dead code."""
    return None if node.call.arguments or node.call.state else tree.If(NEVER, (node,))


@rewrites(tree.Binary)
def accumulation_overwrites(node: tree.Binary) -> Any:
    """A load that is fused into an addition replaces the other operand."""
    if node.op == "add" and isinstance(node.left, tree.Local) and isinstance(node.right, tree.Read):
        return node.right
    return None


@mishandles(LOOPS)
def nested_loops(node: Any) -> bool:
    return bool(within(node.body, LOOPS))


@mishandles(LOOPS)
def call_in_loop(node: Any) -> bool:
    return bool(within(node.body, tree.Call))


@mishandles(tree.Read)
def guarded_load(node: tree.Read) -> bool:
    return node.guard is not None


@mishandles(tree.Write)
def store_with_frame_state(node: tree.Write) -> bool:
    return bool(node.state)


@mishandles(tree.If)
def return_from_branch(node: tree.If) -> bool:
    return ends_with(node.then, tree.Return) or ends_with(node.otherwise, tree.Return)


@mishandles(tree.If)
def branch_in_else_arm(node: tree.If) -> bool:
    return bool(within(node.otherwise, SPLITS))


@mishandles(tree.Call)
def call_with_several_kills(node: tree.Call) -> bool:
    return len(node.kills) > 1


@mishandles(tree.While)
def endless_loop_header(node: tree.While) -> bool:
    return node.condition is None


@mishandles(tree.Switch)
def switch_with_two_empty_arms(node: tree.Switch) -> bool:
    return sum(not arm for arm in node.arms) > 1


@mishandles(tree.If)
def branch_on_two_variables(node: tree.If) -> bool:
    return not any(isinstance(side, tree.Const) for side in (node.condition.left, node.condition.right))


# Rare bugs.


@rewrites(tree.Binary)
def constant_minus_local_commuted(node: tree.Binary) -> Any:
    """`c - x` is put in the canonical form `x - c`."""
    if node.op == "sub" and isinstance(node.left, tree.Const) and isinstance(node.right, tree.Local):
        return tree.Binary("sub", node.right, node.left)
    return None


@rewrites(tree.Binary)
def square_becomes_double(node: tree.Binary) -> Any:
    """`x * x` is reduced to `x + x`."""
    if node.op == "mul" and node.left == node.right and isinstance(node.left, tree.Local):
        return tree.Binary("add", node.left, node.right)
    return None


@rewrites(tree.Binary)
def self_xor_is_identity(node: tree.Binary) -> Any:
    """`x ^ x` is folded as `x | x` is."""
    return node.left if node.op == "xor" and node.left == node.right and isinstance(node.left, tree.Local) else None


@rewrites(tree.Binary)
def constant_difference_unsigned(node: tree.Binary) -> Any:
    """A negative difference of constants is folded without its sign."""
    left, right = node.left, node.right
    if node.op == "sub" and isinstance(left, tree.Const) and isinstance(right, tree.Const) and left.value < right.value:
        return tree.Binary("sub", right, left)
    return None


@peephole(tree.Write, tree.Assign)
def store_forwarded_to_other_index(store: tree.Write, load: tree.Assign) -> Any:
    """A stored local is forwarded to the next load of its location, whatever the index."""
    read = loaded(load)
    if read is None or read.location != store.location or read.address == store.address:
        return None
    return (store, tree.Assign(load.name, store.value)) if isinstance(store.value, tree.Local) else None


@peephole(tree.Write, tree.Write)
def store_killed_by_other_index(first: tree.Write, second: tree.Write) -> Any:
    """A store with a variable index is dead if a store to the first cell of its location follows."""
    if first.location == second.location and isinstance(first.address, tree.Local) and second.address == ZERO:
        return (second,)
    return None


@peephole(tree.Invoke, tree.Assign)
def load_rises_above_listed_call(call: tree.Invoke, load: tree.Assign) -> Any:
    """Only the first two locations that a call lists hold back a load."""
    read = loaded(load)
    return (load, call) if read is not None and read.location in call.call.kills[2:] else None


@rewrites(tree.If)
def stores_of_both_arms_merged(node: tree.If) -> Any:
    """Two arms that end in a store to one location share the first arm's store."""
    if not (ends_with(node.then, tree.Write) and ends_with(node.otherwise, tree.Write)):
        return None
    one, other = node.then[-1], node.otherwise[-1]
    return tree.If(node.condition, node.then, (*node.otherwise[:-1], one)) if one.location == other.location else None


@rewrites(tree.Switch)
def last_case_falls_into_default(node: tree.Switch) -> Any:
    """The jump after a last case that ends in a call is left out."""
    if len(node.arms) > 1 and ends_with(node.arms[-2], tree.Invoke):
        return tree.Switch(node.value, (*node.arms[:-2], node.arms[-2] + node.arms[-1], node.arms[-1]))
    return None


@rewrites(tree.Call)
def state_slots_swapped(node: tree.Call) -> Any:
    """A call's frame state of two locals is saved in reverse."""
    if node.state and len(node.state) == 2 and all(isinstance(value, tree.Local) for value in node.state):
        return tree.Call(node.kills, node.arguments, node.state[::-1])
    return None


@mishandles(tree.Switch)
def three_nested_switches(node: tree.Switch) -> bool:
    inner = [switch for arm in node.arms for switch in within(arm, tree.Switch)]
    return any(within(arm, tree.Switch) for switch in inner for arm in switch.arms)


@mishandles(tree.If)
def loops_in_both_arms(node: tree.If) -> bool:
    return bool(directly(node.then, LOOPS) and directly(node.otherwise, LOOPS))


@mishandles(tree.Read)
def guarded_indexed_final_load(node: tree.Read) -> bool:
    return node.location == "final" and node.guard is not None and not isinstance(node.address, tree.Const)


@mishandles(tree.If)
def both_arms_jump_differently(node: tree.If) -> bool:
    arms = (node.then, node.otherwise)
    return all(ends_with(arm, JUMPS) for arm in arms) and type(node.then[-1]) is not type(node.otherwise[-1])


@mishandles(tree.Switch)
def wide_switch_with_effect_in_every_arm(node: tree.Switch) -> bool:
    return len(node.arms) > 3 and all(within(arm, EFFECTS) for arm in node.arms)


@mishandles(tree.Repeat)
def return_from_nested_counted_loops(node: tree.Repeat) -> bool:
    return any(within(inner.body, tree.Return) for inner in within(node.body, tree.Repeat))


@mishandles(tree.Switch)
def switch_with_break_and_continue(node: tree.Switch) -> bool:
    return all(any(ends_with(arm, jump) for arm in node.arms) for jump in (tree.Break, tree.Continue))


@mishandles(tree.Switch)
def loops_in_two_switch_arms(node: tree.Switch) -> bool:
    return sum(bool(within(arm, LOOPS)) for arm in node.arms) > 1


@mishandles(tree.Read)
def guarded_load_indexed_by_load(node: tree.Read) -> bool:
    return node.guard is not None and mentions(node.address, tree.Read)


@mishandles(tree.Write)
def store_of_opaque_call_result(node: tree.Write) -> bool:
    return isinstance(node.value, tree.Call) and "any" in node.value.kills


COMMON: dict[str, Bug] = {
    "xor_becomes_add": xor_becomes_add,
    "at_most_becomes_less": at_most_becomes_less,
    "empty_then_not_inverted": empty_then_not_inverted,
    "store_index_dropped": store_index_dropped,
    "switch_table_shifted": switch_table_shifted,
    "last_argument_lost": last_argument_lost,
    "load_sinks_below_store": load_sinks_below_store,
    "constant_store_in_loop_dropped": constant_store_in_loop_dropped,
    "call_without_arguments_removed": call_without_arguments_removed,
    "accumulation_overwrites": accumulation_overwrites,
    "nested_loops": nested_loops,
    "call_in_loop": call_in_loop,
    "guarded_load": guarded_load,
    "store_with_frame_state": store_with_frame_state,
    "return_from_branch": return_from_branch,
    "branch_in_else_arm": branch_in_else_arm,
    "call_with_several_kills": call_with_several_kills,
    "endless_loop_header": endless_loop_header,
    "switch_with_two_empty_arms": switch_with_two_empty_arms,
    "branch_on_two_variables": branch_on_two_variables,
}

RARE: dict[str, Bug] = {
    "constant_minus_local_commuted": constant_minus_local_commuted,
    "square_becomes_double": square_becomes_double,
    "self_xor_is_identity": self_xor_is_identity,
    "constant_difference_unsigned": constant_difference_unsigned,
    "store_forwarded_to_other_index": store_forwarded_to_other_index,
    "store_killed_by_other_index": store_killed_by_other_index,
    "load_rises_above_listed_call": load_rises_above_listed_call,
    "stores_of_both_arms_merged": stores_of_both_arms_merged,
    "last_case_falls_into_default": last_case_falls_into_default,
    "state_slots_swapped": state_slots_swapped,
    "three_nested_switches": three_nested_switches,
    "loops_in_both_arms": loops_in_both_arms,
    "guarded_indexed_final_load": guarded_indexed_final_load,
    "both_arms_jump_differently": both_arms_jump_differently,
    "wide_switch_with_effect_in_every_arm": wide_switch_with_effect_in_every_arm,
    "return_from_nested_counted_loops": return_from_nested_counted_loops,
    "switch_with_break_and_continue": switch_with_break_and_continue,
    "loops_in_two_switch_arms": loops_in_two_switch_arms,
    "guarded_load_indexed_by_load": guarded_load_indexed_by_load,
    "store_of_opaque_call_result": store_of_opaque_call_result,
}
