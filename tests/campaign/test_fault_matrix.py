"""Every engine and target, with every mishap. A seeded sample runs, or all of it with SCHEDFUZZ_ALL_FAULTS=1."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import pytest

from harness.engines.table import ENGINES
from harness.targets.table import KINDS
from tests import vms
from tests.campaign.test_faults import wait_until
from tests.shim import FIRST_AFFECTED
from tests.support import ROOT, SCHEDFUZZ, living_with, write

CASES = 8
# The subject's fault, what is done to the run, and the exit codes that are right. Green must be earned besides.
MISHAPS = {
    "dead": ("dead", None, {1, 2, 3}),
    "starts-slowly": ("starts-slowly", None, {0}),
    "crashes-once": ("crashes-once", None, {1}),
    "hangs": ("hangs", None, {1}),
    # A VM's answers are marked, so what else it prints is only output.
    "prints-rubbish": ("prints-rubbish", None, {0, 1}),
    "killed-worker": ("none", "kill a worker", {0}),
    "signal-in-search": ("none", "signal the search", {3}),
    "signal-in-reduction": ("broken", "signal the reduction", {1}),
    "full-disk": ("broken", "fill the disk", {1}),
}


def cells():
    every = list(product(ENGINES, KINDS, MISHAPS))
    if os.environ.get("SCHEDFUZZ_ALL_FAULTS") == "1":
        return every
    # Each mishap once, and each engine and target at least once.
    draw = random.Random(1)
    engines, kinds = (draw.sample(list(table), len(table)) * len(MISHAPS) for table in (ENGINES, KINDS))
    return list(zip(engines, kinds, MISHAPS, strict=False))


def target_flags(kind, shim, folder):
    def wrapper(path, real):
        # Our own javac is no subject.
        script = f'#!/bin/sh\ncase "$*" in *Javac*) exec {real} "$@";; esac\nexec {shlex.join([*shim, real])} "$@"\n'
        write(path, script).chmod(0o755)

    if kind == "pipeline":
        return ["--scheduler", "exec:" + shlex.join([*shim, *SCHEDFUZZ, "serve", "--scheduler", "reference"])]
    if kind == "run":
        return ["--target", "run:" + shlex.join([*shim, sys.executable, str(ROOT / "tests/targets/evaluating.py")])]
    if kind == "v8":
        wrapper(folder / "node", vms.node())
        return ["--target", f"v8:{folder / 'node'}"]
    wrapper(folder / "jdk/bin/java", str(vms.jdk_home({"graal": 11, "hotspot": 25}[kind]) / "bin/java"))
    return ["--target", f"{kind}:{folder / 'jdk'}"]


def interfere(action, run, folder):
    out, requests = folder / "out", folder / "requests"

    def searching():
        return (out / "findings").exists() and requests.exists() and requests.stat().st_size > FIRST_AFFECTED

    wait_until(lambda: any(out.glob("findings/*.case")) if action == "signal the reduction" else searching())
    if action == "kill a worker":
        for pid in living_with(f"MARK={folder}"):
            if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)
    elif action == "fill the disk":
        (out / "summary.json").symlink_to("/dev/full")
    else:
        run.terminate()


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")
@pytest.mark.parametrize(("engine", "kind", "mishap"), cells())
def test_no_green_is_unearned_no_finding_lost_and_no_process_left(tmp_path, engine, kind, mishap):
    if engine == "atheris" and not find_spec("atheris"):
        pytest.skip("atheris has no wheel for this platform")
    (fault, action, codes), out = MISHAPS[mishap], tmp_path / "out"
    flags = target_flags(kind, [sys.executable, str(ROOT / "tests/shim.py"), fault, str(tmp_path)], tmp_path)
    if action == "signal the search":
        flags += ["--time", "1h"]
    elif fault in ("dead", "hangs", "broken", "prints-rubbish"):
        # The time bounds the reduction of what fails on every candidate.
        flags += ["--cases", "4", "--time", "15s"]
    else:
        flags += ["--cases", str(CASES)]
    flags += ["--timeout", "3s" if fault == "hangs" else "60s", "--engine", engine, "--seed", "1", "--jobs", "1"]
    command, environment = [*SCHEDFUZZ, "fuzz", *flags, "--out", out], {**os.environ, "MARK": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as run:
        try:
            if action:
                interfere(action, run, tmp_path)
            shown = run.communicate(timeout=400)[0]
        finally:
            run.kill()
    wait_until(lambda: not living_with(f"MARK={tmp_path}"))
    assert run.returncode in codes, shown
    assert fault != "dead" or "no violation" not in shown
    if run.returncode == 1:
        assert "NEW: " in shown
        assert any(out.glob("findings/*.case"))
    if run.returncode == 0:
        summary = json.loads((out / "summary.json").read_text())
        assert summary["parts"][0]["ended"] in ("cases", "time")
        assert fault == "prints-rubbish" or summary["cases"] == CASES
        assert 2 * summary["targets"][0]["passed"] >= summary["cases"] > 0
