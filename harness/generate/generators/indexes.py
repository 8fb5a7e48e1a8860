"""Addresses of cells, indexes of elements and byte offsets of views. They are masked, unless checks may fail."""

from typing import Final

from harness.generate.builder import Builder, Menu
from harness.generate.terms import converted, offset
from harness.language import tree
from harness.language.features import masked
from harness.language.tree import Binary, Const, Expression, Local, Param
from oracles.graph import FINAL
from oracles.preconditions import Bytes
from oracles.types import INT
from oracles.values import CELLS

INDEXES: Final = Menu[[], Expression]("index", "constant_index")


def index(b: Builder) -> Expression:
    """An int that may be out of any array's bounds."""
    return b.reused("index", None, lambda: INDEXES(b))


def address(b: Builder) -> Expression:
    return index(b) if b.chance("computed address") else Const(0)


def element_at(b: Builder, array: Expression, at: Expression | None = None) -> tree.LoadElement:
    at = at or (index(b) if "arrays" in b.features else constant_index(b))
    if (isinstance(at, Const) and 0 <= at.value < CELLS) or goes_unmasked(b, at, b.array_length):
        return tree.LoadElement(array, at)
    mask = b.choose("mask")
    if mask != "length":
        return tree.LoadElement(array, Binary("and", at, Const(mask)))
    is_steady = isinstance(array, (Local, Param, tree.Shared))
    return tree.LoadElement(array, masked(array, at) if is_steady else Binary("and", at, Const(CELLS - 1)))


def byte_offset(b: Builder, check: Bytes, near: int | None) -> Expression:
    """A constant one overlaps the byte `near`, in whole or in part, or just misses it."""
    stride = check.width if b.chance("aligned view") else b.one_of(range(1, check.element_size + 1))
    last = CELLS * check.element_size - check.width
    if near is None and not isinstance(at := index(b), Const):
        scaled = Binary("mul", at, Const(stride)) if stride > 1 else at
        if goes_unmasked(b, at, (b.array_length * check.element_size - check.width) // stride + 1):
            return scaled
        return Binary("and", scaled, Const((1 << (last + 1).bit_length() - 1) - 1))
    start = (
        b.below(last + 1) if near is None else near + check.element_size - b.below(check.width + check.element_size + 1)
    )
    start = max(0, min(last, start))
    return Const(start - start % stride)


def goes_unmasked(b: Builder, at: Expression, limit: int) -> bool:
    if "checks" not in b.features:
        return False
    if _is_mostly_below(b, at, limit):
        return b.chance("unmasked index that fits")
    return b.tries > 0 and b.chance("unmasked index that may not fit")


def _is_mostly_below(b: Builder, at: Expression, limit: int) -> bool:
    by = 0
    match at:
        case Binary("add" | "sub" as op, left, Const(value)):
            at, by = left, value if op == "add" else -value
    for counter in b.counters:
        if converted(counter.value, INT) == at:
            return counter.low + by >= 0 and counter.high + by < limit
    return at in b.parameters[INT] and by >= 0 and limit >= CELLS


@INDEXES.add()
def constant_index(b: Builder) -> Expression:
    return Const(b.choose("constant index"))


@INDEXES.add()
def parameter_index(b: Builder) -> Expression:
    return offset(b.input(), abs(b.choose("index offset")))


@INDEXES.add("counted")
def counter_index(b: Builder) -> Expression | None:
    if not b.counters:
        return None
    counter = b.counters[-1] if b.chance("innermost counter") else b.one_of(b.counters)
    at = offset(converted(counter.value, INT), b.choose("index offset"))
    return Binary("add", at, b.input()) if b.chance("invariant offset") else at


@INDEXES.add()
def local_index(b: Builder) -> Expression | None:
    return b.one_of(b.live[INT]) if b.live[INT] else None


@INDEXES.add()
def loaded_index(b: Builder) -> Expression:
    """It keeps the access below a read or a call, which kills nothing."""
    return tree.Call(()) if b.chance("index from a call") else tree.Read(FINAL)
