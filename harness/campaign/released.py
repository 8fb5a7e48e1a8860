"""The summaries of 1.0.0, which knew no targets. They still open, and new ones still have their keys."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, Final

from harness.targets.table import DEFAULT, kind_of
from harness.targets.target import Variant
from oracles.errors import InputError

_Json = dict[str, Any]
_SUBJECTS: Final = {"phase": "reference", "scheduler": "reference"}


def with_released_keys(summary: _Json) -> _Json:
    for example, is_divergence in _examples(summary):
        example["answers"] = example["evidence"].pop("answers", [])
        if example["target"] == DEFAULT:
            words, defaults = example["settings"], {**_SUBJECTS, "strategy": "latest-out-of-loops", "form": "open"}
            setup = example["setup"] = {key: words.get(key, default) for key, default in defaults.items()}
            setup["read_elimination"] = words.get("read-elimination") == "on"
            other = {role: words.get(f"other-{role}", default) for role, default in _SUBJECTS.items()}
            example["other"] = setup | other if is_divergence else None
    return summary


def upgraded(summary: _Json) -> _Json:
    """Raises `InputError` for what no release wrote."""
    try:
        if "parts" not in summary and "java_version" in summary:
            return _of_graal_fuzz(summary)
        for finding in summary.get("findings", ()):
            if finding.get("accepted_by") and "excuse" not in finding:
                finding |= {"excuse": "corpus", "bug": PurePath(finding["accepted_by"]).stem}
        for example, _ in _examples(summary):
            if "settings" not in example:
                example |= _of_setups(example["setup"], example.get("other") or {})
            if example.get("answers"):
                example["evidence"] = {**example.get("evidence", {}), "answers": example["answers"]}
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"an entry is incomplete or has the wrong type ({type(error).__name__}: {error})") from None
    return summary


def _examples(summary: _Json) -> Iterator[tuple[_Json, bool]]:
    for key in ("findings", "divergences"):
        for group in summary.get(key, ()):
            yield from ((example, key == "divergences") for example in group.get("examples", ()))


def _of_setups(setup: _Json, other: _Json) -> _Json:
    words = {key: value for key, value in setup.items() if key != "read_elimination"}
    words |= {f"other-{role}": other[role] for role in _SUBJECTS if role in other}
    words["read-elimination"] = "on" if setup.get("read_elimination") else "off"
    kind = kind_of(DEFAULT)
    variant = kind.checked(Variant(DEFAULT, tuple(words.items())), may_be_general=False)
    flags = kind(name=DEFAULT).flags(variant)
    return {"target": DEFAULT, "target_kind": DEFAULT, "settings": dict(variant.settings), "flags": flags}


def _of_graal_fuzz(old: _Json) -> _Json:
    flags = ["--target", "graal", *(f"--target-option={option}" for option in old["jvm_options"])]
    for finding in old["findings"]:
        index, violation = int(finding["case"].removesuffix(".case").rpartition("-")[2]), finding["violation"]
        example = {"size": finding["statements"], "index": index, "engine": "random", "seed": old["seed"]}
        example |= {"target": "graal", "target_kind": "graal", "settings": {}, "flags": flags, "reduced": True}
        example |= {"signature": finding["phase"] or "", "explanation": violation["message"]}
        example |= {"evidence": {key: finding[key] for key in ("phase", "ran_wrong", "violation")}}
        example |= {key: finding[key] for key in ("program", "statements")}
        files = [name for name in (finding["reproducer"], finding["dump"]) if name]
        finding |= {"first_seen_case": index, "files": files, "examples": [example]}
    failed = sum(finding["count"] for finding in old["findings"])
    counts = {key: old[key] for key in ("runs", "wrong_results", "bailouts", "incomplete_dumps")}
    counts |= {f"{check}.{key}": n for check in ("schedule_check", "phase_check") for key, n in old[check].items()}
    target = {"name": "graal", "version": old["java_version"], "failed": failed, "counts": counts}
    target |= {"inconclusive": old["bailouts"], "passed": old["cases"] - failed - old["bailouts"]}
    part = {"engine": "random", "shard": 1, "shards": 1, "subjects": ["graal"]}
    part |= {"ended": "interrupted" if old["interrupted"] else "cases"}
    part |= {key: old[key] for key in ("seed", "cases", "seconds")}
    return old | {"doubts": [], "claims": [], "parts": [part], "targets": [target], "scores": [], "reach": {}}
