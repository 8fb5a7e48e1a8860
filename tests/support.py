"""What many tests need: the command line as a user runs it, and programs as compilations."""

import json
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from harness.campaign.plan import Plan
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.syntax.parser import parse
from harness.reduce.reduction import reduce
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.executions import STANDARD_INPUTS, Executor
from harness.targets.pipeline.matrix import Selection
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.session import PipelineSession
from harness.targets.pipeline.setups import variant_of
from harness.targets.pipeline.target import Pipeline
from harness.targets.target import Job

ROOT = Path(__file__).parents[1]
SCHEDFUZZ = [sys.executable, "-P", "-m", "schedfuzz"]
ANY_KILL_MISSED = "x = @a;\nif (p0 < 1) {\n    call();\n}\nreturn x;\n"


def cli(*arguments, cwd=ROOT, code=0, **options):
    done = subprocess.run(
        [*SCHEDFUZZ, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=240, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stdout + done.stderr
    return done


def fuzz(out, *arguments, code=0, **options):
    """The run's summary."""
    cli("fuzz", "--out", out, "--seed", 1, "--jobs", 1, "--cache", f"{out}-cache", *arguments, code=code, **options)
    return json.loads((out / "summary.json").read_text())


def mock(behaviour, *arguments):
    """The name of a misbehaving outside subject of `mock_subject.py`."""
    return "exec:" + shlex.join([sys.executable, str(ROOT / "tests/mock_subject.py"), behaviour, *map(str, arguments)])


def compilation_of(text):
    return Compilation(parse(text), Runner())


def conclusive_runs(compilation, setup):
    """On how many standard inputs the schedule was seen to do what the program does. Any fault fails the test."""
    run, executor = compilation.run(setup), Executor(compilation)
    assert run.violations == []
    executions = [executor.execute(run, executor.standard_inputs(row)) for row in range(STANDARD_INPUTS)]
    assert [execution.difference for execution in executions if execution and execution.difference] == []
    return sum(execution is not None for execution in executions)


def reduced(source, *sides, runner=None):
    """What the setup does wrong on the source, or how the two diverge, reduced."""
    session = PipelineSession(Selection(), runner or Runner())
    seeking = "any divergence" if len(sides) == 2 else None
    (seen,) = session.result(Job(source, variant_of(*sides), seeking=seeking)).observations
    return reduce(source, seen, Pipeline(), session.run)


def plan_of(*schedulers, **fields):
    return Plan(targets=(Pipeline(selection=Selection(schedulers=schedulers)),), **fields)


def generated(count, seed=0, features=frozenset()):
    return [generate(seeded(seed, index), features) for index in range(count)]


def living_with(variable):
    """The processes that have this `NAME=VALUE` in their environment."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [int(file.parent.name)] if variable.encode() in file.read_bytes().split(b"\0") else []
    return found


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
