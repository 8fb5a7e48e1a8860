"""What escape analysis, and the optimizations of copies, locks and library calls, work on.

Each is the step on local objects that it needs, among steps that are drawn.
"""

from functools import partial
from typing import Final

from harness.generate.builder import OPTIMIZATIONS, Builder
from harness.generate.generators.local_objects import scoped
from harness.generate.generators.object_steps import (
    STEPS,
    Step,
    allocate,
    array_types,
    clone,
    copy,
    in_turn,
    library_call,
    lock,
    merge,
    trap,
)
from harness.language.features import Feature
from harness.language.tree import Body, Type

_NEEDS: Final[tuple[Feature, ...]] = ("objects", "allocation", "checks")


def _among_steps(b: Builder, size: int, opening: Step, *needed: Step) -> Body:
    """The longer an object lives, the likelier something keeps it from being dissolved. So many end soon.

    At the top of the program the others stay for the optimizations that follow, and are observed at its end.
    """

    def core() -> Body:
        following: list[Step] = [STEPS] * b.choose("steps while it lives")
        return in_turn(b, [*needed, *b.shuffled(following + [trap] * b.chance("trap while it lives"))])

    def make() -> Body:
        drawn: list[Step] = [STEPS] * b.choose("other steps")
        others = b.shuffled(drawn + [_free] * size)
        at = b.below(len(others) + 1)
        body = in_turn(b, [opening, *others[:at]]) + (scoped(b, core) if b.chance("objects end soon") else core())
        return body + in_turn(b, others[at:])

    return make() if b.depth == 1 and not b.in_helper else scoped(b, make)


def _free(b: Builder) -> Body:
    return b.block(1)


def _opening(b: Builder, types: list[Type] | None = None) -> Body:
    """Mostly an allocation, unless there is a local object already."""
    if any(not types or each.type in types for each in b.objects) or not b.chance("open with a local object"):
        return ()
    return allocate(b, b.one_of(types) if types else None)


@OPTIMIZATIONS.add(*_NEEDS)
def scalar_replacement(b: Builder, size: int) -> Body:
    return _among_steps(b, size, _opening, allocate)


@OPTIMIZATIONS.add(*_NEEDS)
def allocation_merge(b: Builder, size: int) -> Body:
    return _among_steps(b, size, _opening, merge)


@OPTIMIZATIONS.add(*_NEEDS, "monitors")
def lock_elimination(b: Builder, size: int) -> Body:
    """It needs locks on an object that does not escape, on one that is held, or on one that was just released."""
    return _among_steps(b, size, _opening, lock)


@OPTIMIZATIONS.add(*_NEEDS, "arrays", "copy")
def array_copy(b: Builder, size: int) -> Body:
    """A short copy or clone becomes loads and stores, and one into a new array spares its zeroing.

    Afterwards a load from the target may be taken from the source, and either may be dissolved.
    """
    if b.chance("copy is a clone"):
        return _among_steps(b, size, _opening, clone)
    return _among_steps(b, size, partial(_opening, types=array_types(b)), copy)


@OPTIMIZATIONS.add(*_NEEDS, "arrays", "intrinsics")
def intrinsics(b: Builder, size: int) -> Body:
    """A few library calls, which may take what the earlier ones gave."""
    calls = [library_call] * b.choose("library calls")
    return _among_steps(b, size, partial(_opening, types=b.types.number_arrays), *calls)
