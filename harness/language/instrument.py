"""A program together with its runtime, all in the core of the language."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Final

from msgspec import Struct

from harness.language import mentions, tree
from harness.language.desugar import Desugaring, FailedGuard
from harness.language.features import features_of
from harness.language.runtime import Runtime, if_equal
from harness.language.statics import Namespace, Statics, store
from harness.language.tree import Assign, Binary, Body, Compare, Const, Helper, Local, Param, Program, Statement
from oracles.heap import POOL
from oracles.types import is_reference
from oracles.values import OUT_OF_BOUNDS

RUN: Final = "run"
DIGEST: Final = "digest"


class Instrumented(Struct, frozen=True, dict=True):
    original: Program
    statics: Statics
    runtime: Runtime
    #: The program's helpers, and then its body as `run`.
    under_test: tuple[Helper, ...]
    #: Resets memory, runs `run`, and returns the digest. Every `Param` in it is an int.
    digest: Body

    def harness(self) -> list[Helper]:
        """The function `digest`, and then those of the runtime, each before those that it applies."""
        parameters = tuple([Local(f"p{index}") for index in mentions.parameters(self.original)])
        return [Helper(DIGEST, parameters, self.digest), *reversed(self.runtime.functions.values())]

    def methods(self, class_name: str) -> list[tuple[str, Helper]]:
        """The virtual methods that a class defines, each with its helper. With no name, those of every object."""
        defined = [(*helper.name.rpartition(".")[::2], helper) for helper in self.under_test]
        return [(name, helper) for owner, name, helper in defined if owner == class_name and name in self._virtual]

    @cached_property
    def _virtual(self) -> set[str]:
        calls = [each for helper in self.under_test for each in tree.statements(helper.body)]
        return {each.helper for each in calls if isinstance(each, tree.Dispatch)}


def instrument(program: Program, reserved: Iterable[str]) -> Instrumented:
    """For a language that checks indexes, as a JVM guards a read. No name in the result is `reserved`."""
    return _instrument(program, reserved, "index", "p")


def spelt_out(program: Program) -> Program:
    """As one valid program. `schedfuzz.spelt_out` says what it may hold."""
    parts = _instrument(program, ["length"], "throw" if _can_throw(program) else "flag", "arg")
    constants = [tree.StoreField(None, field, value) for field, value in parts.runtime.constants()]
    helpers = *parts.runtime.functions.values(), *parts.under_test
    return Program((*constants, *parts.digest), helpers, classes=program.classes)


def _can_throw(program: Program) -> bool:
    return not features_of(program).isdisjoint(("exceptions", "checks"))


def _instrument(program: Program, reserved: Iterable[str], failed_guard: FailedGuard, prefix: str) -> Instrumented:
    signature = mentions.signature(program)
    has_guards = any(isinstance(node, tree.Read) and node.guard for node in tree.nodes(program))
    failed_guard = failed_guard if has_guards else "throw"
    arguments = {each.index: Local(f"{prefix}{each.index}", each.type) for each in signature}
    names = Namespace([RUN, DIGEST, *reserved, *(each.name for each in arguments.values())])
    statics = Statics(program, names)
    runtime = Runtime(statics, has_null="checks" in features_of(program))
    desugaring = Desugaring(statics, runtime, arguments, failed_guard)
    helpers = tuple(map(desugaring.helper, program.helpers))
    run = desugaring.function(Helper(RUN, tuple(arguments.values()), program.body))

    result = statics.local("result")
    picked = [
        statics.local(f"picked{each.index}", each.type) if is_reference(each.type) else each for each in signature
    ]
    digest: list[Statement] = [Assign(result.name, Const(0)), runtime.reset()]
    for parameter, local in zip(signature, picked, strict=True):
        digest += _pick(parameter, local, statics) if isinstance(local, Local) else ()
    running: Statement = tree.Apply(RUN, tuple(picked), result.name)
    if _can_throw(program) or failed_guard == "index":
        running = tree.TryCatch((running,), (store(runtime.thrown, Const(1)),), result.name)
    digest.append(running)
    if failed_guard == "flag":
        digest.append(if_equal(runtime.thrown, Const(1), Assign(result.name, Const(OUT_OF_BOUNDS))))
    digest += store(runtime.outcome, result), *runtime.finish()
    return Instrumented(program, statics, runtime, (*helpers, run), tuple(digest))


def _pick(parameter: Param, local: Local, statics: Statics) -> Iterator[Statement]:
    """As `heap.argument`."""
    given = Param(parameter.index)
    member = Binary("rem", Binary("add", Binary("rem", given, Const(POOL)), Const(POOL)), Const(POOL))
    yield Assign(local.name, statics.default(local.type))
    for number in range(1, POOL):
        yield if_equal(member, Const(number), Assign(local.name, statics.pooled(local.type, number)))
    if parameter.nullable:
        yield tree.If(Compare("less", given, Const(0)), (Assign(local.name, tree.Null(local.type)),))
