"""One file under the subjects that a user named: what to show of it, and what to keep when reducing it."""

import json
from pathlib import Path
from typing import Self

from harness.language import tree
from harness.replay.case import Case
from harness.replay.expectations import Diverges, Expectation, Fails, expectations_of_failure, setups_of
from harness.replay.records import read_source
from harness.subjects.roster import Roster
from harness.trial.attribution import diagnose
from harness.trial.comparison import Comparison, compare
from harness.trial.divergence import CLASSES, Comparer
from harness.trial.lineup import Lineup
from harness.trial.reduction import reduce_divergence, reduce_failure
from harness.trial.setups import Setup, command_flags
from harness.trial.signature import error_outline
from harness.trial.trial import Source, Trial
from oracles.errors import InputError
from oracles.serialization import graph_to_json


class Study:
    def __init__(self, path: Path, lineup: Lineup, timeout: float) -> None:
        loaded = read_source(path)
        self._path, self._lineup, self._roster = path, lineup, Roster(timeout)
        self.trial = Trial(loaded.program if isinstance(loaded, Case) else loaded, self._roster)
        if self.trial.skips_phase and set(lineup.phases) - {"reference"}:
            raise InputError(f"{path}: its reads have already floated, so no phase can run on it")
        expectations = loaded.expectations if isinstance(loaded, Case) else ()
        #: The setups of each failure or divergence that the header expects.
        self._expected = [setups_of(each) for each in expectations if isinstance(each, (Fails, Diverges))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._roster.close()

    def compare(self) -> Comparison:
        also = [setup for setups in self._expected for setup in setups if self._is_wanted(setup)]
        return compare(self.trial, self._lineup, also)

    def focus(self) -> tuple[Setup, Setup | None]:
        """The run that is most worth a look, and the other side if it is a divergence."""
        for setups in self._expected:
            if self._lineup.is_default and any(setup.outsiders for setup in setups):
                raise InputError(
                    f"{self._path}: it concerns an outside subject, which runs only if you name it: "
                    f"add {command_flags(*setups)}"
                )
            if all(map(self._is_wanted, setups)):
                if len(setups) == 1 and diagnose(self.trial, setups[0]):
                    return setups[0], None
                if len(setups) == 2 and Comparer(self.trial).diverge(*setups):
                    return setups[0], setups[1]
        comparison = self.compare()
        # New before known, the control last, and the default strategy first.
        failed = [(judged.failure, judged.run.setup) for judged in reversed(comparison.runs) if judged.failure]
        if failed:
            return min(failed, key=lambda found: (bool(found[0].defects), found[0].subject == "unaware"))[1], None
        if comparison.divergences:
            worst = min(reversed(comparison.divergences), key=lambda found: CLASSES.index(found.divergence.cls))
            return worst.left, worst.right
        return comparison.runs[-1].run.setup, None

    def reduce(self) -> tuple[str, str]:
        """The reduced file's text, and an account of it."""
        (setup, other), source, roster = self.focus(), self.trial.source, self._roster
        found = None if other else diagnose(self.trial, setup)
        expected: tuple[Expectation, ...]
        if found and (result := reduce_failure(source, setup, found[0], roster)):
            reduced, setup, error = result.trial.source, result.setup, error_outline(result.violation)
            expected = expectations_of_failure(setup, found[0])
            explanation = f"{found[0].subject}: {found[0].kind}: {result.violation.explanation}"
        elif other and (divergence := Comparer(self.trial).diverge(setup, other)):
            reduced, error = reduce_divergence(source, setup, other, roster), ""
            expected = (Diverges(setup, other, divergence.cls),)
            explanation = (Comparer(Trial(reduced, roster)).diverge(setup, other) or divergence).explanation
        else:
            raise InputError(f"{self._path}: nothing fails or diverges on it, so there is nothing to reduce")
        account = f"{explanation}\nReduced from {_size(source)} to {_size(reduced)}, with {command_flags(setup, other)}"
        if not isinstance(reduced, tree.Program):
            return json.dumps(graph_to_json(reduced)) + "\n", account
        case = Case(reduced, "schedfuzz reduce", expected, notes=(explanation,), errors=(error,) * bool(error))
        return case.render(), account

    def _is_wanted(self, setup: Setup) -> bool:
        lineup = self._lineup
        if not lineup.allows(setup) or setup.strategy not in lineup.strategies or setup.form not in lineup.forms:
            return False
        named = {"reference", *lineup.phases, *lineup.schedulers}
        return lineup.is_default or {setup.phase, setup.scheduler} <= named


def _size(source: Source) -> str:
    return f"{tree.size(source)} statements" if isinstance(source, tree.Program) else f"{len(source.nodes)} nodes"
