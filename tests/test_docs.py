"""The manual's commands, programs, Python and links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import schedfuzz
from harness.subjects.defects import Defect
from oracles.ops import OPS
from tests.support import ROOT, cli, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name)


@pages_with("console")
def test_commands_exit_and_print_as_shown(page, tmp_path):
    for folder in ("corpus", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for step in "".join(blocks(page, "console")).split("$ ")[1:]:
        command, *shown = step.splitlines()
        if "exec:node" in command and not shutil.which("node"):
            pytest.skip("Node.js is not installed")
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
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
    assert [name for name in schedfuzz.__all__ if f"`{name}" not in (ROOT / "docs/your-scheduler.md").read_text()] == []


def test_ci_runs_the_readmes_test_command():
    assert f"    {(ROOT / '.ci/run').read_text().splitlines()[-1]}\n" in (ROOT / "README.md").read_text()


def test_the_nightly_workflows_steps_work(tmp_path):
    """Its own command lines, with a budget of seconds and a corpus that has one wrong case."""
    pytest.importorskip("atheris")
    jobs = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())["jobs"]
    commands = [step["run"] for job in jobs.values() for step in job["steps"] if "run" in step]
    night = next(command for command in commands if command.startswith("tox -e nightly -- ")).partition(" -- ")[2]
    assert "commands = schedfuzz nightly {posargs}" in (ROOT / "tox.ini").read_text()
    shutil.copytree(ROOT / "corpus/reported", tmp_path / "corpus")
    write(tmp_path / "corpus/wrong.case", "// schedfuzz-case: 1\n// expect: outcome=crash\n")
    cli(
        "nightly",
        *shlex.split(night.replace("2h", "2s").replace("$SEED", "1").replace("$SHARD", "1/1")),
        cwd=tmp_path,
        code=1,
    )
    assert 'failures="1"' in (tmp_path / "night/replay.xml").read_text()

    shutil.copytree(tmp_path / "night", tmp_path / "shards/shard-2")
    merge = next(command for command in commands if command.startswith("schedfuzz merge"))
    shown = cli(*shlex.split(merge.replace("**", "shard-2"))[1:], cwd=tmp_path, code=1).stdout
    assert all(f"{engine} engine" in shown for engine in ("random", "hypothesis", "atheris", "exhaustive"))
    assert "the replay of the corpus failed" in (tmp_path / "merged/summary.md").read_text().lower()


def test_every_op_is_described():
    page = (ROOT / "docs/graphs.md").read_text()
    assert [op for op in OPS if f"`{op}`" not in page] == []
