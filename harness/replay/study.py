"""One file under the subjects that a user named: what to show of it, and what to keep when reducing it."""

import json
from pathlib import Path
from typing import Self

from harness.language import tree
from harness.reduce.reduction import reduce_divergence, reduce_failure
from harness.replay.case import Case
from harness.replay.expectations import Diverges, Expectation, Fails, expectations_of_failure, setups_of
from harness.replay.records import read_source
from harness.targets.pipeline.attribution import diagnose
from harness.targets.pipeline.comparison import Comparison, compare
from harness.targets.pipeline.compilation import Compilation, Source
from harness.targets.pipeline.divergence import CLASSES, Comparer
from harness.targets.pipeline.matrix import Lineup
from harness.targets.pipeline.outline import error_outline
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, command_flags
from oracles.errors import InputError
from oracles.serialization import graph_to_json


class Study:
    def __init__(self, path: Path, lineup: Lineup, timeout: float) -> None:
        loaded = read_source(path)
        self._path, self._lineup, self._runner = path, lineup, Runner(timeout)
        self.compilation = Compilation(loaded.program if isinstance(loaded, Case) else loaded, self._runner)
        if self.compilation.skips_phase and set(lineup.phases) - {"reference"}:
            raise InputError(f"{path}: its reads have already floated, so no phase can run on it")
        expectations = loaded.expectations if isinstance(loaded, Case) else ()
        #: The setups of each failure or divergence that the header expects.
        self._expected = [setups_of(each) for each in expectations if isinstance(each, (Fails, Diverges))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._runner.close()

    def compare(self) -> Comparison:
        also = [setup for setups in self._expected for setup in setups if self._is_wanted(setup)]
        return compare(self.compilation, self._lineup, also)

    def focus(self) -> tuple[Setup, Setup | None]:
        """The run that is most worth a look, and the other side if it is a divergence."""
        for setups in self._expected:
            if self._lineup.is_default and any(setup.outsiders for setup in setups):
                raise InputError(
                    f"{self._path}: it concerns an outside subject, which runs only if you name it: "
                    f"add {command_flags(*setups)}"
                )
            if all(map(self._is_wanted, setups)):
                if len(setups) == 1 and diagnose(self.compilation, setups[0]):
                    return setups[0], None
                if len(setups) == 2 and Comparer(self.compilation).diverge(*setups):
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
        (setup, other), source, runner = self.focus(), self.compilation.source, self._runner
        found = None if other else diagnose(self.compilation, setup)
        expected: tuple[Expectation, ...]
        if found and (result := reduce_failure(source, setup, found[0], runner)):
            reduced, setup, error = result.compilation.source, result.setup, error_outline(result.violation)
            expected = expectations_of_failure(setup, found[0])
            explanation = f"{found[0].subject}: {found[0].kind}: {result.violation.explanation}"
        elif other and (divergence := Comparer(self.compilation).diverge(setup, other)):
            reduced, error = reduce_divergence(source, setup, other, runner), ""
            expected = (Diverges(setup, other, divergence.cls),)
            explanation = (Comparer(Compilation(reduced, runner)).diverge(setup, other) or divergence).explanation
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
