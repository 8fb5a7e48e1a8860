"""Signals, dead and hung workers, and disks that refuse."""

import json
import os
import resource
import signal
import subprocess
import time
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from itertools import islice
from threading import Event

import pytest

from harness.campaign.batches import Course, run_batches
from harness.campaign.health import problems_of
from harness.campaign.summary import Part
from harness.campaign.tally import Tally
from tests.support import SCHEDFUZZ, cli, fuzz, mock, plan_of, write


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never happened")


@contextmanager
def running(out, *flags):
    """A run that has saved its first finding."""
    command = [*SCHEDFUZZ, "fuzz", "--jobs", "1", "--seed", "1", "--scheduler", "killset", "--out", out, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            wait_until(lambda: any(out.glob("findings/*.case")))
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def living_in_group(group):
    states = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True).splitlines()
    return [line for line in states if line.split()[0] == str(group) and "Z" not in line]


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM)]
)
def test_a_signal_ends_the_run_with_a_summary(tmp_path, send, number):
    with running(tmp_path, "--time", "1h") as process:
        send(process.pid, number)
        assert "was cut short by a signal" in process.communicate(timeout=120)[0]
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (process.returncode, summary["parts"][0]["ended"]) == (3, "interrupted")
    assert all((tmp_path / finding["case"]).exists() for finding in summary["findings"])


def test_after_sigkill_the_findings_replay_and_no_worker_lives_on(tmp_path):
    with running(tmp_path, "--time", "1h") as process:
        process.kill()
        wait_until(lambda: not living_in_group(process.pid))
    assert not (tmp_path / "summary.json").exists()
    assert "passed" in cli("replay", tmp_path / "findings").stdout


def test_a_dead_worker_is_replaced_and_no_case_is_lost(tmp_path):
    summary = fuzz(tmp_path / "out", "--cases", 40, "--scheduler", mock("kill-worker-once", tmp_path / "done"))
    assert summary["cases"] == 40
    (incident,) = summary["parts"][0]["incidents"]
    assert "a worker died" in incident


def test_a_case_that_always_kills_its_worker_is_recorded(tmp_path):
    summary = fuzz(tmp_path / "out", "--cases", 3, "--scheduler", mock("kill-worker", tmp_path / "done"), code=1)
    (finding,) = summary["findings"]
    assert (summary["cases"], finding["subject"], finding["kind"]) == (3, "harness", "crash")
    assert "call" in (tmp_path / "out" / finding["case"]).read_text()


def test_a_hung_worker_is_replaced(tmp_path):
    """With the patience that we ship, so this waits, but does not compute, for most of a minute."""
    subject = mock("stop-worker-once", tmp_path / "done")
    summary = fuzz(tmp_path / "out", "--cases", 4, "--scheduler", subject)
    assert summary["cases"] == 4
    assert "a worker hung" in summary["parts"][0]["incidents"][0]


class DyingPool:
    workers = 1

    def submit(self, timeout, function, *arguments):
        future = Future()
        future.set_exception(BrokenPipeError())
        return future

    def is_alive(self):
        return True


def test_workers_that_are_lost_for_good_make_the_run_untrusted():
    course = Course()
    assert len(list(islice(run_batches(plan_of("reference"), DyingPool(), Event(), course), 1000))) < 1000
    assert course.ended == "workers-lost"
    part = Part(engine="random", seed=0, shard=1, shards=1, subjects=[], cases=1, seconds=1, ended=course.ended)
    assert problems_of(Tally(cases=1), [part]) == ["the random engine lost its workers for good"]


def test_a_pool_whose_worker_dies_before_its_first_task_is_rebuilt(tmp_path):
    command = [*SCHEDFUZZ, "fuzz", "--cases", "20", "--jobs", "1", "--scheduler", "reference", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        find = ["pgrep", "-P", str(process.pid), "-f", "spawn_main"]
        wait_until(lambda: subprocess.call(find, stdout=subprocess.DEVNULL) == 0)
        os.kill(int(subprocess.check_output(find)), signal.SIGKILL)
        assert "20 cases" in process.communicate(timeout=120)[0]
    assert process.returncode == 0


def test_a_run_never_overwrites_anothers_findings(tmp_path):
    fuzz(tmp_path / "out", "--cases", 20, "--scheduler", "unaware")
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    assert "of another run" in cli("fuzz", "--cases", 20, "--out", tmp_path / "out", code=2).stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before
    for _ in range(2):
        cli("fuzz", "--cases", 1, "--scheduler", "reference", cwd=tmp_path)
    assert len(list(tmp_path.glob("schedfuzz-out/*/summary.json"))) == 2


def test_an_unwritable_folder_is_named(tmp_path):
    blocked = write(tmp_path / "file", "") / "out"
    assert f"{blocked}: Not a directory" in cli("fuzz", "--cases", 1, "--out", blocked, code=2).stderr


def test_a_full_disk_is_named_and_leaves_only_whole_files(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    flags = "--cases", 50, "--seed", 1, "--scheduler", "killset", "--out", tmp_path
    done = cli("fuzz", *flags, code=2, preexec_fn=small_disk, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"})
    assert f"{tmp_path / 'summary.json'}: File too large" in done.stderr
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".case"}
    cli("replay", tmp_path)
