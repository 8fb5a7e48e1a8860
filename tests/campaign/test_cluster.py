"""A Dask cluster of the test's own, on the loopback interface, that loses its parts."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from tests.campaign.test_faults import running, wait_until
from tests.campaign.test_runs import results
from tests.support import cli, fuzz, write

pytest.importorskip("distributed")


@contextmanager
def cluster(folder, workers, environment=None):
    """Its address, its scheduler and its workers."""
    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]

    def start(what, *flags, env=None):
        command = [sys.executable, "-m", f"distributed.cli.dask_{what}", *common, *flags]
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, env=env))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        scheduler = start("scheduler", "--port", "0", env=environment)
        started = [
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", folder) for _ in range(workers)
        ]
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield json.loads(file.read_text())["address"], scheduler, started


def test_workers_that_die_or_fall_silent_cost_no_case(tmp_path):
    out = tmp_path / "out"
    with cluster(tmp_path, 3) as (address, _, workers), running(out, "--cases", "200", "--cluster", address) as run:
        workers[0].kill()
        workers[1].send_signal(signal.SIGSTOP)
        run.communicate(timeout=200)
    local = fuzz(tmp_path / "local", "--cases", 200, "--scheduler", "killset")
    assert (run.returncode, results(json.loads((out / "summary.json").read_text()))) == (0, results(local))


def test_a_run_that_loses_its_scheduler_writes_everything_and_is_not_green(tmp_path):
    out = tmp_path / "out"
    with cluster(tmp_path, 1) as (address, scheduler, _), running(out, "--time", "1h", "--cluster", address) as run:
        scheduler.kill()
        assert "lost its workers for good" in run.communicate(timeout=200)[0]
    assert run.returncode == 3
    assert all((out / name).exists() for name in ("summary.json", "summary.md", "junit.xml", "report.html"))


def test_a_scheduler_without_schedfuzz_is_refused_at_the_start(tmp_path):
    for package in ("harness", "schedfuzz"):
        write(tmp_path / "without" / package / "__init__.py", "raise ImportError")
    with cluster(tmp_path, 0, {**os.environ, "PYTHONPATH": str(tmp_path / "without")}) as (address, _, _):
        assert "need schedfuzz" in cli("fuzz", "--cluster", address, "--out", tmp_path / "out", code=2).stderr
    assert not (tmp_path / "out").exists()
