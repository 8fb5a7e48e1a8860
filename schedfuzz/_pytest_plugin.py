"""Collects `.case` files that have our header, or that the suite asks for. Other tools use the suffix too.

Every pytest run loads this module, so it imports the harness only on meeting such a file.
"""

import re
from argparse import SUPPRESS
from itertools import takewhile
from pathlib import Path
from typing import Final

import pytest

_SUBJECTS: Final = ("phase", "scheduler", "target")
# Room for a licence above the header, without reading all of another tool's large file.
_HEADER_BYTES: Final = 2**16


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("schedfuzz")
    helps = {
        what: f"a {what} to replay .case files on; an outside one starts only if it is named" for what in _SUBJECTS
    }
    helps["target-option"] = "a flag to pass on to the targets"
    helps["pattern"] = "a glob for the .case files to collect though they have no header"
    for name, help in helps.items():
        group.addoption(f"--schedfuzz-{name}", action="append", default=[], metavar="NAME", help=help)
        parser.addini(f"schedfuzz_{name.replace('-', '_')}s", f"{help} (one a line)", type="linelist")
    group.addoption("--schedfuzz-features", metavar="LIST", help="the features that outside subjects get")
    group.addoption("--schedfuzz-baseline", metavar="SUBJECT", help="the build that `placed-worse` is held against")
    group.addoption("--schedfuzz-language", metavar="NAME", help="the source language that a `run:` target gets")
    group.addoption("--schedfuzz-timeout", type=float, metavar="SECONDS", help="for an outside subject's answer")
    # How `schedfuzz replay` names files. Pytest's own arguments cannot hold a `[` or `::`, or another suffix.
    group.addoption("--schedfuzz-case", action="append", default=[], metavar="FILE", help=SUPPRESS)


def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport | None:
    files = collector.config.getoption("schedfuzz_case")
    if not files or not isinstance(collector, pytest.Session):
        return None
    from harness.replay.items import CaseFile

    root = collector.config.rootpath
    cases = [CaseFile.from_parent(collector, path=Path(f), nodeid=str(Path(f).relative_to(root))) for f in files]
    return pytest.CollectReport(collector.nodeid, "passed", None, [*cases])


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".case":
        return None
    is_ours = _is_requested(file_path, parent.config) or _has_our_header(file_path)
    if not is_ours and not (parent.session.isinitpath(file_path) and _is_a_program(file_path)):
        return None
    from harness.replay.items import CaseFile

    return CaseFile.from_parent(parent, path=file_path)


def _is_requested(file: Path, config: pytest.Config) -> bool:
    """A suite that names a subject is known to use schedfuzz, and its bare programs must not silently go untested."""
    patterns = [*config.getini("schedfuzz_patterns"), *config.getoption("schedfuzz_pattern")]
    if patterns:
        return any(file.match(pattern) for pattern in patterns)
    return any(config.getini(f"schedfuzz_{what}s") or config.getoption(f"schedfuzz_{what}") for what in _SUBJECTS)


def _is_a_program(file: Path) -> bool:
    from harness.replay.case import read_case
    from oracles.errors import InputError

    try:
        return bool(read_case(file).program.body)
    except (InputError, OSError):
        return False


def _has_our_header(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            start = stream.read(_HEADER_BYTES)
    except OSError:
        return False
    # Only ASCII counts, so that a case in a wrong encoding is claimed, and then refused with the cause.
    lines = start.decode("ascii", "ignore").replace("\0", "").splitlines()
    comments = takewhile(lambda line: line.startswith("//"), filter(None, map(str.strip, lines)))
    return any(re.match(r"//\s*schedfuzz-case\s*:", line) for line in comments)
