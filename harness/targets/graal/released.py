"""The keys that the summary of `graal fuzz` has beyond those of any run."""

from pathlib import Path
from typing import Any

from harness.targets.graal.target import Graal


def with_graal_keys(summary: dict[str, Any], target: Graal, folder: Path) -> dict[str, Any]:
    tally: dict[str, Any] = next(iter(summary["targets"]), {"counts": {}})
    counts, part = tally["counts"], summary["parts"][0]
    for finding in summary["findings"]:
        files = {Path(name).suffix: name for name in finding["files"]}
        finding |= {"reproducer": files.get(".java"), "dump": files.get(".bgv")}
        unexplained = {"kind": finding["kind"], "node": None, "message": finding["examples"][0]["explanation"]}
        finding |= {"phase": None, "ran_wrong": False, "violation": unexplained} | finding["examples"][0]["evidence"]
    summary |= {key: counts.get(key, 0) for key in ("runs", "wrong_results", "bailouts", "incomplete_dumps")}
    for check in ("schedule_check", "phase_check"):
        summary[check] = {key: counts.get(f"{check}.{key}", 0) for key in ("reads", "wrong", "unknown")}
    summary |= {"first_bailout": next(iter(tally["reasons"])) if summary["bailouts"] else None}
    summary |= {"folder": str(folder), "seed": part["seed"], "interrupted": part["ended"] == "interrupted"}
    return summary | {"java_version": target.version, "jvm_options": list(target.vm.options)}
