"""Puts programs through C2, and judges what comes of it.

A program passes only if a call that gave the evaluator's digest ran in C2's code from where it entered to its end. A
wrong result is C2's only if the same class is right in the interpreter; otherwise the fault is ours.
"""

import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.emit.checking import call_of
from harness.language.emit.java import java_class
from harness.language.runs import Run, expected_runs
from harness.language.tree import Program
from harness.targets.errors import error_outline
from harness.targets.hotspot.flags import Setup, drawn, setups_of
from harness.targets.hotspot.jvm import Jvm, Mode, Trial, Vm, compile_driver
from harness.targets.hotspot.reproducer import explained
from harness.targets.jvm.crashes import read_crash
from harness.targets.jvm.javac import Javac
from harness.targets.process import Died, Hung
from harness.targets.target import HARNESS, Failure, Job, Observation, Result, Session, Variant
from oracles.errors import InputError

# What C2 says when code motion finds no place for a node, or a block no order. A debug build asserts there.
_FAILED_SCHEDULE: Final = re.compile(r"schedul")
_TRAPPED: Final = "C2's code was deoptimized in every call"
# More programs find more than further runs of one, which cost as much in the evaluator as all else together.
_ROWS: Final = 6
_BUDGET: Final = 600
_FUEL: Final = 2500
# A changed program can need another stress seed, so a failure that is sought gets these too.
_OTHER_SEEDS: Final = (1, 2, 3, 4)


class _Case(Struct, frozen=True):
    """A program whose class is compiled."""

    folder: Path
    name: str
    runs: Sequence[Run]


