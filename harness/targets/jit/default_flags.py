"""Whether a failure shows on the VM as people run it: one command, no flag, and the VM's own thresholds.

The compiler then runs in the background, so a pass says only that the failure did not show in so many calls.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Final

from msgspec import Struct

from harness.generate.neighbours.loops import with_longer_loop
from harness.language.runs import Run, Specification, expected_runs
from harness.language.syntax.printer import render
from harness.language.tree import Program
from harness.language.validity import is_valid
from harness.targets.jit.workload import Workload, runs_on
from harness.targets.process import Child, WorkFolder, was_killed
from harness.targets.target import DefaultFlags

# By the trips or array elements of one call, how many calls are made. A VM asks for its best compiler after some
# 15,000 calls or 100,000 trips, and that must then finish while the calls go on.
_CALLS: Final = {50: 5_000_000, 5000: 200_000, 200_000: 5000}
# By default C2 mines strips of 1,000 trips of a loop that it has unrolled up to 16 times.
_LONGER: Final = (50_000, 100)
_SECONDS: Final = 30
_MOST_PROGRAMS: Final = 4

#: In turn, so many rounds of these runs.
Phases = Sequence[tuple[int, Sequence[Run]]]


class Launcher(Struct, frozen=True):
    """How a VM runs one source file."""

    name: str
    suffix: str
    #: Keeps the optimizing compiler out.
    unoptimized: str
    #: Of a program, its opening comment, and its calls. It exits with an error at a wrong result.
    source: Callable[[Program, Sequence[str], Phases], str]
    child: Callable[[Sequence[str], Path], Child]

    def fails(self, text: str, *options: str) -> bool | None:
        """None if it did not end in time, or was killed from outside."""
        with closing(WorkFolder("defaults")) as folder:
            (file := folder.path / f"Reproducer{self.suffix}").write_text(text, "utf-8")
            code = self.child([*options, str(file)], folder.path).finish(_SECONDS).code
        return None if code is None or was_killed(code) else code != 0


def under_default_flags(
    launcher: Launcher, program: Program, workload: Workload, is_biased: bool
) -> tuple[DefaultFlags, dict[str, bytes]]:
    """Tries the program, and then the same with longer loops. Also gives the file that failed, by its suffix."""
    command = f"{launcher.name} THIS_FILE{launcher.suffix}"
    header = ["Found and reduced by schedfuzz. It fails under the default flags.", "", f"    {command}", ""]
    header.append(f"With {launcher.unoptimized} it passes.")
    for candidate, runs in islice(_candidates(program, workload), _MOST_PROGRAMS):
        sizes = (size for size in _CALLS if candidate.array_length <= size and _runs(candidate, workload, size) == runs)
        calls = _CALLS[next(sizes)]
        warm_up = runs_on(workload.warm_up, Specification(candidate, max(_CALLS))) or runs[:1]
        phases = [warm_up, runs] if is_biased else [runs]
        text = launcher.source(candidate, header, [(calls // len(phases) // len(each), each) for each in phases])
        control = launcher.source(candidate, header, [(1, each) for each in phases])
        if launcher.fails(text) and launcher.fails(control, launcher.unoptimized) is False:
            return DefaultFlags(True, command, render(candidate), calls), {f".default{launcher.suffix}": text.encode()}
    return DefaultFlags(False, command), {}


def _candidates(program: Program, workload: Workload) -> Iterator[tuple[Program, Sequence[Run]]]:
    for candidate in (program, *(each for trips in _LONGER for each in with_longer_loop(program, trips))):
        if is_valid(candidate) and (runs := _runs(candidate, workload, max(_CALLS))):
            yield candidate, runs


def _runs(program: Program, workload: Workload, fuel: int) -> Sequence[Run]:
    return runs_on(workload.rows, Specification(program, fuel)) if workload.rows else expected_runs(program, fuel)
