"""What `compare` prints. A target with no view of its own gets a line for each failure."""

from typing import Any

from harness.targets.target import Comparison, Failure
from harness.terminal import say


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
            say("".join(f"  {line}\n" for line in seen.explanation.splitlines()))
        if result.status != "failed":
            say(f"{name}: {result.status}{result.reason and f': {result.reason}'}", "bold")
