"""Whole runs: what they find, and that jobs, shards and engines agree."""

import json
import shlex
from importlib.util import find_spec

import pytest

from harness.campaign.finalizing import finalize
from harness.campaign.history import History
from harness.campaign.nightly import left_out
from harness.campaign.tally import Tally
from harness.engines import atheris as atheris_engine
from harness.subjects.defects import STORIES
from tests.support import ANY_KILL_MISSED, cli, fuzz, mock, plan_of, write

OLD_AND_NEW = "--scheduler", "killmap", "--scheduler", "killset", "--phase", "nodewise", "--phase", "blockwise"
needs_atheris = pytest.mark.skipif(not find_spec("atheris"), reason="atheris has no wheel for this platform")


def results(summary):
    findings = [{**finding, "first_seen_seconds": None} for finding in summary["findings"]]
    return summary["cases"], findings, summary["divergences"], summary["scores"], summary["reach"], summary["mixtures"]


def case_files(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.glob("*/*.case")}


def test_a_default_run_finds_every_defect_and_nothing_new(tmp_path):
    out = tmp_path / "out"
    shown = cli("fuzz", "--cases", 600, "--seed", 1, "--out", out, "--verbose").stdout
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["format"], summary["version"], summary["cases"]) == ("summary", 1, 600)
    findings = summary["findings"]
    assert not any(finding["new"] for finding in findings)
    counted = [*findings, *summary["mixtures"]]
    assert {(each["subject"], defect) for each in counted for defect in each["defects"]} == {
        (subject, defect) for defect, story in STORIES.items() if story.breaks_correctness for subject in story.subjects
    }
    assert max(finding["statements"] for finding in findings) <= 8
    stale = [finding for finding in findings if finding["kind"] == "stale-read"]
    assert sum(finding["witness"]["inputs"] is not None for finding in stale) >= 0.95 * len(stale)

    pairs = {tuple(group["subjects"]) for group in summary["divergences"]}
    assert {("killmap", "killset"), ("blockwise", "nodewise"), ("blockwise/killmap", "nodewise/killset")} <= pairs
    causes = {defect for group in summary["divergences"] for defect in group["defects"]}
    assert causes >= {"pinned-by-last-access", "loop-exit-refused", "needless-loop-state"}
    scores = {score["subject"]: score for score in summary["scores"] if score["strategy"] == "latest"}
    assert scores["reference"]["placed_best"] == scores["reference"]["reads"] > scores["killset"]["placed_best"] > 0
    assert "killset+all" in scores

    assert all((out / name).stat().st_size for name in ("report.html", "junit.xml", "summary.md"))
    assert "Verdict: nothing new" in shown
    cli("replay", out)
    command = next(line for line in shown.splitlines() if "any-kill-missed.case" in line)
    assert "known: any-kill-missed" in cli(*shlex.split(command)[1:]).stdout


def test_jobs_and_shards_change_no_result(tmp_path):
    whole = fuzz(tmp_path / "whole", "--cases", 121, *OLD_AND_NEW)
    assert results(fuzz(tmp_path / "two", "--cases", 121, "--jobs", 2, *OLD_AND_NEW)) == results(whole)
    for shard in (1, 2):
        fuzz(tmp_path / f"shard{shard}", "--cases", 121, "--shard", f"{shard}/2", *OLD_AND_NEW)
    cli("merge", tmp_path / "shard1", tmp_path / "shard2", "--out", tmp_path / "merged")
    assert results(json.loads((tmp_path / "merged/summary.json").read_text())) == results(whole)
    assert case_files(tmp_path / "merged") == case_files(tmp_path / "whole") != {}
    assert "given twice" in cli("merge", tmp_path / "shard1", tmp_path / "merged", cwd=tmp_path, code=2).stderr


def test_a_merge_that_lacks_a_shard_is_not_trusted(tmp_path):
    for shard in (0, 1):
        fuzz(tmp_path / f"s{shard}", "--cases", 9, "--shard", f"{shard}/3", "--scheduler", "reference")
    assert "only 2 of the 3 shards" in cli("merge", "s0", "s1", cwd=tmp_path, code=3).stdout


@pytest.mark.parametrize("damage", [{"examples": []}, {"class": "odd"}, {"count": None}])
def test_a_damaged_summary_is_refused(tmp_path, damage):
    summary = fuzz(tmp_path / "run", "--cases", 20, "--scheduler", "killset")
    summary["divergences"][0] |= damage
    write(tmp_path / "bad.json", json.dumps(summary))
    assert "bad.json: " in cli("merge", "bad.json", "--out", "merged", cwd=tmp_path, code=2).stderr
    assert not (tmp_path / "merged").exists()


def test_time_ends_an_enumeration_of_any_length(tmp_path):
    summary = fuzz(tmp_path / "out", "--engine", "exhaustive", "--cases", 10**12, "--time", 0, "--scheduler", "killset")
    assert summary["parts"][0]["ended"] == "time"


def test_divergences_fail_a_run_only_on_request(tmp_path):
    flags = "--cases", 60, "--scheduler", "killset+all"
    assert fuzz(tmp_path / "lenient", *flags)["divergences"]
    assert not fuzz(tmp_path / "strict", *flags, "--fail-on", "divergence", code=1)["findings"]


