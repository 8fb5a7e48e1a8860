"""`schedfuzz replay`: a pytest run that ignores the user's configuration, plugins and conftest files."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Final
from unittest.mock import patch

import pytest

from harness.files import check_output
from harness.replay.corpus import bundled, read_corpus, startup_failure
from harness.replay.items import COMPILER_BUG
from harness.targets.sessions import Sessions
from harness.targets.table import targets_of
from harness.targets.target import Options, Subject
from harness.terminal import say
from harness.text import printable

# How a replay's JUnit XML begins: its first test is named after an expectation, or it has no tests.
_JUNIT_OPENING: Final = (
    rb'<\?xml[^>]*><testsuites[^>]*><testsuite [^>]*(tests="0"|><testcase [^>]*[" ](outcome|block|divergence)=)'
)


class _ResultsPlugin:
    """Records which subjects were tested. With xdist it runs in the controller, which gets every item's report."""

    def __init__(self, stop: Event) -> None:
        self._stop = stop
        self.checked: set[str] = set()
        #: Those of them that met an expectation other than a crash or a timeout.
        self.answered: set[str] = set()
        self.has_mismatch = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and not report.skipped:
            self.checked.update(str(value) for key, value in report.user_properties if key == "subject")
            self.answered.update(str(value) for key, value in report.user_properties if key == "answered")
        if self._stop.is_set():
            pytest.exit("cut short by a signal")
        self.has_mismatch |= report.failed


def replay_corpus(paths: Sequence[Path] | None, named: Options, jobs: int, junit: Path | None, stop: Event) -> int:
    """The exit code: 1 for a mismatch, and 3 if the replay was cut short or did not test a named subject.

    Without paths it replays the bundled corpus, where a compiler that lacks one of the bugs is no mismatch.
    """
    check_output(junit, _JUNIT_OPENING)
    sessions, cases = Sessions(targets_of(named, with_default=True)), read_corpus(paths or [bundled()])
    files = [path.parent.resolve() / path.name for path in cases]
    if not files:
        say("Nothing was replayed: there is no .case file there.", "red", stderr=True)
        return 3
    workers, results = min(jobs, len(files)), _ResultsPlugin(stop)
    arguments = ["-q", "-rs", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "--disable-plugin-autoload"]
    arguments += ["-p", "xdist.plugin", "-p", "schedfuzz._pytest_plugin", "-n", str(workers if workers > 1 else 0)]
    arguments += [] if paths else ["-k", f"not {COMPILER_BUG}"]
    arguments += [f"--rootdir={os.path.commonpath([file.parent for file in files])}"]
    many = {"phase": named.phases, "scheduler": named.schedulers, "target": named.targets}
    many |= {"target-option": named.target_options, "case": [*map(str, files)]}
    arguments += [f"--schedfuzz-{flag}={value}" for flag, values in many.items() for value in values]
    single = {flag: getattr(named, flag) for flag in ("timeout", "language", "features", "baseline")}
    arguments += [f"--schedfuzz-{flag}={value}" for flag, value in single.items() if value]
    with patch.dict(os.environ, PYTEST_ADDOPTS="", PYTEST_PLUGINS=""):
        code = pytest.main([*arguments, *([f"--junitxml={junit}"] if junit else [])], [results])
    missing = [sessions.missing(each.variant) for case in cases.values() for each in case.expectations]
    for words in dict.fromkeys(map(shlex.join, filter(None, missing))):
        say(f"Not replayed: what the cases expect of a subject that runs only with {words}", "yellow", stderr=True)
    if code != pytest.ExitCode.OK:
        return 1 if code == pytest.ExitCode.TESTS_FAILED or results.has_mismatch else 3
    with sessions:
        problems = [problem for subject in sessions.named if (problem := _why_untested(subject, results, sessions))]
    for problem in problems:
        say(problem, "red", stderr=True)
    return 3 if problems else 0


def _why_untested(subject: Subject, results: _ResultsPlugin, sessions: Sessions) -> str | None:
    if subject.name not in results.checked:
        return f"Nothing was replayed on {subject.name}: it was checked on none of these cases."
    # A subject that cannot start meets every expectation of a crash.
    if subject.name not in results.answered and (why := startup_failure(subject, sessions)) is not None:
        return f"{subject.name} does not run, so the replay says nothing of it: {printable(why)}"
    return None
