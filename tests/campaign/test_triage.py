"""One finding for each bug, over several nights."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.triage import subject
from tests.support import ROOT, cli, fuzz, write

BUGS = "stateful_kill_unseen", "third_end_unseen"
NAMES = ["kill-has-state", "merge-edge-onto-path-3-or-more"]
ANOTHER = "header_unseen"
# No experiments follow an accepted bug or a broken edge, so there the search itself must meet each new bug.
LONGER = "--cases", 80


def night(out, mutants, *flags, code):
    return fuzz(out, "--scheduler", f"mine={subject(mutants)}", "--cases", 20, *flags, code=code)


def test_bugs_are_named_accepted_told_from_a_new_one_and_seen_to_go(tmp_path):
    first = night(tmp_path / "first", BUGS, code=1)
    assert [finding["case"] for finding in first["findings"]] == [f"findings/mine.stale-read.{n}.case" for n in NAMES]
    known, link = tmp_path / "known", "https://example.org/7"
    cases = [tmp_path / "first" / finding["case"] for finding in first["findings"]]
    cli("corpus", "add", cases[0], "--to", known, "--name", "states", "--link", link, "--note", "On the list.")
    cli("corpus", "add", cases[1], "--to", known)

    # Another command under the same name, in which one bug is fixed and one is new.
    flags = "--known", known, "--previous", tmp_path / "first", "--seed", 2, *LONGER
    second = night(tmp_path / "second", [BUGS[0], ANOTHER], *flags, code=1)
    new, accepted = second["findings"]
    assert (new["new"], new["since"], "state" in new["program"]) == (True, None, False)
    assert "kill's block begins with loop_begin" in new["when"][0]
    assert (accepted["new"], accepted["bug"], accepted["since"]) == (False, "states", first["date"])
    bugs = {bug["name"]: (bug["seen"], bug["seems_fixed"]) for bug in second["bugs"]}
    assert bugs == {"states": (True, False), NAMES[1]: (False, True)}
    assert [each["bug"] for each in second["gone"]] == [NAMES[1]]
    page = (tmp_path / "second/report.html").read_text()
    assert all(words in page for words in (f'href="{link}"', "On the list.", "seems fixed", "still there since"))


def test_a_fix_names_its_bug_and_a_baseline_excuses_the_rest(tmp_path):
    flags = f"--fixed-by=states={subject([BUGS[1], ANOTHER])}", "--baseline", subject(BUGS)
    findings = night(tmp_path / "out", [*BUGS, ANOTHER], *flags, code=1)["findings"]
    assert sorted((finding["excuse"], finding["new"]) for finding in findings) == [
        ("", True), ("baseline", False), ("fix", False),
    ]  # fmt: skip
    by_excuse = {finding["excuse"]: finding for finding in findings}
    assert (by_excuse["fix"]["bug"], by_excuse["baseline"]["bug"]) == ("states", NAMES[1])
    assert "loop-begin" in by_excuse[""]["bug"]
    assert "kill's block begins with loop_begin" in by_excuse[""]["when"][0]


@pytest.mark.parametrize("flag", ["--baseline=exec:false", "--fixed-by=all=exec:false"])
def test_a_dead_build_excuses_nothing(here, flag):
    flags = "--scheduler", "mine:picky", "--cases", 4
    assert all(finding["new"] for finding in fuzz(here / "out", *flags, flag, cwd=here, code=1)["findings"])


def test_a_baseline_gates_on_quality(here):
    flags = "--scheduler", "mine:early", "--baseline", "mine:right"
    (finding,) = fuzz(here / "worse", *flags, "--cases", 6, cwd=here, code=1)["findings"]
    assert (finding["kind"], finding["statements"]) == ("placed-worse", 2)
    assert "placed-worse (NEW)" in cli("compare", f"worse/{finding['case']}", *flags, cwd=here, code=1).stdout
    assert "skipped" not in cli("replay", "worse/findings", *flags, cwd=here).stdout
    fuzz(here / "better", "--scheduler", "mine:right", "--baseline", "mine:early", "--cases", 6, cwd=here)


def test_each_crash_is_a_finding_that_stands_alone(here, tmp_path_factory):
    flags = "--scheduler", "mine:picky", "--cases", 30, "--timeout", "7s"
    findings = fuzz(here / "one", *flags, cwd=here, code=1)["findings"]
    assert sorted(finding["when"][0][1].split()[1] for finding in findings) == ["_without_loops", "picky"]
    files = {Path(name).suffixes[-1]: here / "one" / name for name in findings[0]["files"]}
    log = files[".log"].read_text()
    assert log.startswith("looking at")
    assert 'raise KeyError("no")' in log
    assert json.loads(files[".json"].read_text())["format"] == "graph"

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    command = next(line for line in (here / "one/summary.md").read_text().splitlines() if line.startswith("schedfuzz"))
    assert "--timeout 7s" in command
    assert "  | looking at" in cli(*shlex.split(command)[1:], cwd=elsewhere, code=1).stdout
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.call(["sh", files[".sh"]], cwd=elsewhere, env=environment) == 1

    # The lines move, and the two stay the same two.
    write(here / "mine.py", "\n\n" + (here / "mine.py").read_text())
    again = fuzz(here / "two", *flags, "--seed", 2, cwd=here, code=1)["findings"]
    assert [each["case"] for each in again] == [each["case"] for each in findings]
    cli("merge", "one", "two", "--out", "both", cwd=here, code=1)
    assert len(list(here.glob("both/findings/*.case"))) == len(list(here.glob("both/findings/*.log"))) == 2


def test_compare_writes_what_the_subject_got_and_answered(here):
    write(here / "a.case", "x = @a; @a = 1; return x;")
    flags = "compare", "a.case", "--scheduler", "mine:careless", "--write", "kept"
    cli(*flags, cwd=here, code=1)
    assert "stale-read" in cli("check", "kept/a.record.json", cwd=here, code=1).stdout
    write(here / "kept/a.graph.json", "my own")
    assert "is there already" in cli(*flags, cwd=here, code=2).stderr


def test_a_subject_says_what_it_supports(here):
    summary = fuzz(here / "out", "--scheduler", "mine:modest", "--cases", 30, cwd=here)
    assert {score["strategy"] for score in summary["scores"]} == {"latest"}
    assert summary["parts"][0]["features"] == ["volatile"]
    assert summary["reach"]["features"]["volatile"] > 0
    cli("replay", ROOT / "corpus/reported", "--scheduler", "mine:modest", "--jobs", 1, cwd=here)
    refused = cli("fuzz", "--scheduler", "mine:modest", "--strategy", "earliest", cwd=here, code=2)
    assert "does not support the strategy earliest" in refused.stderr


def test_a_subject_that_refuses_unknown_keys_sees_none(here):
    strict = "import json, sys, schedfuzz as s\nfor line in sys.stdin:\n    request = json.loads(line)\n"
    strict += "    assert set(request) == {'graph', 'strategy'}\n"
    strict += "    answer = s.schedule(s.graph_from_json(request['graph']), request['strategy'])\n"
    write(here / "strict.py", strict + "    print(json.dumps({'schedule': s.schedule_to_json(answer)}), flush=True)\n")
    summary = fuzz(here / "out", "--scheduler", f"exec:{sys.executable} strict.py", "--cases", 2, cwd=here)
    assert summary["targets"][0]["passed"] == 2


def test_the_report_is_named_from_where_the_user_stands(here):
    (here / "sub").mkdir()
    shown = cli("fuzz", "--cwd", "sub", "--out", "o", "--scheduler", "reference", "--cases", 1, cwd=here).stdout
    assert f"Report: {here / 'sub/o/report.html'}" in shown


def test_a_subject_may_choose_blocks_alone(here):
    summary = fuzz(here / "out", "--scheduler", "mine:blocks_only", "--cases", 60, cwd=here)
    assert all(score["placed_best"] == score["reads"] > 0 for score in summary["scores"])


def test_a_run_fits_one_screen_and_begins_with_its_verdict(tmp_path):
    shown = cli("fuzz", "--cases", 12, "--seed", 1, "--jobs", 1, "--scheduler", "killset", cwd=tmp_path).stdout
    lines = shown.splitlines()
    assert (lines[0], len(lines) <= 8, lines[-1].startswith("Report: ")) == ("Verdict: nothing new", True, True)
    assert sum(line.startswith("Known: ") for line in lines) == 1


def test_each_sort_of_broken_edge_is_one_finding_whatever_its_kind(tmp_path):
    findings = night(tmp_path / "out", ["anchor_not_an_input", "proxy_hides_its_value"], *LONGER, code=1)["findings"]
    bugs = sorted(finding["bug"] for finding in findings if finding["kind"] != "crash")
    assert bugs == ["node-runs-before-its-anchor", "node-runs-before-value-behind-proxy"]


def test_a_bug_that_breaks_plain_operands_does_not_absorb_a_forgotten_anchor(tmp_path):
    findings = night(tmp_path / "out", ["hoisted_too_far", "anchor_not_an_input"], *LONGER, code=1)["findings"]
    assert {"node-runs-before-its-operand", "node-runs-before-its-anchor"} <= {finding["bug"] for finding in findings}


def test_a_bug_that_hangs_on_an_address_is_one_finding(tmp_path):
    subject = "--scheduler", "benchmarks.mutants:parameters_never_alias", "--features", "all"
    (finding,) = fuzz(tmp_path / "out", *subject, "--cases", 60, code=1)["findings"]
    assert "operand 1 of kill's operand 1 is param" in finding["when"][0]


def test_a_rare_bug_is_not_taken_for_an_accepted_one_that_it_overlaps_by_chance(tmp_path):
    accepted = "any_beside_others_unseen", "third_phi_input_misplaced", "third_listed_kill_unseen"
    night(tmp_path / "first", accepted, "--seed", 801, code=1)
    cli("corpus", "add", tmp_path / "first/findings", "--to", tmp_path / "known")
    flags = "--known", tmp_path / "known", "--seed", 803, *LONGER
    findings = night(tmp_path / "second", [*accepted, "second_back_edge_unseen"], *flags, code=1)["findings"]
    assert any(finding["new"] and "back edge" in str(finding["when"]) for finding in findings)
