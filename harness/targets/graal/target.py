"""A live Graal as a target: its dumps are checked, and its code is run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import ClassVar, Final, Self

from msgspec import to_builtins

from harness.language.tree import Program
from harness.targets.errors import error_outline
from harness.targets.graal.compiler import Bytecode, Compiled, Compiler
from harness.targets.graal.dumps.report import witness_of
from harness.targets.graal.reproducer import reproducer
from harness.targets.graal.vm import OPTIMIZATIONS, Optimizations, Vm, find_graal
from harness.targets.target import HARNESS, Failure, Job, Observation, Options, Result, Session, Target, Traits, Variant
from oracles.errors import InputError, one_of

_KEY: Final = "optimizations"


class Graal(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = "graal"
    # Enough programs to make javac's share of the time small.
    batch_size: ClassVar[int] = 50

    vm: Vm

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        vm = find_graal(argument, options.target_options)
        return cls(name=cls.kind, version=vm.jdk.version, vm=vm)

    def check(self) -> None:
        with closing(Compiler(self.vm)) as compiler:
            compiler.jvms["few"].start()

    def open(self, in_process: bool = False) -> Session:
        return _GraalSession(self)

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        if _optimizations_of(variant) != ("few",):
            yield _variant(self.name, "few")

    @classmethod
    def checked(cls, variant: Variant, may_be_general: bool) -> Variant:
        _optimizations_of(variant)
        return variant


def _variant(target: str, optimizations: Optimizations) -> Variant:
    return Variant(target, ((_KEY, optimizations),))


def _optimizations_of(variant: Variant) -> Sequence[Optimizations]:
    settings = {one_of("key", key, (_KEY,)): value for key, value in variant.settings}
    return (one_of(_KEY, settings[_KEY], OPTIMIZATIONS),) if settings else OPTIMIZATIONS


class _GraalSession(Session):
    def __init__(self, target: Graal) -> None:
        self._name, self._vm, self._compiler = target.name, target.vm, Compiler(target.vm, target.timeout)

    def close(self) -> None:
        self._compiler.close()

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        with self._compiler.bytecode([job.source for job in jobs if isinstance(job.source, Program)]) as bytecode:
            for job in jobs:
                if not isinstance(job.source, Program):
                    yield Result("unsupported", reason="Graal takes programs, not graphs")
                elif job.source not in bytecode:
                    yield Result("unsupported", reason="it is too large for a Java method")
                else:
                    yield self._judge(job, bytecode[job.source])

    def _judge(self, job: Job, bytecode: Bytecode) -> Result:
        chosen = _optimizations_of(job.variant or Variant(self._name))
        if job.variant is None and job.number is not None:
            chosen = (chosen[job.number % len(chosen)],)
        counts: Counter[str] = Counter()
        found: dict[object, Observation] = {}
        is_checked, reason = False, "its code did not run, and it left no dump"
        for optimizations in chosen:
            one = self._compiler.compile(bytecode, optimizations)
            counts.update(_counts(one) | {f"{_KEY}.{optimizations}": 1})
            if one.violation:
                seen = self._observed(bytecode.program, optimizations, one, job.explain)
                found.setdefault(seen.what, seen)
            elif one.bailout is not None:
                reason = f"Graal declined: {error_outline(one.bailout)}"
            else:
                is_checked |= bool(one.runs or (one.report and one.report.checked))
        if found:
            return Result("failed", list(found.values()), counts=counts)
        return Result("passed", counts=counts) if is_checked else Result("inconclusive", reason=reason, counts=counts)

    def _observed(self, program: Program, optimizations: Optimizations, one: Compiled, explain: bool) -> Observation:
        violation, files = one.violation, {}
        assert violation is not None
        if explain:
            files = {".bgv": one.dump.read_bytes()} if one.dump else {}
            with suppress(InputError):
                files[".java"] = reproducer(program, self._vm, optimizations).encode()
        traits = [trait for trait in (one.phase, one.place) if trait]
        outline = ", ".join(traits)
        return Observation(
            what=Failure(HARNESS if one.is_our_fault else self._name, violation.kind),
            variant=_variant(self._name, optimizations),
            explanation=f"after {one.phase}: {violation.explanation}" if one.phase else violation.explanation,
            outline=outline,
            # A case that runs wrong makes the better reproducer, since it needs no dump to convince anyone.
            essence=frozenset([outline, "ran wrong"] if one.ran_wrong else [outline]),
            # The dump says what went wrong, so the bug is not known by how its program is spelt.
            witnesses={0: Traits(traits)} if one.phase else {},
            compound=not one.ran_wrong,
            witness=to_builtins(witness_of(violation)) if one.ran_wrong else None,
            evidence={"phase": one.phase, "ran_wrong": one.ran_wrong, "violation": violation.to_json()},
            files=files,
        )


def _counts(one: Compiled) -> dict[str, int]:
    report, declined = one.report, one.bailout is not None
    counts = {"runs": one.runs, "deoptimized_runs": one.deoptimized}
    counts |= {"wrong_results": int(one.ran_wrong), "bailouts": int(declined)}
    is_whole = report is not None and not (report.damage or report.skipped or report.advice)
    counts["incomplete_dumps"] = int(not declined and not is_whole)
    for check in ("schedule_check", "phase_check") if report else ():
        counts |= {f"{check}.{key}": n for key, n in to_builtins(getattr(report, check)).items()}
    return counts
