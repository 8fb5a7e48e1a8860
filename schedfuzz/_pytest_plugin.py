"""Collects `.case` files. Every pytest run loads this module, so it imports the harness only on meeting one."""

from argparse import SUPPRESS
from importlib.util import find_spec
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("schedfuzz")
    helps = {
        what: f"a {what} to replay .case files on; an outside one starts only if it is named"
        for what in ("phase", "scheduler", "target")
    }
    for name, help in (helps | {"target-option": "a flag to pass on to the targets"}).items():
        group.addoption(f"--schedfuzz-{name}", action="append", default=[], metavar="NAME", help=help)
        parser.addini(f"schedfuzz_{name.replace('-', '_')}s", f"{help} (one a line)", type="linelist")
    group.addoption("--schedfuzz-features", metavar="LIST", help="the features that outside subjects get")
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
    if not _is_ours("harness", "replay/items.py") or not _is_ours("oracles", "schedule_judge.py"):
        return _Shadowed.from_parent(parent, path=file_path)
    from harness.replay.items import CaseFile

    return CaseFile.from_parent(parent, path=file_path)


def _is_ours(package: str, member: str) -> bool:
    spec = find_spec(package)
    return any(Path(folder, member).exists() for folder in (spec and spec.submodule_search_locations) or ())


class _Shadowed(pytest.File):
    def collect(self) -> list[pytest.Item]:
        pytest.skip("this suite's own `harness` or `oracles` hides schedfuzz's; use `schedfuzz replay` for .case files")
