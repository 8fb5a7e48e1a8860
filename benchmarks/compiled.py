"""What compiling the hot modules with mypyc would gain. It needs mypy, setuptools and a C compiler."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# `oracles/bounds.py` is missing because mypyc's classes cannot have a `cached_property`.
_ORACLES = "flow view graph_view wellformed paths placement order schedule_judge memory_graph closed_form phase_judge"
_HOT = [
    *(f"oracles/{name}" for name in (*_ORACLES.split(), "quality", "loops", "execution")),
    *(f"harness/subjects/{folder}/[a-z]*" for folder in ("analysis", "phases", "schedulers")),
    *(
        f"harness/{name}"
        for name in ("language/lowering", "language/flatten", "generate/productions", "generate/features")
    ),
]


def compiled(cases: int = 3000, rounds: int = 3) -> None:
    """The default run on one core, pure and compiled in turn. The best round of each counts."""
    with tempfile.TemporaryDirectory() as scratch:
        pure, built = Path(scratch, "pure"), Path(scratch, "built")
        for folder in (pure, built):
            for package in ("harness", "oracles", "schedfuzz"):
                shutil.copytree(package, folder / package)
        modules = [str(path.relative_to(built)) for pattern in _HOT for path in built.glob(f"{pattern}.py")]
        mypyc = [sys.executable, "-m", "mypyc", "--ignore-missing-imports", *modules]
        subprocess.run(mypyc, cwd=built, check=True, stdout=subprocess.DEVNULL)
        runs = [[_run(folder, cases, turn) for folder in (pure, built)] for turn in range(rounds)]
    assert len({counts for turn in runs for _, counts in turn}) == 1, "the two builds disagree"
    slow, fast = (min(seconds for seconds, _ in column) for column in zip(*runs, strict=True))
    print(f"{len(modules)} modules compiled: {slow:.1f} s pure, {fast:.1f} s compiled, {slow / fast:.2f} times as fast")


def _run(folder: Path, cases: int, turn: int) -> tuple[float, tuple[int, ...]]:
    flags = ["--cases", str(cases), "--seed", "1", "--jobs", "1", "--out", f"out{turn}"]
    subprocess.run([sys.executable, "-m", "schedfuzz", "fuzz", *flags], cwd=folder, check=True, capture_output=True)
    summary = json.loads((folder / f"out{turn}/summary.json").read_text())
    return summary["seconds"], tuple(finding["count"] for finding in summary["findings"])
