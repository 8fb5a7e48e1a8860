"""What releases wrote, in `tests/released`, still opens whole, and what we write still has its keys."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness.campaign import worker
from harness.campaign.known import Examiner
from harness.campaign.plan import Plan
from harness.engines.engine import Tried
from harness.language.syntax.parser import parse
from harness.replay.accepted import accepted_bugs
from harness.targets.sessions import Sessions
from harness.targets.table import targets_of
from harness.targets.target import Failure, Job, Options
from tests.campaign.test_runs import needs_atheris
from tests.support import ROOT, cli, fuzz

RELEASED = ROOT / "tests/released"
OUTSIDE = "--scheduler", "mine:careless", "--scheduler", "mine:fussy"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "old")


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def without_checksum(case):
    return re.sub(r"// checksum: .*\n", "", case.read_text())


def assert_within(old, new, path=""):
    """Every key and value of `old` is in `new`."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{path}/{key}"
            assert_within(value, new[key], f"{path}/{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), path
        for position, (one, other) in enumerate(zip(old, new, strict=True)):
            assert_within(one, other, f"{path}/{position}")
    else:
        assert old == new, path


@pytest.mark.parametrize(("run", "code"), [("killset", 0), ("outside", 1)])
def test_a_merge_of_one_summary_keeps_all_of_it_and_draws_it(old, run, code):
    cli("merge", run, "--out", "merged", cwd=old, code=code)
    assert_within(summary_in(old / run), summary_in(old / "merged"))
    for case in (old / run).glob("findings/*.case"):
        assert without_checksum(old / "merged/findings" / case.name) == case.read_text()
    assert "data:image/svg+xml" in (old / "merged/report.html").read_text()


def test_a_summary_of_graal_fuzz_merges_with_a_new_run(old):
    fuzz(old / "new", "--cases", 3, "--scheduler", "reference")
    cli("merge", "graal", "new", "--out", "merged", cwd=old, code=1)
    (before,), merged = summary_in(old / "graal")["findings"], summary_in(old / "merged")
    (finding,) = merged["findings"]
    assert (merged["cases"], finding["count"], finding["program"]) == (103, before["count"], before["program"])
    assert (old / "merged" / finding["files"][0]).read_text() == (old / "graal" / before["reproducer"]).read_text()
    assert [(each["name"], each["failed"]) for each in merged["targets"]] == [
        ("graal", before["count"]),
        ("pipeline", 0),
    ]


def test_its_cases_replay_and_still_accept_their_bugs(old):
    assert "skipped" not in cli("replay", "killset", "graal", "--jobs", 1, cwd=old).stdout
    for subject, kind in (("mine:careless", "stale-read"), ("mine:fussy", "crash")):
        cli("replay", *old.glob(f"outside/findings/*.{kind}.*"), "--scheduler", subject, cwd=old)
    flags = *OUTSIDE, "--cases", 30, "--known", "outside", "--previous", "outside"
    summary = fuzz(old / "new", *flags, cwd=old)
    assert ([bug["seen"] for bug in summary["bugs"]], summary["gone"]) == ([True, True], [])


@pytest.mark.parametrize("run", ["scheduler", "run", "hotspot"])
@pytest.mark.parametrize("release", ["1.1.0", "1.2.0"])
def test_a_summary_of_a_release_opens_whole(old, release, run):
    cli("merge", run, "--out", "merged", cwd=old / release, code=1)
    before, merged = (summary_in(old / release / name) for name in (run, "merged"))
    assert_within(before | {"schedfuzz_version": merged["schedfuzz_version"]}, merged)
    for case in old.glob(f"{release}/{run}/findings/*.case"):
        assert without_checksum(old / release / "merged/findings" / case.name) == without_checksum(case)


@pytest.mark.parametrize(
    ("known", "subject", "bugs"),
    [
        ("1.1.0/known", "--scheduler=mine=blind:to_states", 1),
        ("1.1.0/known", "--target=run:compiler:digests", 2),
        ("1.2.0/scheduler/findings", "--scheduler=mine=blind:to_states", 1),
        ("1.2.0/run/findings", "--target=run:compiler:digests", 2),
    ],
)
def test_the_corpus_of_a_release_still_accepts_its_bugs(old, known, subject, bugs):
    """Both releases ran the subjects in the folder of 1.1.0."""
    summary = fuzz(old / "new", subject, "--cases", 80, "--known", old / known, cwd=old / "1.1.0")
    assert [bug["seen"] for bug in summary["bugs"]] == [True] * bugs


@pytest.mark.parametrize(
    "options", [Options(schedulers=["mine=dying:schedule"]), Options(targets=["run:dying:digests"])]
)
def test_a_death_by_a_signal_that_1_1_0_accepted_stays_accepted(options, monkeypatch):
    monkeypatch.chdir(RELEASED / "1.1.0")
    plan = Plan(targets=targets_of(options), accepted=tuple(accepted_bugs([Path("signals")])))
    plan = worker.prepare(plan, float("inf"))
    worker.stop_subjects()
    program = parse("switch (p1) { case 0 { call(); } default { } }")
    with Sessions(plan.targets) as sessions:
        tried = Examiner(plan, sessions, {}).applied(Tried(0, program, next(sessions.run([Job(program, number=0)]))))
    (seen,) = [each for each in tried.results[0].observations if isinstance(each.what, Failure)]
    assert (seen.signature.error, seen.what.known_by) == ("SIGSEGV", "corpus")


@needs_atheris
def test_its_atheris_corpus_is_loaded(old):
    entries = len(list(old.glob("cache/atheris/corpus/*")))
    flags = "--engine", "atheris", "--cases", 1, "--scheduler", "reference", "--cache", "cache"
    assert fuzz(old / "new", *flags, cwd=old)["parts"][0]["corpus_loaded"] == entries > 0
