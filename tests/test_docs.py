"""The manual's commands, programs, Python and links."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import schedfuzz
from harness.subjects.defects import Defect
from oracles.ops import OPS
from tests.support import ROOT, cli, write
from tests.vms import jdk_home

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name)


@pages_with("console")
def test_commands_exit_and_print_as_shown(page, tmp_path):
    for folder in ("corpus", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    if "jdk21/lib/jvm" in "".join(blocks(page, "console")):
        (tmp_path / "jdk21/lib").mkdir(parents=True)
        (tmp_path / "jdk21/lib/jvm").symlink_to(jdk_home(21))
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        if "exec:node" in command and not shutil.which("node"):
            pytest.skip("Node.js is not installed")
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == command.endswith("# exits 1"), command + done.stdout + done.stderr
        assert [line for line in shown if line not in done.stdout] == [], done.stdout


@pages_with("case")
def test_cases_replay(page, tmp_path):
    for number, text in enumerate(blocks(page, "case")):
        write(tmp_path / f"{number}.case", text)
    assert "passed" in cli("replay", tmp_path, "--jobs", 1).stdout


@pages_with("python")
def test_python_examples_pass(page, pytester):
    pytester.makepyfile("\n".join(blocks(page, "python")))
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pages_with("pycon")
def test_python_sessions_print_as_shown(page):
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    assert session.examples
    assert doctest.DocTestRunner().run(session).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`]*`", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose)):
        headings = re.findall(r"^#+ (.*)", (page.parent / (file or page.name)).read_text(), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]


def test_the_manual_names_every_defect_and_public_name():
    assert [defect for defect in Defect if f"`{defect}`" not in (ROOT / "docs/subjects.md").read_text()] == []
    assert [name for name in schedfuzz.__all__ if f"`{name}" not in (ROOT / "docs/api.md").read_text()] == []


def test_ci_runs_the_readmes_test_command():
    assert f"    {(ROOT / '.ci/run').read_text().splitlines()[-1]}\n" in (ROOT / "README.md").read_text()


def test_every_op_is_described():
    page = (ROOT / "docs/graphs.md").read_text()
    assert [op for op in OPS if f"`{op}`" not in page] == []
