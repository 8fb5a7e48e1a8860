"""Differential testing and fuzzing for the memory scheduling of sea-of-nodes compilers.

The names in `__all__` are the whole public API. They load on first use, since pytest imports this package in
every test suite on the machine.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schedfuzz import tree
    from schedfuzz._api import (
        Graph,
        Inconclusive,
        InputError,
        Node,
        Outcome,
        Program,
        Schedule,
        SplitSchedule,
        Strategy,
        Violation,
        assert_correct,
        check_phase,
        check_schedule,
        digest,
        evaluate,
        features_of,
        float_reads,
        generate,
        graph_from_json,
        graph_to_json,
        lower,
        parse,
        program_from_json,
        program_to_json,
        programs,
        render,
        schedule,
        schedule_from_json,
        schedule_to_json,
        spelt_out,
    )

__all__ = [
    "Graph",
    "Inconclusive",
    "InputError",
    "Node",
    "Outcome",
    "Program",
    "Schedule",
    "SplitSchedule",
    "Strategy",
    "Violation",
    "assert_correct",
    "check_phase",
    "check_schedule",
    "digest",
    "evaluate",
    "features_of",
    "float_reads",
    "generate",
    "graph_from_json",
    "graph_to_json",
    "lower",
    "parse",
    "program_from_json",
    "program_to_json",
    "programs",
    "render",
    "schedule",
    "schedule_from_json",
    "schedule_to_json",
    "spelt_out",
    "tree",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'schedfuzz' has no attribute {name!r}")
        return import_module("schedfuzz.tree") if name == "tree" else getattr(import_module("schedfuzz._api"), name)

    def __dir__() -> list[str]:
        return __all__
