"""The nightly workflow's own steps, run in bash as GitHub runs them, with a budget of seconds."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import yaml

from tests.support import ROOT, write
from tests.vms import node

JOBS = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())["jobs"]
STEPS = {step["id"]: step["run"] for job in JOBS.values() for step in job.get("steps", ()) if "id" in step}
(JDK_JOB,) = yaml.safe_load((ROOT / ".github/workflows/jdk.yml").read_text())["jobs"].values()
STEPS |= {f"jdk-{step['id']}": step["run"] for step in JDK_JOB["steps"] if "id" in step}
ROWS = {row["name"]: row for row in JOBS["fuzz"]["strategy"]["matrix"]["include"]}
# The default subjects have many known defects, and reducing those would take a minute.
RIGHT_SUBJECT = "--scheduler reference"


def start(step, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = write(folder / f"{step}-{variables.get('NAME')}.sh", STEPS[step])
    environment = {**os.environ, "PATH": path, **variables}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(["bash", "-e", script], cwd=folder, env=environment, **pipes)


def night(name, folder, seconds):
    row = ROWS[name]
    subjects = f"{row.get('subjects', RIGHT_SUBJECT)} --jobs 1"
    variables = {"NAME": name, "SUBJECTS": subjects, "SHARD": row.get("shard", "1/1"), "SEED": "1"}
    return start("night", folder, TIME=f"{seconds}s", **variables)


def finish(process, code):
    output = process.communicate(timeout=240)[0]
    assert process.returncode == code, output
    return output


def merged(folder, code):
    finish(start("merge", folder), code)
    assert (folder / "merged/report.html").is_file()
    return json.loads((folder / "merged/summary.json").read_text())


def test_the_merge_step_adds_up_a_finished_shard_and_a_cancelled_one(tmp_path):
    write(tmp_path / "corpus/wrong.case", "// schedfuzz-case: 1\n// expect: outcome=crash\n")
    finish(night("pipeline-1", tmp_path, 1), code=1)
    cancelled = night("pipeline-2", tmp_path, 120)
    while not (tmp_path / "shards/pipeline-2/engines").exists() and cancelled.poll() is None:
        time.sleep(0.05)
    cancelled.send_signal(signal.SIGINT)
    finish(cancelled, code=1)

    summary = merged(tmp_path, code=1)
    shards = [json.loads(file.read_text()) for file in sorted(tmp_path.glob("shards/*/summary.json"))]
    assert summary["cases"] == sum(shard["cases"] for shard in shards) > 0
    assert {part["engine"] for part in shards[0]["parts"]} >= {"random", "hypothesis", "exhaustive"}
    assert [part["ended"] for part in shards[1]["parts"]] == ["interrupted"]
    assert summary["replay_failed"]


def test_a_row_with_a_real_compiler_runs_and_merges(tmp_path):
    (tmp_path / "vm/bin").mkdir(parents=True)
    (tmp_path / "vm/bin/node").symlink_to(node())
    (tmp_path / "corpus").mkdir()
    shutil.copy(ROOT / "corpus/reported/load-before-store.case", tmp_path / "corpus")
    finish(night("v8", tmp_path, 3), code=0)
    (target,) = merged(tmp_path, code=0)["targets"]
    assert target["name"].startswith("v8")
    assert target["passed"] > 0


def test_the_workflow_for_a_jdk_reads_its_file_and_carries_its_history(tmp_path):
    """The walk-through runs such a night on a JVM. Here a script stands in, and says what it was asked."""
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    variables = {"NAME": "jdk", "RUNNER_TEMP": str(tmp_path), "GITHUB_RUN_ID": "100", "GATE_TIME": "1s", "BASE": ""}
    assert "Fill in" in finish(start("jdk-build", tmp_path, **variables), code=1)
    for step in ("jdk-gate", "jdk-night"):
        assert f"{tmp_path}/jdk is no JDK" in finish(start(step, tmp_path, **variables), code=2)

    write(tmp_path / "bin/schedfuzz", '#!/bin/sh\necho "$@"').chmod(0o755)
    variables["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    assert f"--baseline hotspot:{tmp_path}/base-jdk" in finish(start("jdk-gate", tmp_path, **variables), code=0)
    assert "--previous" not in finish(start("jdk-night", tmp_path, **variables), code=0)
    for number in range(86, 100):
        write(tmp_path / f".schedfuzz/nights/{number}/summary.json", "{}")
    write(tmp_path / "schedfuzz-out/jdk/summary.json", "{}")
    finish(start("jdk-history", tmp_path, **variables), code=0)
    asked = finish(start("jdk-night", tmp_path, **variables), code=0)
    assert sorted(map(int, re.findall(r"--previous=\.schedfuzz/nights/(\d+) ", asked))) == [*range(87, 101)]
