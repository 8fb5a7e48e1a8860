"""Runs mutmut on `oracles/` and `harness/dedup`, and fails on a survivor that is not in `harmless_mutants.toml`.

Arguments go to `mutmut run`. A mutant is known by its function and the text of its change, since mutmut's
own numbers shift with every edit. Each entry excuses one mutant.
"""

import json
import re
import resource
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

HARMLESS = Path(__file__).with_name("harmless_mutants.toml")
# A mutant that loops often grows a list as it goes, and would take all memory before it timed out.
MAX_MEMORY = 2**30
CAUGHT = ("killed", "timeout")


def function_of(mutant: str) -> str:
    """`paths.Paths.route` for `oracles.paths.xǁPathsǁroute__mutmut_3`."""
    *_, module, mangled = mutant.split(".")
    return f"{module}.{re.sub(r'^x[_ǁ]|__mutmut_[0-9]+$', '', mangled).replace('ǁ', '.')}"


def change_in(diff: str) -> str:
    old, new = (
        " ".join(line[1:].strip() for line in diff.splitlines()[2:] if line.startswith(sign)) for sign in ("-", "+")
    )
    return f"{old} => {new}"


def changes_only_strictness(change: str) -> bool:
    """The `strict` of a `zip` asserts what has been checked before, so no input tells its values apart."""
    old, new = re.sub(r"strict=\w+", "", change).split(" => ")
    return old == new


def statuses() -> dict[str, str]:
    from mutmut.stats import status_by_exit_code

    return {
        mutant: status_by_exit_code[code]
        for results in Path("mutants").rglob("*.meta")
        for mutant, code in json.loads(results.read_text())["exit_code_by_key"].items()
    }


def judge() -> int:
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    found = statuses()
    if not found or "not checked" in found.values():
        print(f"not every mutant has been tried: {dict(Counter(found.values()))}")
        return 1
    entries = tomllib.loads(HARMLESS.read_text())["harmless"]
    excuses = Counter((entry["function"], change) for entry in entries for change in entry["changes"])
    unexplained = 0
    for mutant, status in sorted(found.items()):
        if status in CAUGHT:
            continue
        key = function_of(mutant), change_in(get_diff_for_mutant(mutant))
        if status == "survived" and changes_only_strictness(key[1]):
            continue
        if status == "survived" and excuses[key]:
            excuses[key] -= 1
        else:
            unexplained += 1
            print(f"{status}: {mutant}\n    {key[1]}")
    for function, change in +excuses:
        print(f"no longer needs an entry: {function}\n    {change}")
    print(f"{len(found)} mutants: {dict(Counter(found.values()))}; {unexplained} unexplained")
    return 1 if unexplained else 0


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))


if __name__ == "__main__":
    run = subprocess.run([sys.executable, "-m", "mutmut", "run", *sys.argv[1:]], preexec_fn=limit_memory, check=False)
    sys.exit(run.returncode or judge())