def test_a_run_that_checked_nothing_is_not_trusted(tmp_path):
    assert fuzz(tmp_path / "out", "--cases", 0, code=3)["doubts"] == ["nothing was checked"]


def test_a_control_that_never_fails_is_not_trusted(tmp_path):
    tally = Tally()
    tally.cases = tally.reach.control_cases = 1000
    assert finalize(tally, [], tmp_path, History([], ""), False).exit_code == 3


@pytest.mark.parametrize("engine", ["hypothesis", "exhaustive", pytest.param("atheris", marks=needs_atheris)])
def test_each_engine_finds_a_stale_read_in_killset(tmp_path, engine):
    summary = fuzz(tmp_path / "out", "--engine", engine, "--cases", 150, "--scheduler", "killset")
    assert summary["cases"] == 150
    assert "stale-read" in [finding["kind"] for finding in summary["findings"]]


def test_exhaustive_claims_what_it_covered_even_in_shards(tmp_path):
    flags = "--engine", "exhaustive", "--max-statements", 3, "--scheduler", "killset", "--scheduler", "killset+all"
    for shard in (1, 2):
        summary = fuzz(tmp_path / f"s{shard}", *flags, "--shard", f"{shard}/2")
        assert summary["claims"] == ["no size was enumerated in full, so there is no claim"]
    shown = cli("merge", "s1", "s2", cwd=tmp_path).stdout
    assert "no violation in all 201 programs of up to 3 statements: killset+all." in shown
    assert "violations among all 201 programs of up to 3 statements: killset." in shown


def test_a_claim_states_its_scope_and_yields_to_a_finding(tmp_path):
    flags = "--engine", "exhaustive", "--max-constructs", 1, "--scheduler", "killset", "--strategy", "earliest"
    extent = "all 72 programs with every placement of read, kill and use in the 7 skeletons of up to 1 construct"
    claims = fuzz(tmp_path / "narrow", *flags)["claims"]
    assert claims == [f"no violation in {extent}, with strategy earliest only: killset"]
    fuzz(tmp_path / "wide", "--cases", 6, "--scheduler", "killset")
    cli("merge", "narrow", "wide", "--out", "merged", cwd=tmp_path)
    (claim,) = json.loads((tmp_path / "merged/summary.json").read_text())["claims"]
    assert claim == f"violations, though none in {extent}, with strategy earliest only: killset"


ANSWERS_ONCE = """
import schedfuzz
taken = []
def digests(program, inputs):
    if len(program.body) > 1 and not taken:
        taken.append(program)
    if len(program.body) > 1 and program not in taken:
        raise NotImplementedError
    return [schedfuzz.digest(program, row) for row in inputs]
"""


def test_a_claim_leaves_out_the_programs_that_got_no_verdict(tmp_path):
    flags = "--engine", "exhaustive", "--max-constructs", 0, "--target"
    claims = fuzz(tmp_path / "dead", *flags, "run:false", code=3)["claims"]
    assert claims == ["no program got a verdict, so there is no claim"]
    write(tmp_path / "first.py", ANSWERS_ONCE)
    (claim,) = fuzz(tmp_path / "some", *flags, "run:first:digests", "--jobs", 1, cwd=tmp_path, code=3)["claims"]
    assert claim.endswith(", but for 2 that got no verdict: run")


def test_hypothesis_varies_under_ci_and_keeps_new_failures(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    flags = "--engine", "hypothesis", "--cases", 40, "--scheduler", "reference"
    assert fuzz(tmp_path / "a", *flags)["reach"] != fuzz(tmp_path / "b", *flags, "--seed", 2)["reach"]
    flags = "--engine", "hypothesis", "--scheduler", "tests.mock_subject:raising", "--cache", tmp_path / "kept"
    assert fuzz(tmp_path / "c", *flags, "--cases", 60, code=1)["cases"] == 60
    assert fuzz(tmp_path / "d", *flags, "--cases", 1, "--seed", 5, code=1)["findings"][0]["kind"] == "crash"


@needs_atheris
def test_contexts_grow_the_corpus_of_a_subject_that_cannot_be_instrumented(tmp_path):
    stored = write(tmp_path / "kept/atheris/corpus/old", f"// schedfuzz-case: 1\n\n{ANY_KILL_MISSED}")
    flags = "--engine", "atheris", "--cache", tmp_path / "kept", "--scheduler", mock("log", tmp_path / "log")
    first, second = (fuzz(tmp_path / f"n{cases}", *flags, "--cases", cases)["parts"][0] for cases in (20, 40))
    assert first["corpus_loaded"] == 1
    assert 10 < first["corpus_saved"] == second["corpus_loaded"] < second["corpus_saved"]
    assert stored.read_text().endswith(ANY_KILL_MISSED)


@needs_atheris
def test_atheris_outlives_a_subject_that_exits(tmp_path):
    write(tmp_path / "out-cache/atheris/corpus/seed", ANY_KILL_MISSED)
    flags = "--engine", "atheris", "--cases", 3, "--scheduler", "tests.mock_subject:exiting"
    (finding,) = fuzz(tmp_path / "out", *flags, code=1)["findings"]
    assert "exited with code 7" in finding["examples"][0]["explanation"]


def test_a_missing_atheris_is_explained(monkeypatch):
    monkeypatch.setattr(atheris_engine, "find_spec", lambda name: None)
    assert "not installed" in left_out(plan_of("reference"))["atheris"]
