"""The one loop for every compiler that is judged by running its code.

1. The driver prepares a batch of programs, and runs each in the setups that its job asks for.
2. A program passes only if optimized code is known to have run. Otherwise it is inconclusive.
3. A failure is the compiler's only if the same calls are right without the optimizer. Otherwise it is ours.
4. A step that meets a fault of the machine is tried again. If the fault lasts, the program is inconclusive.
5. A failure that is to be explained gets a reproducer, which is tried by itself.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from typing import Final, Generic, TypeVar

from msgspec.structs import replace

from harness.analysis.shapes import shapes_of_program
from harness.language.runs import Run
from harness.language.tree import Program
from harness.targets.errors import normalized_message
from harness.targets.jit.driver import (
    AnySetup,
    Code,
    Declined,
    Driver,
    DriverResult,
    Failed,
    Passed,
    Rejected,
    Unit,
    Unproven,
)
from harness.targets.jit.reproducer import with_reproducer
from harness.targets.process import Died, Hung, MachineFault, retrying
from harness.targets.target import HARNESS, Failure, Job, Observation, Result, Session, Variant
from oracles.errors import InputError

_TIMEOUT: Final = "timeout"
_T = TypeVar("_T")


class JitSession(Session, Generic[Code, AnySetup]):
    def __init__(self, name: str, driver: Driver[Code, AnySetup], setups: type[AnySetup]) -> None:
        self.driver, self._name, self._setups = driver, name, setups

    def close(self) -> None:
        self.driver.close()

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        programs = list(dict.fromkeys(job.source for job in jobs if isinstance(job.source, Program)))
        with ExitStack() as stack:
            try:
                prepared = retrying(lambda: stack.enter_context(self.driver.prepare(programs)))
            except (MachineFault, OSError) as fault:
                yield from (_machine_fault(fault) for _ in jobs)
                return
            # A search needs the runs of every program, and the evaluator is faster when it has the caches to itself.
            # An error of its own comes up again in that program's turn.
            runs_of = cache(self.driver.runs)
            with suppress(Exception):
                for job in jobs:
                    if job.number is not None and isinstance(job.source, Program):
                        runs_of(job.source)
            for job in jobs:
                try:
                    result = self._result(job, prepared, runs_of)
                except (MachineFault, OSError) as fault:
                    result = _machine_fault(fault)
                yield result

    def _result(
        self, job: Job, prepared: Mapping[Program, Code | Rejected], runs_of: Callable[[Program], Sequence[Run]]
    ) -> Result:
        if not isinstance(program := job.source, Program):
            return Result("unsupported", reason=f"{self.driver.compiler} takes programs, not graphs")
        if isinstance(code := prepared[program], Declined):
            return Result("unsupported", reason=code.reason)
        if isinstance(code, Failed):
            return Result("failed", [self._observation(code, Variant(self._name))])
        if not (runs := runs_of(program)) and not self.driver.checks_graphs:
            return Result("inconclusive", reason="it ends on none of the inputs")
        result = self._judge(job, Unit(program, runs, code))
        return result if job.number is None else replace(result, shapes=shapes_of_program(program))

    def _setups_for(self, job: Job, program: Program) -> list[AnySetup]:
        if job.variant is None and job.number is not None:
            setups = [self.driver.draw(job.number, program)]
        else:
            setups = self._setups.all_of(job.variant or Variant(self._name), program)
        setups = list(dict.fromkeys(map(self.driver.fit, setups)))
        # A changed program or another build can need another seed to fail.
        return [*setups, *self.driver.reseeded(setups[0])] if job.seeking and len(setups) == 1 else setups

    def _judge(self, job: Job, unit: Unit[Code]) -> Result:
        counts: Counter[str] = Counter()
        found: dict[str, Observation] = {}
        best: Passed | Unproven | None = None
        fired: dict[str, bool] = {}
        for setup in self._setups_for(job, unit.program):
            outcome = self._trial(self.driver.run, unit, setup)
            if isinstance(outcome, Unproven) and not job.variant and (other := self.driver.fallback(setup, outcome)):
                counts.update(outcome.counts)
                setup, outcome = other, self._trial(self.driver.run, unit, other)
            if isinstance(outcome, Declined):
                return Result("unsupported", reason=outcome.reason)
            counts.update(outcome.counts)
            fired |= {name: did or fired.get(name, False) for name, did in outcome.optimizations.items()}
            if not isinstance(outcome, Failed):
                best = best if isinstance(best, Passed) else outcome
            elif outcome.kind not in found:
                found[outcome.kind] = self._examined(outcome, unit, setup, job.explain)
                # After a timeout, each further setup could cost another.
                if job.seeking or outcome.kind == _TIMEOUT:
                    break
        if found:
            observations = list({seen.what: seen for seen in found.values()}.values())
            return Result("failed", observations, counts=counts, optimizations=fired)
        if isinstance(best, Unproven):
            return Result("inconclusive", reason=best.reason, counts=counts, optimizations=fired)
        return Result("passed", counts=counts, optimizations=fired)

    def _trial(self, run: Callable[[Unit[Code], AnySetup], _T], unit: Unit[Code], setup: AnySetup) -> _T | DriverResult:
        """A process that is killed in every try on one program is taken to have crashed: it may use up all memory."""
        try:
            return retrying(partial(run, unit, setup))
        except Hung as hung:
            return Failed(_TIMEOUT, str(hung), files={".log": hung.output.encode()} if hung.output else {})
        except Died as died:
            return self.driver.crashed(died)

    def _examined(self, failed: Failed, unit: Unit[Code], setup: AnySetup, explain: bool) -> Observation:
        driver = self.driver
        # Reduction never asks to have a timeout explained, since that would cost another.
        explain = explain or failed.kind == _TIMEOUT
        if explain:
            failed = replace(failed, files=failed.files | driver.attachments(unit, failed))
        is_confirmed = failed.is_static or failed.is_ours
        if isinstance(control := None if is_confirmed else self._trial(driver.interpret, unit, setup), Failed):
            failed = replace(control, explanation=f"{control.explanation}, even without the optimizer", is_ours=True)
        # A failure that was seen is reported, even if no reproducer can be made of it.
        with suppress(InputError, MachineFault, OSError):
            if explain and (reproducer := driver.reproducer(unit, setup, failed)):
                failed = retrying(partial(with_reproducer, failed, reproducer, driver.compiler, driver.timeout))
        return self._observation(failed, setup.variant(self._name))

    def _observation(self, failed: Failed, variant: Variant) -> Observation:
        return Observation(
            what=Failure(HARNESS if failed.is_ours else self._name, failed.kind),
            variant=variant,
            explanation=failed.explanation,
            signature=failed.signature,
            # A case that runs wrong makes the better reproducer, since it convinces without a dump.
            compound=failed.is_static,
            witness=failed.witness,
            evidence=failed.evidence,
            files=failed.files,
        )


def _machine_fault(fault: Exception) -> Result:
    why = fault.strerror if isinstance(fault, OSError) and fault.strerror else normalized_message(str(fault))
    return Result("inconclusive", reason=f"a fault of the machine: {why}")
