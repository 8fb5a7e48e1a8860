"""Puts programs through TurboFan, and judges what comes of it.

A program passes only if a call that gave the evaluator's digest ran in TurboFan's code from its start to its end. A
failure is TurboFan's only if the same inputs are right without the optimizer; otherwise the fault is ours.
"""

import signal
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.language.emit.checking import call_of
from harness.language.runs import expected_runs
from harness.language.tree import Program
from harness.targets.process import Died, Hung
from harness.targets.target import HARNESS, Failure, Job, Observation, Result, Session, Variant
from harness.targets.v8.crashes import crash_place
from harness.targets.v8.node import NO_OPTIMIZER, Node
from harness.targets.v8.reproducer import explained
from harness.targets.v8.setups import FLAGS, Setup, drawn, setups_of
from harness.targets.v8.trials import Driver, Outcome, Trial


class _Fault(Struct, frozen=True):
    kind: str
    explanation: str
    outline: str = ""


class V8Session(Session):
    def __init__(self, name: str, node: Node, timeout: float) -> None:
        self._name, self._node, self._timeout = name, node, timeout
        self._optimizing, self._interpreting = Driver(node), Driver(node, NO_OPTIMIZER)

    def close(self) -> None:
        self._optimizing.close()
        self._interpreting.close()

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        for job in jobs:
            if not isinstance(job.source, Program):
                yield Result("unsupported", reason="V8 takes programs, not graphs")
            elif runs := expected_runs(job.source):
                yield self._judge(job, [Trial(job.source, runs, setup) for setup in self._setups(job)])
            else:
                yield Result("inconclusive", reason="it ends on none of the inputs")

    def _setups(self, job: Job) -> list[Setup]:
        if job.variant is None and job.number is not None:
            setups = [drawn(job.number)]
        else:
            setups = setups_of(job.variant or Variant(self._name))
        return list(dict.fromkeys([setup.keeping(self._node.may_set) for setup in setups]))

    def _judge(self, job: Job, trials: Sequence[Trial]) -> Result:
        counts: Counter[str] = Counter()
        for trial in trials:
            outcome = self._try(self._optimizing, trial)
            if isinstance(outcome, _Fault):
                return Result("failed", [self._observed(outcome, trial, job.explain)], counts=counts)
            counts.update({f"entry.{trial.setup.entry}": 1}, calls=outcome.calls)
            counts.update(optimized_calls=outcome.optimized, deoptimized_calls=outcome.deoptimized)
        if counts["optimized_calls"]:
            return Result("passed", counts=counts)
        return Result("inconclusive", reason="no call ran in TurboFan's code to its end", counts=counts)

    def _try(self, driver: Driver, trial: Trial, *, may_retry: bool = True) -> Outcome | _Fault:
        try:
            outcome = driver.run(trial, self._timeout)
        except Hung as hung:
            return _Fault("timeout", f"node gave {hung}")
        except Died as died:
            # V8 never sends itself this signal, but a machine that is short of memory does.
            if may_retry and f"signal {signal.SIGKILL:d} " in str(died):
                return self._try(driver, trial, may_retry=False)
            place = crash_place(died)
            return _Fault("crash", f"node crashed: {place}", place)
        if outcome.error is not None:
            return _Fault("crash", f"node rejects the script: {outcome.error}")
        if outcome.wrong:
            run = trial.runs[outcome.wrong[0]]
            return _Fault("wrong-result", f"{call_of(run)} must be {run.digest}, but is {outcome.wrong[1]}")
        return outcome

    def _observed(self, fault: _Fault, trial: Trial, explain: bool) -> Observation:
        control = self._try(self._interpreting, replace(trial, setup=Setup(style=trial.setup.style)))
        is_ours = isinstance(control, _Fault)
        if isinstance(control, _Fault):
            fault = replace(control, explanation=f"{control.explanation}, even without the optimizer")
        seen = Observation(
            what=Failure(HARNESS if is_ours else self._name, fault.kind),
            variant=trial.setup.variant(self._name),
            explanation=fault.explanation,
            outline=fault.outline,
            essence=frozenset([fault.outline]),
        )
        if fault.kind == "timeout" and not is_ours:
            # Reduction never asks to have a timeout explained.
            return explained(seen, trial, self._node, [], self._timeout)
        if explain and not is_ours:
            return explained(seen, trial, self._node, self._cures(trial), self._timeout)
        return seen

    def _cures(self, trial: Trial) -> list[str]:
        """The flags that each switch off an optimization without which it passes."""

        def passes_with(flag: str) -> bool:
            setup = replace(trial.setup, flags=(*trial.setup.flags, flag))
            return isinstance(self._try(self._optimizing, replace(trial, setup=setup)), Outcome)

        return [flag for flag in FLAGS if flag.startswith("--no-") and self._node.may_set(flag) and passes_with(flag)]
