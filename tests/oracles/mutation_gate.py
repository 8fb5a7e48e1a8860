"""Tries mutmut's mutants of `oracles/` and `harness/dedup`, and fails on a survivor that is not listed as harmless.

A mutant is known by its function and the text of its change. Each entry of `harmless_mutants.toml` excuses one.
"""

import argparse
import math
import re
import sys
import tomllib
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

import pytest

from tests.oracles.mutants import Trial, mutants_of

HARMLESS = Path(__file__).with_name("harmless_mutants.toml")
SETTINGS = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["mutmut"]
PASSING = ("killed", "timeout", "harmless")


def changes_only_an_assertion(mutant) -> bool:
    """The `strict` of a `zip` has been checked before, and mypy proves that nothing reaches an `assert_never`."""
    old, new = (re.sub(r"strict=\w+|(case _: )?assert_never\(\w+\)", "", each) for each in mutant.lines_changed)
    return old == new


def judge(trial, options, found):
    entries = tomllib.loads(HARMLESS.read_text())["harmless"]
    excuses = Counter((entry["function"], change) for entry in entries for change in entry["changes"])
    paths = [path for folder in SETTINGS["source_paths"] for path in sorted(Path(folder).glob("*.py"))]
    again = options.again and options.again.read_text()
    for path in [path for pattern in options.modules for path in paths if fnmatch(path.stem, pattern)]:
        if again and f" {path.stem}." not in again:
            continue
        mutants = [mutant for mutant in mutants_of(path) if not again or f" {mutant.function}\n" in again]
        alike = Counter((mutant.function, mutant.change) for mutant in mutants)
        for mutant in mutants:
            key, words = (mutant.function, mutant.change), f" {mutant.function}\n    {mutant.change}\n"
            if again and words not in again:
                continue
            # Where two lines of a function read alike, an entry may be for either, so both are tried.
            is_listed = excuses[key] >= alike[key] or changes_only_an_assertion(mutant)
            status = "survived" if is_listed else trial.status(mutant, options.patience)
            alike[key] -= 1
            if status == "survived" and (is_listed or excuses[key]):
                excuses[key] -= 1
                status = "harmless"
            found[status] += 1
            if status not in PASSING:
                print(f"{status}:{words}", end="", flush=True)
        for function, change in () if again else +excuses:
            if function.partition(".")[0] == path.stem:
                print(f"no longer needs an entry: {function}\n    {change}")
        print(f"after {path}: {dict(found)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=["*"], help="such as paths or 'heap*'")
    parser.add_argument("--again", type=Path, help="try only the mutants that this output of an earlier run names")
    parser.add_argument("--patience", type=float, default=math.inf, help="leave a mutant undecided after these seconds")
    options, found = parser.parse_args(), Counter()
    trial = Trial(SETTINGS["source_paths"], lambda trial: judge(trial, options, found))
    code = pytest.main([*SETTINGS["pytest_add_cli_args_test_selection"], *SETTINGS["pytest_add_cli_args"]], [trial])
    unexplained = sum(number for status, number in found.items() if status not in PASSING)
    print(f"{found.total()} mutants: {dict(found)}; {unexplained} unexplained")
    sys.exit(code or bool(unexplained or not found))
