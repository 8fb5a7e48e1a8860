"""Branches, labelled blocks, locks, exception handlers, and the jumps out of them."""

from harness.generate.builder import CONSTRUCTS, JUMPS, STATEMENTS, THROWERS, Builder, JumpTarget
from harness.generate.generators.memory import monitor
from harness.language import tree
from harness.language.tree import Body
from oracles.types import INT


def _some_arm(b: Builder, count: int) -> int:
    return count - 1 if b.chance("last arm") else b.below(count - 1)


def _arms(b: Builder, count: int, size: int) -> tuple[Body, ...]:
    sizes, main = [0] * count, _some_arm(b, count)
    for _ in range(size):
        sizes[_some_arm(b, count) if b.chance("stray into another arm") else main] += 1
    # If all arms leave, what follows is dead. At the end of a loop, nothing does.
    stays = None if b.targets and b.chance("last arm leaves") else b.below(count)
    arms = []
    for arm, inner in enumerate(sizes):
        arms.append(b.block(inner) + (JUMPS(b) if arm != stays and b.chance("arm leaves") else ()))
    return tuple(arms)


def split(b: Builder, *arms: Body) -> Body:
    """A branch or a switch with these arms."""
    return (tree.If(b.condition(), *arms) if len(arms) == 2 else tree.Switch(b.input(), arms),)


@CONSTRUCTS.add()
def branch(b: Builder, size: int) -> Body:
    with b.under(*["invariants", "both ways"] * b.is_wrapping):
        condition = b.condition()
    return (tree.If(condition, *_arms(b, 2, size)),)


@CONSTRUCTS.add()
def switch(b: Builder, size: int) -> Body:
    value = b.value() if b.chance("switch on data") else b.input()
    return (tree.Switch(value, _arms(b, b.choose("switch arms"), size)),)


@CONSTRUCTS.add()
def labelled_block(b: Builder, size: int) -> Body:
    label = b.name("l")
    b.targets.append(JumpTarget(label, is_loop=False, may_continue=False))
    body = b.block(size)
    b.targets.pop()
    return (tree.Block(body, label),)


@CONSTRUCTS.add("monitors")
def synchronized(b: Builder, size: int) -> Body:
    return (tree.Synchronized(monitor(b), b.block(size)),)


def _tried(b: Builder, size: int) -> Body:
    """A block in which something may throw."""
    before = b.below(size + 1)
    b.tries += 1
    body = b.block(before) + THROWERS(b) + b.block(size - before)
    b.tries -= 1
    return body


@CONSTRUCTS.add("exceptions")
def try_catch(b: Builder, size: int) -> Body:
    handled = b.below(size + 1) if b.chance("statements in handler") else 0
    body = _tried(b, size - handled)
    name = b.local(INT).name if b.chance("catch the code") else None
    return (tree.TryCatch(body, b.block(handled) + (JUMPS(b) if b.chance("arm leaves") else ()), name),)


@CONSTRUCTS.add("exceptions")
def try_finally(b: Builder, size: int) -> Body:
    """The cleanup is copied to each way out, so it is one statement."""
    return (tree.TryFinally(_tried(b, size), b.gap() or STATEMENTS(b)),)


@JUMPS.add()
def stay(b: Builder) -> Body:
    return ()


def _label(b: Builder, target: JumpTarget) -> str | None:
    """What a jump to the target must name. The innermost loop needs no label."""
    if target is next((each for each in reversed(b.targets) if each.is_loop), None):
        return None
    target.is_named = True
    return target.label


@JUMPS.add()
def break_(b: Builder) -> Body | None:
    return (tree.Break(_label(b, b.one_of(b.targets[::-1]))),) if b.targets else None


@JUMPS.add()
def continue_(b: Builder) -> Body | None:
    loops = [target for target in reversed(b.targets) if target.may_continue]
    return (tree.Continue(_label(b, b.one_of(loops))),) if loops else None


@JUMPS.add()
def return_(b: Builder) -> Body | None:
    return (tree.Return(b.value(b.result_type)),) if b.chance("return early") else None


@JUMPS.add("exceptions")
def throw(b: Builder) -> Body | None:
    return (tree.Throw(b.value()),) if b.tries or b.chance("uncaught throw") else None


@THROWERS.add("exceptions")
def conditional_throw(b: Builder) -> Body:
    return (tree.If(b.condition(), (tree.Throw(b.value()),)),)


@STATEMENTS.add("exceptions")
def may_throw(b: Builder) -> Body | None:
    return THROWERS(b) if b.tries or b.chance("uncaught throw") else None
