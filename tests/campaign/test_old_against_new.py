"""The main job's answer, and what a run says of its findings."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.targets.target import CLASSES
from tests.support import cli, fuzz


def test_a_default_run_compares_old_and_new_on_one_screen_and_its_reports_open_with_that(tmp_path):
    lines = cli("fuzz", "--cases", 60, "--seed", 1, "--jobs", 1, "--out", tmp_path).stdout.splitlines()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert len(lines) <= 30
    assert [pair["subjects"] for pair in summary["compared"]] == [["killmap", "killset"], ["blockwise", "nodewise"]]
    for pair in summary["compared"]:
        groups = [group for group in summary["divergences"] if group["subjects"] == pair["subjects"]]
        counts = {group["class"]: group["count"] for group in groups}
        old, new = pair["subjects"]
        at = lines.index(f"{old} against {new}: they diverge in {sum(counts.values())} of {pair['cases']} cases")
        assert [line.split()[:2] for line in lines[at + 1 : at + 5]] == [[c, str(counts.get(c, 0))] for c in CLASSES]
        assert f"only {old} is wrong in {groups[0]['better'][new]}" in lines[at + 1]
        assert lines[at + 6].split() == groups[0]["program"].split()
        assert groups[0]["examples"][0]["reduced"]
        assert pair["cases"] > 30
    assert (tmp_path / "report.html").read_text().partition("<h2")[2].startswith(' id="comparison">Old against new')
    assert (tmp_path / "summary.md").read_text().partition("\n### ")[2].startswith("`killmap` against `killset`")

    causes = [(finding["subject"], *finding["defects"]) for finding in summary["findings"]]
    assert len(set(causes)) == len(causes)
    assert {len(cause) for cause in causes} == {2}
    assert f"{sum(each['count'] for each in summary['mixtures'])} more failures mixed" in "".join(lines)


def test_two_named_subjects_are_compared_even_if_they_agree(here):
    flags = "--scheduler", "mine:right", "--scheduler", "reference", "--cases", 3, "--jobs", 1
    assert "mine:right against reference: they diverge in 0 of 3 cases" in cli("fuzz", *flags, cwd=here).stdout


def test_a_finding_stays_within_the_strategy_and_the_form_that_were_asked_for(here):
    flags = "--scheduler", "mine:careless", "--strategy", "latest", "--form", "closed", "--cases", 3
    (finding,) = fuzz(here / "out", *flags, cwd=here, code=1)["findings"]
    assert {(each["setup"]["strategy"], each["setup"]["form"]) for each in finding["examples"]} == {
        ("latest", "closed")
    }
    assert "strategy=latest form=closed" in (here / "out" / finding["case"]).read_text()


def test_a_findings_script_works_where_the_run_was_made_and_on_another_machine(here):
    def exit_code(script, cwd):
        environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.call(["sh", script], cwd=cwd, env=environment)

    (here / "ci").mkdir()
    shutil.move(here / "mine.py", here / "ci")
    fuzz(here / "artifact", "--scheduler", "mine:loud", "--cases", 1, cwd=here / "ci", code=1)
    (script,) = here.glob("artifact/findings/*.sh")
    assert exit_code(script, here) == 1
    assert exit_code(script, (here / "ci").rename(here / "checkout")) == 1


def test_compare_gives_the_cause_of_a_miscompile():
    flags = "--scheduler", "killmap", "--scheduler", "killset", "--json"
    divergences = json.loads(cli("compare", "corpus/killset.any-kill-missed.case", *flags).stdout)["divergences"]
    wrong = [each for each in divergences if each["class"] == "miscompile"]
    assert {tuple(each["defects"]) for each in wrong} == {("any-kill-missed",)}
