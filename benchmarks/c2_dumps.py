"""What the static check of C2's schedules costs: beside a debug build, and as a dump grows."""

import gzip
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.targets.hotspot.vm import NO_DUMPS

_SAMPLES = Path(__file__).parents[1] / "tests/c2/dumps/right"
_RUN = """
import os, sys
from contextlib import closing
from harness.campaign.plan import Plan
from harness.collector import collect_rarely
from harness.engines.random import Random
from harness.language.features import ALL
from harness.targets.table import targets_of
from harness.targets.target import Options

collect_rarely()
home, programs, seed, *options = sys.argv[1:]
(target,) = targets_of(Options(targets=[f"hotspot:{home}"], target_options=options))
plan = Plan(targets=tuple(targets_of(Options(targets=[f"hotspot:{home}"]))), seed=int(seed), features=ALL)
jobs = [Random.job_at(plan, index) for index in range(int(programs))]
with closing(target.open()) as session:
    for first in range(0, len(jobs), target.batch_size):
        list(session.run(jobs[first : first + target.batch_size]))
print(sum(os.times()[:2]), sum(os.times()[2:4]))
"""
_CHECK = """
import resource, sys, time
from pathlib import Path
from harness.dumps.check import check_dump

start = time.process_time()
report = check_dump(Path(sys.argv[1]))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(time.process_time() - start, peak, report.schedule_check.reads)
"""


def _numbers(script: str, *arguments: object) -> list[float]:
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], stdout=subprocess.PIPE, check=True)
    return [float(word) for word in done.stdout.split()]


def debug_build(java_home: Path, programs: int = 500, seed: int = 0) -> None:
    """CPU time of the same programs on a debug build of HotSpot, without the static check and with it."""
    totals = []
    for name, options in (("without", [NO_DUMPS]), ("with", [])):
        python, jvms = (each / programs * 1e3 for each in _numbers(_RUN, java_home, programs, seed, *options))
        totals.append(python + jvms)
        print(f"{name} the check: {totals[-1]:.0f} ms a program ({python:.0f} in Python, {jvms:.0f} in JVMs)")
    print(f"ratio: {totals[1] / totals[0]:.2f}")


def c2_dumps(copies: int = 4) -> None:
    """CPU time and memory of checking a dump of C2, and one ten times as long."""
    once = b"".join([gzip.decompress(path.read_bytes()) for path in sorted(_SAMPLES.iterdir())])
    rows = []
    with TemporaryDirectory() as folder:
        for count in (copies, 10 * copies):
            with (path := Path(folder, "dump.xml")).open("wb") as file:
                file.writelines([once] * count)
            rows.append(_numbers(_CHECK, path))
            print(
                f"{len(once) * count / 1e6:.0f} MB: {rows[-1][0]:.2f} s, {rows[-1][1]:.0f} MiB, {rows[-1][2]:.0f} loads"
            )
    print(f"ratios: {rows[1][0] / rows[0][0]:.1f} in time, {rows[1][1] / rows[0][1]:.2f} in memory")
