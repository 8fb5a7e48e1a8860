"""Runs that must not exit 0, and messages that must be true."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.campaign.test_faults import wait_until
from tests.campaign.test_runs import needs_atheris
from tests.support import SCHEDFUZZ, cli, fuzz, living_with, write


@needs_atheris
def test_a_crash_that_happens_once_is_a_finding_under_atheris(here):
    write(here / "out-cache/atheris/corpus/seed", "repeat (p0) { }")
    flags = "--engine", "atheris", "--cases", 4, "--scheduler", "mine:flaky"
    (finding,) = fuzz(here / "out", *flags, cwd=here, code=1)["findings"]
    assert (finding["subject"], finding["kind"]) == ("mine:flaky", "crash")


@needs_atheris
def test_a_subject_that_starts_slowly_is_still_judged_under_atheris(here):
    write(here / "start.sh", f"sleep 2.5\nexec {' '.join(SCHEDFUZZ)} serve --scheduler reference\n")
    flags = "--engine", "atheris", "--cases", 2, "--timeout", "1s", "--scheduler", "exec:sh start.sh"
    summary = fuzz(here / "out", *flags, cwd=here)
    assert (summary["cases"], summary["parts"][0]["incidents"]) == (2, [])
    assert summary["targets"][0]["passed"] == 2


def test_a_subject_that_never_answered_is_not_green_even_if_that_was_accepted(here):
    flags = "--cases", 3, "--scheduler", "exec:false"
    fuzz(here / "first", *flags, cwd=here, code=1)
    summary = fuzz(here / "second", *flags, "--known", "first/findings", cwd=here, code=3)
    assert not any(finding["new"] for finding in summary["findings"])
    assert "exec:false gave no answer that could be judged: it crashed or hung" in summary["doubts"]
    cli("merge", "second", cwd=here, code=3)


def test_a_phase_that_floats_nothing_is_not_green(here):
    doubts = fuzz(here / "out", "--cases", 5, "--phase", "mine:floats_nothing", cwd=here, code=3)["doubts"]
    assert doubts == ["mine:floats_nothing gave no answer that could be judged: it floated no read"]


@pytest.mark.parametrize(
    ("subject", "sign", "code"),
    [("reference", "replay.xml", 3), ("mine:stuck", "engines/random/findings/*.case", 1)],
    ids=["search", "reduction"],
)
def test_a_signal_ends_the_whole_night_and_a_merge_says_so(here, subject, sign, code):
    write(here / "known/a.case", "return 0;")
    time = "2h" if subject == "reference" else "2s"
    flags = ["--time", time, "--timeout", "1s", "--scheduler", subject, "--known", "known", "--jobs", "1", "--out", "n"]
    with subprocess.Popen([*SCHEDFUZZ, "nightly", *flags], stdout=subprocess.PIPE) as night:
        wait_until(lambda: any((here / "n").glob(sign)))
        night.terminate()
        night.communicate(timeout=120)
    summary = json.loads((here / "n/summary.json").read_text())
    assert (night.returncode, [part["ended"] for part in summary["parts"]]) == (code, ["interrupted"])
    assert "cut short by a signal" in cli("merge", "n", cwd=here, code=code).stdout


def test_shards_of_different_seeds_make_no_whole(here):
    for seed in (1, 2):
        fuzz(here / f"s{seed}", "--cases", 4, "--seed", seed, "--shard", f"{seed}/2", "--scheduler", "reference")
    assert "1 of the 2 shards of the random run with seed 2" in cli("merge", "s1", "s2", cwd=here, code=3).stdout


def test_no_variable_of_pytests_has_a_say_in_a_replay(here):
    write(
        here / "c/a.case", "// schedfuzz-case: 1\n// expect: scheduler=unaware outcome=clean\ny = @b; @b = 5; return y;"
    )
    (here / "below").mkdir()
    environment = {**os.environ, "PYTEST_ADDOPTS": "-k 'not unaware'"}
    assert "1 failed" in cli("replay", "../c", cwd=here / "below", env=environment, code=1).stdout


def test_a_replay_on_which_the_subject_never_ran_is_not_green(here):
    write(here / "a.case", "x = new object; return x.f;")
    assert (
        "Nothing was replayed on mine:right"
        in cli("replay", "a.case", "--scheduler", "mine:right", cwd=here, code=3).stderr
    )


def test_a_replay_on_a_dead_subject_is_not_green_even_if_its_cases_expect_a_crash(here):
    write(here / "a.case", "// schedfuzz-case: 1\n// expect: scheduler=exec:false outcome=crash\ncall();")
    assert "exec:false does not run" in cli("replay", "a.case", "--scheduler", "exec:false", cwd=here, code=3).stderr


@pytest.mark.parametrize(("first", "code"), [("clean", 3), ("crash", 1)])
def test_a_signal_ends_a_replay_and_is_no_mismatch_but_hides_none(here, first, code):
    write(here / "a.case", f"// schedfuzz-case: 1\n// expect: scheduler=reference outcome={first}\nreturn @a;")
    command = [*SCHEDFUZZ, "replay", "a.case", "--scheduler", "mine:stuck", "--timeout", "1m"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as replay:
        wait_until((here / "stuck").exists)
        replay.terminate()
        shown = replay.communicate(timeout=120)[0]
    assert (replay.returncode, "SystemExit" in shown) == (code, False)


def test_a_comparison_that_left_out_a_named_subject_is_not_green(here):
    write(here / "a.case", "x = new object; return x.f;")
    flags = "--scheduler", "mine:right", "--scheduler", "reference"
    assert "Unsupported by mine:right" in cli("compare", "a.case", *flags, cwd=here, code=3).stdout
    assert "Unsupported by" in cli("compare", "a.case", cwd=here).stdout


def test_a_banner_is_named_and_not_taken_for_an_answer(here):
    write(here / "start.sh", f"echo my scheduler 1.0\nexec {' '.join(SCHEDFUZZ)} serve --scheduler reference\n")
    (finding,) = fuzz(here / "out", "--cases", 2, "--scheduler", "exec:sh start.sh", cwd=here, code=1)["findings"]
    assert (finding["kind"], "my scheduler 1.0" in finding["examples"][0]["explanation"]) == ("crash", True)


def test_a_subject_cannot_speak_in_our_voice(here):
    write(here / "a.case", "return 0;")
    for command in (["fuzz", "--cases", 1, "--verbose"], ["compare", "a.case"]):
        shown = cli(*command, "--scheduler", "mine:loud", cwd=here, code=1).stdout
        assert "::error::raised" in shown
        assert not [line for line in shown.splitlines() if line.strip().startswith(("::", "Verdict: nothing"))]


def test_a_night_refuses_its_cache_at_the_start(here):
    assert "Not a directory" in cli("nightly", "--cache", "mine.py", "--out", "n", cwd=here, code=2).stderr
    assert not (here / "n").exists()


@needs_atheris
@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such names")
def test_a_cache_may_have_any_name(here):
    flags = "--engine", "atheris", "--cases", 3, "--scheduler", "reference", "--cache", os.fsdecode(b"caf\xe9")
    assert fuzz(here / "out", *flags, cwd=here)["parts"][0]["corpus_saved"] > 0


def test_a_subjects_helper_holds_nothing_up_and_does_not_live_on(here, monkeypatch):
    monkeypatch.setenv("MARK", str(here))
    fuzz(here / "out", "--cases", 2, "--scheduler", "mine:with_a_helper", cwd=here)
    wait_until(lambda: not living_with(f"MARK={here}"))


def test_a_hung_subject_dies_with_a_run_whose_whole_group_is_killed(here):
    command = [*SCHEDFUZZ, "fuzz", "--timeout", "10m", "--jobs", "1", "--scheduler", "mine:stuck"]
    with subprocess.Popen(command, start_new_session=True, env={**os.environ, "MARK": str(here)}) as run:
        wait_until((here / "stuck").exists)
        assert living_with(f"MARK={here}")
        os.killpg(run.pid, signal.SIGKILL)
    wait_until(lambda: not living_with(f"MARK={here}"))


def test_a_short_run_does_not_go_on_reducing_a_timeout(here):
    flags = "--time", 0, "--timeout", "500ms", "--scheduler", "mine:stuck"
    (finding,) = fuzz(here / "out", *flags, cwd=here, code=1)["findings"]
    assert (finding["kind"], finding["examples"][0]["reduced"]) == ("timeout", False)
    # A mark for each timeout that was waited for. The divergence from `reference` must not cost more of them.
    assert len((here / "stuck").read_text()) == 1


def test_a_night_without_atheris_runs_the_other_engines_and_says_so(here):
    write(here / "known/a.case", "return 0;")
    without = "import sys; sys.modules['atheris'] = None; from schedfuzz._cli import main; main()"
    flags = ["--time", "0", "--seed", "1", "--scheduler", "reference", "--known", "known", "--jobs", "1", "--out", "n"]
    done = subprocess.run([sys.executable, "-c", without, "nightly", *flags], capture_output=True, text=True)
    assert (done.returncode, "The atheris engine is left out" in done.stderr) == (0, True), done.stdout + done.stderr
    parts = json.loads((here / "n/summary.json").read_text())["parts"]
    assert sorted(part["engine"] for part in parts if part["cases"]) == ["exhaustive", "hypothesis", "random"]


def test_hypothesis_keeps_each_subjects_failures_and_saves_no_other(here):
    def saved():
        return {path for path in (here / "kept/hypothesis/cases").rglob("*") if path.is_file()}

    flags = "--engine", "hypothesis", "--cache", "kept"
    fuzz(here / "clean", *flags, "--time", 0, "--scheduler", "reference", cwd=here)
    assert not saved()
    fuzz(here / "first", *flags, "--cases", 20, "--scheduler", "mine:picky", cwd=here, code=1)
    before = saved()
    fuzz(here / "second", *flags, "--cases", 5, "--scheduler", "mine:right", cwd=here)
    assert saved() == before != set()
