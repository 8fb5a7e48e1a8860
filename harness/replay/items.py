"""A case file as pytest items, one for each expectation."""

import shlex
from collections.abc import Iterator
from typing import Any

import pytest

from harness.language.syntax.printer import render
from harness.replay.case import Case, read_case
from harness.replay.expectations import Expectation, Fails, NotChecked, implied_by, observe
from harness.replay.header import ALWAYS, format_expectation
from harness.targets.sessions import Sessions
from harness.targets.table import DEFAULT, targets_of
from harness.targets.target import Failure, Options, gave_no_answer
from oracles.errors import InputError

#: The keyword of the items that expect a whole compiler to fail.
COMPILER_BUG = "compiler_bug"
_SESSIONS = pytest.StashKey[Sessions]()


class Mismatch(Exception):
    pass


def _sessions(config: pytest.Config) -> Sessions:
    """Only the command line and the configuration name outside subjects; a header never starts one."""
    if _SESSIONS not in config.stash:
        named: dict[str, Any] = {
            f"{name}s": [*config.getini(f"schedfuzz_{name}s"), *config.getoption(f"schedfuzz_{name}")]
            for name in ("phase", "scheduler", "target", "target_option")
        }
        single = {
            name: config.getoption(f"schedfuzz_{name}") for name in ("timeout", "language", "features", "baseline")
        }
        options = Options(**named, **single)
        config.stash[_SESSIONS] = Sessions(targets_of(options, with_default=True))
        config.add_cleanup(config.stash[_SESSIONS].close)
    return config.stash[_SESSIONS]


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            sessions, case = _sessions(self.config), read_case(self.path)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        named = sessions.named
        implied = implied_by(case.expectations, sessions)
        for expectation in dict.fromkeys((*case.expectations, *implied, ALWAYS)):
            name = format_expectation(expectation)
            general = sessions.general(expectation.variant)
            subjects = [each.name for each in named if each.variant in general]
            yield ExpectationItem.from_parent(self, name=name, case=case, expectation=expectation, subjects=subjects)


class ExpectationItem(pytest.Item):
    def __init__(self, *, case: Case, expectation: Expectation, subjects: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.user_properties += [("subject", name) for name in subjects]
        is_answer = not (isinstance(expectation, Fails) and gave_no_answer(Failure("", expectation.kind)))
        self.user_properties += [("answered", name) for name in subjects if is_answer]
        if isinstance(expectation, Fails) and expectation.variant.target != DEFAULT:
            self.extra_keyword_matches.add(COMPILER_BUG)
        self.case = case
        self.expectation = expectation

    def runtest(self) -> None:
        sessions = _sessions(self.config)
        if flags := sessions.missing(self.expectation.variant):
            pytest.skip(f"it needs an outside subject, which runs only if it is named: {shlex.join(flags)}")
        try:
            observed, evidence = observe(self.expectation, self.case.program, sessions)
        except NotChecked as reason:
            if reason.is_unsupported or self.expectation not in self.case.expectations:
                pytest.skip(str(reason))
            raise Mismatch(f"expected: {self.name}\nobserved: nothing, since the run was {reason}") from None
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
