"""A case file as pytest items, one for each expectation."""

from collections.abc import Iterator
from typing import Any

import pytest

from harness.language.printer import render
from harness.replay.case import Case, read_case
from harness.replay.corpus import is_runnable
from harness.replay.expectations import Clean, Expectation, observe, setups_of
from harness.replay.header import format_expectation
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.matrix import Lineup, checked_lineup
from harness.targets.pipeline.runner import DEFAULT_TIMEOUT, Runner
from harness.targets.pipeline.setups import Setup
from oracles.errors import InputError

_SUBJECTS = pytest.StashKey[tuple[Lineup, Runner]]()


class Mismatch(Exception):
    pass


def _subjects(config: pytest.Config) -> tuple[Lineup, Runner]:
    """Only the command line and the configuration name outside subjects; a header never starts one."""
    if _SUBJECTS not in config.stash:
        phases, schedulers = (
            [*config.getini(f"schedfuzz_{role}s"), *config.getoption(f"schedfuzz_{role}")]
            for role in ("phase", "scheduler")
        )
        runner = Runner(config.getoption("schedfuzz_timeout") or DEFAULT_TIMEOUT)
        config.stash[_SUBJECTS] = checked_lineup(phases, schedulers), runner
        config.add_cleanup(runner.close)
    return config.stash[_SUBJECTS]


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            lineup, _ = _subjects(self.config)
            case = read_case(self.path)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        # `reference`, and each named subject on which the header is silent, must be clean.
        mentioned = {setup.name for expected in case.expectations for setup in setups_of(expected)}
        named = [*(Setup(phase=name) for name in lineup.phases), *(Setup(scheduler=n) for n in lineup.schedulers)]
        implied = [Clean(setup) for setup in named if setup.name not in mentioned]
        for expectation in dict.fromkeys((*case.expectations, *implied, Clean(Setup()))):
            name = format_expectation(expectation)
            yield ExpectationItem.from_parent(self, name=name, case=case, expectation=expectation)


class ExpectationItem(pytest.Item):
    def __init__(self, *, case: Case, expectation: Expectation, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self.expectation = expectation

    def runtest(self) -> None:
        lineup, runner = _subjects(self.config)
        if not is_runnable(self.expectation, lineup):
            pytest.skip("it needs an outside subject, which runs only if --scheduler or --phase names it")
        observed, evidence = observe(self.expectation, Compilation(self.case.program, runner))
        if observed != self.expectation:
            raise Mismatch(
                f"expected: {format_expectation(self.expectation)}\n"
                f"observed: {format_expectation(observed)}\n"
                f"{evidence or 'The case does not behave as its header says.'}\n\n"
                f"{render(self.case.program)}\n"
                "If the change is intended, record it with `schedfuzz corpus update`."
            )

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return str(excinfo.value) if isinstance(excinfo.value, Mismatch) else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"