class HotSpotSession(Session):
    def __init__(self, name: str, vm: Vm, timeout: float) -> None:
        self._name, self._vm, self._timeout = name, vm, timeout
        self._settable = vm.settable()
        self._work = Path(mkdtemp(prefix="schedfuzz-hotspot-"))
        self._javac = Javac(vm.jdk, self._work)
        self._driver: Path | None = None
        self._jvms: dict[Mode, Jvm] = {}

    def close(self) -> None:
        for jvm in self._jvms.values():
            jvm.close()
        self._javac.close()
        shutil.rmtree(self._work, ignore_errors=True)

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        sources: dict[str, str] = {}
        classes: dict[Program, str] = {}
        for source in dict.fromkeys(job.source for job in jobs if isinstance(job.source, Program)):
            name = f"Case{len(classes)}"
            try:
                sources[name], classes[source] = java_class(source, name), name
            except InputError:
                continue
        with self._javac.batch(sources) as compiled:
            for job in jobs:
                if not isinstance(job.source, Program):
                    yield Result("unsupported", reason="C2 takes programs, not graphs")
                elif job.source not in classes or "too large" in (
                    error := compiled.errors.get(classes[job.source], "")
                ):
                    yield Result("unsupported", reason="it is too large for a Java method")
                elif error:
                    seen = self._observation(Failure(HARNESS, "crash"), None, f"javac rejects our Java: {error}")
                    yield Result("failed", [seen])
                elif runs := expected_runs(job.source, _FUEL, _ROWS, _BUDGET):
                    yield self._judge(job, job.source, _Case(compiled.folder, classes[job.source], runs))
                else:
                    yield Result("inconclusive", reason="it ends on none of the inputs")

    def _setups(self, job: Job, program: Program) -> list[Setup]:
        has_loop = any(isinstance(statement, tree.Loop) for statement in tree.statements(program.body))
        if job.variant is None and job.number is not None:
            setups = [drawn(job.number, has_loop)]
        else:
            setups = setups_of(job.variant or Variant(self._name), has_loop)
        if job.seeking and len(setups) == 1 and setups[0].is_stressed:
            setups += [setups[0].with_seed(seed) for seed in _OTHER_SEEDS]
        return [setup.within(self._settable) for setup in setups]

    def _judge(self, job: Job, program: Program, case: _Case) -> Result:
        counts: Counter[str] = Counter()
        found: dict[object, Observation] = {}
        reason = ""
        for setup in self._setups(job, program):
            outcome = self._try(case, setup, counts)
            if outcome == _TRAPPED and job.variant is None:
                setup = setup.without_traps().within(self._settable)
                outcome = self._try(case, setup, counts)
            if isinstance(outcome, str):
                reason = outcome
            elif outcome and outcome.what not in found:
                found[outcome.what] = self._explained(program, case, setup, outcome) if job.explain else outcome
                # Each further setup could cost another timeout.
                if job.seeking or (isinstance(outcome.what, Failure) and outcome.what.kind == "timeout"):
                    break
        if found:
            return Result("failed", list(found.values()), counts=counts)
        if counts["optimized_calls"]:
            return Result("passed", counts=counts)
        return Result("inconclusive", reason=reason, counts=counts)

    def _try(self, case: _Case, setup: Setup, counts: Counter[str]) -> Observation | str | None:
        """A failure, or why nothing was proved, or None for a pass."""
        jvm = self._jvm(setup.entry)
        try:
            trial = self._trial(case, setup.entry, setup)
        except Hung as hung:
            return self._observation(Failure(self._name, "timeout"), setup, f"the JVM gave {hung}")
        except InputError as refusal:
            return str(refusal)
        except Died as died:
            if 'Exception in thread "main"' in died.output:
                return self._observation(Failure(HARNESS, "crash"), setup, f"our driver failed: {died.output[-500:]}")
            crash = read_crash(report := jvm.crash_report(), died)
            seen = self._observation(Failure(self._name, crash.kind), setup, crash.explanation, crash.place)
            return replace(seen, files={".hs_err.log": report.encode()} if report else {})
        counts.update(
            {f"entry.{setup.entry}": 1, "calls": trial.calls, "optimized_calls": trial.entered + trial.replaced},
            osr_calls=trial.replaced,
            deoptimized_calls=trial.deoptimized,
            bailouts=int(bool(trial.bailout)),
        )
        if trial.wrong:
            interpreted = self._trial(case, "interpreter", Setup(setup.entry)).wrong
            run, got = interpreted or trial.wrong
            explanation = f"{call_of(run)} must be {run.digest}, but is {got}"
            if interpreted:
                return self._observation(Failure(HARNESS, "wrong-result"), setup, f"{explanation} in the interpreter")
            return self._observation(Failure(self._name, "wrong-result"), setup, explanation)
        if _FAILED_SCHEDULE.search(trial.bailout):
            explanation = f"C2 gave up: {trial.bailout}"
            return self._observation(Failure(self._name, "schedule-bailout"), setup, explanation, trial.bailout)
        if trial.entered + trial.replaced:
            return None
        if trial.bailout:
            return f"C2 gave up: {error_outline(trial.bailout)}"
        return _TRAPPED if trial.deoptimized else "it stayed in the interpreter"

    def _trial(self, case: _Case, mode: Mode, setup: Setup) -> Trial:
        return self._jvm(mode).trial(case.folder, case.name, mode, setup.implied_flags(), case.runs, self._timeout)

    def _jvm(self, mode: Mode) -> Jvm:
        mode = "warm" if mode == "biased" else mode  # They differ only in their calls.
        if mode not in self._jvms:
            self._driver = self._driver or compile_driver(self._vm.jdk, self._javac)
            self._jvms[mode] = Jvm(self._vm, mode, self._driver)
        return self._jvms[mode]

    def _observation(self, what: Failure, setup: Setup | None, explanation: str, place: str = "") -> Observation:
        """A crash is known by its place. Of a wrong result, only what it took to bring it about is known."""
        outline = place or (setup.outline if setup else "")
        variant = setup.variant(self._name) if setup else Variant(self._name)
        essence = frozenset([place] if place else [])
        return Observation(what=what, variant=variant, explanation=explanation, outline=outline, essence=essence)

    def _explained(self, program: Program, case: _Case, setup: Setup, seen: Observation) -> Observation:
        return explained(seen, program, case.runs, setup, self._vm, self._javac, self._timeout)
