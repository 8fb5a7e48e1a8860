"""A case file as pytest items, one for each expectation."""

import shlex
from collections.abc import Iterator
from typing import Any

import pytest

from harness.language.printer import render
from harness.replay.case import Case, read_case
from harness.replay.expectations import Clean, Expectation, Fails, NotChecked, observe
from harness.replay.header import ALWAYS, format_expectation
from harness.targets.sessions import Sessions
from harness.targets.table import targets_of
from harness.targets.target import Failure, Options, is_silence
from oracles.errors import InputError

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
            targets, case = _sessions(self.config).targets, read_case(self.path)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        # Each named subject that the header does not mention must be clean.
        variants = [expected.variant for expected in case.expectations if expected.variant.target in targets]
        mentioned = {each for variant in variants for each in targets[variant.target].general(variant)}
        named = [subject for target in targets.values() for subject in target.subjects if subject.named]
        implied = [Clean(subject.variant) for subject in named if subject.variant not in mentioned]
        for expectation in dict.fromkeys((*case.expectations, *implied, ALWAYS)):
            name = format_expectation(expectation)
            target = targets.get(expectation.variant.target)
            general = target.general(expectation.variant) if target else ()
            subjects = [each.name for each in named if each.variant in general]
            yield ExpectationItem.from_parent(self, name=name, case=case, expectation=expectation, subjects=subjects)


class ExpectationItem(pytest.Item):
    def __init__(self, *, case: Case, expectation: Expectation, subjects: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.user_properties += [("subject", name) for name in subjects]
        is_answer = not (isinstance(expectation, Fails) and is_silence(Failure("", expectation.kind)))
        self.user_properties += [("answered", name) for name in subjects if is_answer]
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
