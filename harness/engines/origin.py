"""The case whose neighbours a run searches."""

from msgspec import Struct

from harness.dedup.signature import Signature
from harness.language.tree import Program
from harness.targets.target import Failure, Target, Variant


class Origin(Struct, frozen=True, kw_only=True):
    path: str
    program: Program
    #: The name of its bug, the bug's signatures, and the variants of its header, with those that should fail first.
    bug: str
    signatures: tuple[Signature, ...]
    expected: tuple[Variant, ...]
    target_kind: type[Target]
    #: The rest is found by running it. Without a `failure`, the `variant` is the first that it was tried in.
    variant: Variant = Variant("")
    failure: Failure | None = None
    #: Its error, and the optimizations that hide it and its nearest neighbours.
    error: Signature = Signature()
    hidden_by: frozenset[str] = frozenset()
    #: A sample of the variants that the target has for it.
    sample: tuple[Variant, ...] = ()
    #: The changes, each an aspect and a value, with which alone it still fails.
    kept_by: tuple[tuple[str, str], ...] = ()
