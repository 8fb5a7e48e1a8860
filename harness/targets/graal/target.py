"""A live Graal as a target: its dumps are checked, and its code is run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import ClassVar, Self

from msgspec import to_builtins

from harness.language.features import NONE, Feature
from harness.language.tree import Program
from harness.targets.errors import error_outline
from harness.targets.graal.compiler import Compiled, Compiler
from harness.targets.graal.dumps.report import witness_of
from harness.targets.graal.java_class import reproducer
from harness.targets.graal.jdk import find_java, version_of
from harness.targets.target import Failure, Job, Observation, Options, Result, Session, Target, Variant
from oracles.errors import InputError
from oracles.violations import Crash


class Graal(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = "graal"
    # Enough programs to make javac's share of the time small.
    batch_size: ClassVar[int] = 50

    java: str
    options: tuple[str, ...] = ()

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        home = argument or os.environ.get("SCHEDFUZZ_JAVA_HOME") or os.environ.get("JAVA_HOME")
        java = find_java(Path(home).absolute() if home else None)
        return cls(name=cls.kind, version=version_of(java), java=str(java), options=tuple(options.target_options))

    @property
    def features(self) -> frozenset[Feature]:
        return NONE

    def check(self) -> None:
        with closing(Compiler(Path(self.java), self.options)) as compiler:
            compiler.start()

    def open(self, in_process: bool = False) -> Session:
        return _GraalSession(self.name, Compiler(Path(self.java), self.options, self.timeout))


class _GraalSession(Session):
    def __init__(self, name: str, compiler: Compiler) -> None:
        self._name, self._compiler = name, compiler

    def close(self) -> None:
        self._compiler.close()

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        compiled = self._compiler.compile_all([job.source for job in jobs if isinstance(job.source, Program)])
        for job in jobs:
            if not isinstance(job.source, Program):
                yield Result("unsupported", reason="Graal takes programs, not graphs")
                continue
            one = next(compiled)
            if one.violation:
                yield Result("failed", [self._observed(one, job.explain)], counts=_counts(one))
            elif one.bailout is not None:
                yield Result(
                    "inconclusive", reason=f"Graal declined: {error_outline(one.bailout)}", counts=_counts(one)
                )
            elif one.runs or (one.report and one.report.checked):
                yield Result("passed", counts=_counts(one))
            else:
                yield Result("inconclusive", reason="its code did not run, and it left no dump", counts=_counts(one))

    def _observed(self, one: Compiled, explain: bool) -> Observation:
        violation, files = one.violation, {}
        assert violation is not None
        if explain:
            files = {".bgv": one.dump.read_bytes()} if one.dump else {}
            with suppress(InputError):
                files[".java"] = reproducer(one.program).encode()
        outline = error_outline(violation.error) if isinstance(violation, Crash) else one.phase or ""
        return Observation(
            what=Failure(self._name, violation.kind),
            variant=Variant(self._name),
            explanation=f"after {one.phase}: {violation.explanation}" if one.phase else violation.explanation,
            outline=outline,
            # A case that runs wrong makes the better reproducer, since it needs no dump to convince anyone.
            essence=frozenset([outline, "ran wrong"] if one.ran_wrong else [outline]),
            compound=not one.ran_wrong,
            witness=to_builtins(witness_of(violation)) if one.ran_wrong else None,
            evidence={"phase": one.phase, "ran_wrong": one.ran_wrong, "violation": violation.to_json()},
            files=files,
        )


def _counts(one: Compiled) -> dict[str, int]:
    report, declined = one.report, one.bailout is not None
    counts = {"runs": one.runs, "wrong_results": int(one.ran_wrong), "bailouts": int(declined)}
    counts["incomplete_dumps"] = int(not declined and (not report or bool(report.damage or report.skipped)))
    for check in ("schedule_check", "phase_check") if report else ():
        counts |= {f"{check}.{key}": n for key, n in to_builtins(getattr(report, check)).items()}
    return counts
