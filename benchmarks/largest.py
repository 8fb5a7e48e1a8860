"""What the limits on a program's size allow, and how soon they refuse."""

import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from harness.language.parser import parse
from oracles.errors import InputError

SHAPES: Final[dict[str, Callable[[int], str]]] = {
    "updates in one block": lambda n: "@a = @a + 1;" * n,
    "branches": lambda n: "x = @a;" + "if (p0) { @a = @a; }" * n + "return x;",
    "loops": lambda n: "x = @a;" + "repeat (p0) { @a = @a; }" * n + "return x;",
    "reads used at the end": lambda n: (
        "".join(f"s = s + @a[{i}]; if (p0) {{ @b = 1; }}" for i in range(n)) + "return s;"
    ),
    "reads ahead of all branches": lambda n: (
        "".join(f"s = s + @a[{i}];" for i in range(n)) + "if (p0) { @b = 1; }" * n + "return s;"
    ),
    "locals in a deep nest": lambda n: (
        "repeat (p0) {" * 150 + "".join(f"x{i} = @a + x{i + 1};" for i in range(n)) + "}" * 150 + "return x0;"
    ),
    "helpers": lambda n: f"function f() {{ {'@a = @a + 1;' * 50} }}" + "f();" * n,
}


def most(shape: Callable[[int], str]) -> int:
    fits, too_many = 0, 8192
    while too_many - fits > max(1, fits // 50):
        middle = (fits + too_many) // 2
        try:
            parse(shape(middle))
            fits = middle
        except InputError:
            too_many = middle
    return fits


def largest() -> None:
    """`compare` on the largest programs within the limits, and on some that are just past them."""
    for name, shape in SHAPES.items():
        count = most(shape)
        (within, _), (past, code) = _cost(shape(count)), _cost(shape(count + count // 25 + 1))
        print(f"{name}, {count} of them: {within:.1f} CPU s; a few more: exit {code} after {past:.1f} s", flush=True)
    print(f"at most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MiB")


def _cost(text: str) -> tuple[float, int]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with TemporaryDirectory() as folder:
        (case := Path(folder) / "large.case").write_text(text)
        done = subprocess.run([sys.executable, "-m", "schedfuzz", "compare", case], capture_output=True, check=False)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.returncode
