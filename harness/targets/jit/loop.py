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
from functools import cache, cached_property, partial
from typing import Any, Final, Generic, TypeVar

from msgspec.structs import replace

from harness.analysis.hazards import Context
from harness.analysis.shapes import shapes_of_program
from harness.language.runs import Run, Specification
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
    Settings,
    Unit,
    Unproven,
)
from harness.targets.jit.reproducer import with_reproducer
from harness.targets.jit.workload import Row, Workload, runs_on
from harness.targets.process import Died, Hung, MachineFault, retrying
from harness.targets.target import HARNESS, Failure, GraphResult, Job, Observation, Result, Session, Variant
from oracles.errors import InputError

_TIMEOUT: Final = "timeout"
# So many of a fixed sample of setups run on the standard rows, and the others on drawn ones.
_PLAIN_SETUPS: Final = 8
_T = TypeVar("_T")


def variant_of(target: str, setup: Settings, workload: Workload) -> Variant:
    return (workload if setup.is_biased else replace(workload, warm_up=())).joined(setup.variant(target))


class ExpectedRuns:
    """The runs of one program under each workload. Each is evaluated once, when it is first needed."""

    def __init__(self, driver: Driver[Any, Any], program: Program) -> None:
        self._driver, self.program, self._drawn = driver, program, dict[int, Workload]()

    def drawn(self, number: int) -> Workload:
        if number not in self._drawn and self._driver.varies_inputs:
            self._drawn[number] = Workload.drawn(number, self._specification)
        return self._drawn.get(number, Workload())

    def runs(self, workload: Workload) -> Sequence[Run]:
        return self._on(workload.rows) if workload.rows else self._standard

    def unit(self, code: Code, setup: Settings, workload: Workload) -> Unit[Code]:
        runs = self.runs(workload)
        return Unit(self.program, runs, code, (self._on(workload.warm_up) or runs[:1]) if setup.is_biased else ())

    def _on(self, rows: Sequence[Row]) -> Sequence[Run]:
        return runs_on(rows, self._specification) if rows else ()

    @cached_property
    def _standard(self) -> Sequence[Run]:
        return self._driver.runs(self.program)

    @cached_property
    def _specification(self) -> Specification:
        return self._driver.specification(self.program)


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
            expected = cache(partial(ExpectedRuns, self.driver))
            with suppress(Exception):
                for job in jobs:
                    if job.number is not None and isinstance(job.source, Program):
                        expected(job.source).runs(self._trials(job, expected(job.source))[0][1])
            for job in jobs:
                try:
                    result = self._result(job, prepared, expected)
                except (MachineFault, OSError) as fault:
                    result = _machine_fault(fault)
                yield result

    def _result(
        self, job: Job, prepared: Mapping[Program, Code | Rejected], expected: Callable[[Program], ExpectedRuns]
    ) -> Result:
        if not isinstance(program := job.source, Program):
            return Result("unsupported", reason=f"{self.driver.compiler} takes programs, not graphs")
        if isinstance(code := prepared[program], Declined):
            return Result("unsupported", reason=code.reason)
        if isinstance(code, Failed):
            return Result("failed", [self._observation(code, Variant(self._name))])
        result = self._judge(job, code, expected(program))
        return result if job.number is None else replace(result, shapes=shapes_of_program(program))

    def _trials(self, job: Job, expected: ExpectedRuns) -> list[tuple[AnySetup, Workload]]:
        driver = self.driver
        if job.variant is None and job.number is not None:
            setups = [driver.in_series(driver.draw(job.number, expected.program), job.series)]
            workload = expected.drawn(job.number)
        else:
            workload, rest = Workload.split(job.variant or Variant(self._name))
            setups = self._setups.all_of(rest, expected.program)
        is_sample, setups = len(setups) > 1, list(dict.fromkeys(map(driver.fit, setups)))
        if is_sample and workload == Workload():
            varied = enumerate(setups[_PLAIN_SETUPS:] or setups)
            plain = [(setup, workload) for setup in setups[:_PLAIN_SETUPS]]
            return list(dict.fromkeys([*plain, *((setup, expected.drawn(number)) for number, setup in varied)]))
        # A changed program or another build can need another seed to fail.
        setups += driver.reseeded(setups[0]) if job.seeking and len(setups) == 1 else ()
        return [(setup, workload) for setup in setups]

    def _judge(self, job: Job, code: Code, expected: ExpectedRuns) -> Result:
        counts: Counter[str] = Counter()
        found: dict[str, Observation] = {}
        best: Passed | Unproven | None = None
        fired: dict[str, bool] = {}
        met: list[Context] = []
        trapped: list[bool] = []
        for setup, workload in self._trials(job, expected):
            unit = expected.unit(code, setup, workload)
            if not unit.runs and not self.driver.checks_graphs:
                best = best or Unproven("it ends on none of the inputs")
                continue
            outcome = self._trial(self.driver.run, unit, setup)
            if isinstance(outcome, Unproven) and not job.variant and (other := self.driver.fallback(setup, outcome)):
                counts.update(outcome.counts)
                setup, outcome = other, self._trial(self.driver.run, unit, other)
            if isinstance(outcome, Declined):
                return Result("unsupported", reason=outcome.reason)
            counts.update(outcome.counts)
            trapped.append(not isinstance(outcome, Passed) and outcome.always_traps)
            fired |= {name: did or fired.get(name, False) for name, did in outcome.optimizations.items()}
            if not isinstance(outcome, Failed):
                best = best if isinstance(best, Passed) else outcome
                met += outcome.contexts
            elif outcome.kind not in found:
                found[outcome.kind] = self._observation(
                    self._examined(outcome, unit, setup, job.explain), variant_of(self._name, setup, workload)
                )
                # After a timeout, each further setup could cost another.
                if job.seeking or outcome.kind == _TIMEOUT:
                    break
        result = Result("passed", counts=counts, optimizations=fired, always_traps=set(trapped) == {True})
        if found:
            return replace(
                result, status="failed", observations=[*{seen.what: seen for seen in found.values()}.values()]
            )
        if met:
            result = replace(result, graphs=GraphResult(reach={"hazards": len(met)}, contexts=frozenset(met)))
        return replace(result, status="inconclusive", reason=best.reason) if isinstance(best, Unproven) else result

    def _trial(self, run: Callable[[Unit[Code], AnySetup], _T], unit: Unit[Code], setup: AnySetup) -> _T | DriverResult:
        """A process that is killed in every try on one program is taken to have crashed: it may use up all memory."""
        try:
            return retrying(partial(run, unit, setup))
        except Hung as hung:
            return Failed(_TIMEOUT, str(hung), files={".log": hung.output.encode()} if hung.output else {})
        except Died as died:
            return self.driver.crashed(died)

    def _examined(self, failed: Failed, unit: Unit[Code], setup: AnySetup, explain: bool) -> Failed:
        driver = self.driver
        # Reduction never asks to have a timeout explained, since that would cost another.
        explain = explain or failed.kind == _TIMEOUT
        if explain:
            failed = replace(failed, files=failed.files | driver.attachments(unit, setup, failed))
        is_confirmed = failed.is_static or failed.is_ours
        if isinstance(control := None if is_confirmed else self._trial(driver.interpret, unit, setup), Failed):
            failed = replace(control, explanation=f"{control.explanation}, even without the optimizer", is_ours=True)
        # A failure that was seen is reported, even if no reproducer can be made of it.
        with suppress(InputError, MachineFault, OSError):
            if explain and (reproducer := driver.reproducer(unit, setup, failed)):
                failed = retrying(partial(with_reproducer, failed, reproducer, driver.compiler, driver.timeout))
        return failed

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
