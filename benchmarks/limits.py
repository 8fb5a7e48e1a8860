"""What the commands cost on input just past each limit, and on large input within them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import large_inputs
from benchmarks.running import SCHEDFUZZ


class Allowance(NamedTuple):
    seconds: float
    megabytes: float


_REFUSAL, _LARGEST = Allowance(2, 500), Allowance(60, 2000)


class Trial(NamedTuple):
    name: str
    #: Writes the files into the folder that it is given.
    write: Callable[[Path], None]
    commands: list[list[str]]
    is_past: bool


def _trials(nodes: int) -> Iterator[Trial]:
    for file, (command, _) in large_inputs.PAST.items():
        yield Trial(f"past/{file}", partial(large_inputs.write_past, file), [[*command, file]], True)
    for file, (command, _) in large_inputs.FULL.items():
        yield Trial(f"largest/{file}", partial(large_inputs.write_full, file), [[*command, file]], False)
    commands = [["compare", "--scheduler=reference", "graph.json"], ["check", "record.json"], ["draw", "record.json"]]
    commands += [[command, "--scheduler=unaware", "graph.json"] for command in ("draw", "reduce")]
    for shape in large_inputs.SHAPES:
        yield Trial(f"graph/{shape}", partial(large_inputs.write_graph, shape, nodes), commands, False)


def limits(only: str = "", command: str = "", nodes: int = 100_000) -> None:
    """CPU time and peak memory at each limit, and on graphs of --nodes nodes. --only picks by name."""
    misses = 0
    for trial in (trial for trial in _trials(nodes) if only in trial.name):
        with tempfile.TemporaryDirectory() as folder:
            # A child starts with its parent's peak memory, so the parent must stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(trial.write, Path(folder)).result()
            for arguments in (each for each in trial.commands if command in " ".join(each)):
                code, seconds, megabytes, complaint = _measured(arguments, Path(folder))
                allowed = _REFUSAL if trial.is_past else _LARGEST
                is_refused = "limit" in complaint or "is over" in complaint
                is_miss = seconds > allowed.seconds or megabytes > allowed.megabytes or is_refused != trial.is_past
                is_miss = is_miss or code < 0 or "Traceback" in complaint
                misses += is_miss
                print(f"{trial.name}: {arguments[0]} {arguments[-1]}: exit {code}, {seconds:.1f} s, {megabytes:.0f} MB")
                if is_miss:
                    print(f"  MISSED: {complaint[-300:].strip()}")
    sys.exit(1 if misses else 0)


def _measured(arguments: list[str], folder: Path) -> tuple[int, float, float, str]:
    with (folder / "output").open("w+", errors="replace") as output:
        child = subprocess.Popen([*SCHEDFUZZ, *arguments], cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return child.returncode, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output.read(10**5)
