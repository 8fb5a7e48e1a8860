"""What `compare` prints. A target with no view of its own gets a line for each failure."""

from pathlib import Path
from typing import Any, Final

from harness.files import write_atomically
from harness.targets.target import Comparison, Failure
from harness.terminal import say
from harness.text import quoted
from oracles.errors import InputError

_MAX_LINES: Final = 60


def comparison_json(comparisons: dict[str, Comparison]) -> dict[str, Any]:
    lists: dict[str, list[dict[str, Any]]] = {"runs": [], "divergences": [], "targets": []}
    for name, comparison in comparisons.items():
        result = comparison.result
        failures = [
            {"kind": seen.what.kind, "settings": dict(seen.variant.settings), "message": seen.explanation}
            for seen in result.observations
            if isinstance(seen.what, Failure)
        ]
        lists["targets"].append({"name": name, "status": result.status, "reason": result.reason, "failures": failures})
        for key, entries in (comparison.json or {}).items():
            lists[key] += entries
    return lists


def show_comparisons(comparisons: dict[str, Comparison]) -> None:
    for name, comparison in comparisons.items():
        result = comparison.result
        if comparison.show:
            comparison.show()
            continue
        for seen in result.observations:
            settings = "".join(f" {key}={value}" for key, value in seen.variant.settings)
            say(f"{name}: {seen.what.kind if isinstance(seen.what, Failure) else seen.what.cls}{settings}", "bold red")
            say(quoted(seen.explanation, _MAX_LINES) + "\n")
        if result.status != "failed":
            say(f"{name}: {result.status}{result.reason and f': {result.reason}'}", "bold")


def write_files(comparisons: dict[str, Comparison], folder: Path, stem: str) -> list[Path]:
    """Raises `InputError`, and writes nothing, if a file of one of those names is there with something else in it."""
    files: dict[Path, bytes] = {}
    for name, comparison in comparisons.items():
        first = comparison.result.observations[:1]
        own = {**(first[0].files if first else {}), **(comparison.files() if comparison.files else {})}
        prefix = f"{stem}.{name}" if len(comparisons) > 1 else stem
        files |= {folder / f"{prefix}{suffix}": content for suffix, content in own.items()}
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} is there already; name another folder, or delete it")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        write_atomically(path, content)
    return list(files)
