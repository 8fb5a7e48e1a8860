"""Which two graphs of a dump show the work of FloatingReadPhase, and nothing else's.

The earlier is "Before phase FloatingReadPhase". The later is the one that the phase hands to its incremental
canonicalizer, which is dumped at level 4. If no canonicalizer ran, "After phase" is as good. Level 3 has a graph
"Before subphase CanonicalizerPhase" too, but that one is written before any read floats.
"""

import re
from typing import Final

from msgspec import Struct

from harness.dumps.graal.bgv import DumpGraph

_TITLE: Final = re.compile(r"(Before|After) (?:sub)?phase (?:\S*\.)?(\w+)")
_PHASE: Final = "FloatingReadPhase"
_CANONICALIZER: Final = "IncrementalCanonicalizerPhase"


class Pair(Struct, frozen=True):
    before: DumpGraph
    #: Whether the canonicalizer has been at the later graph.
    canonicalized: bool


class Pairing:
    """Is shown each graph of a dump in turn."""

    def __init__(self) -> None:
        self._before: DumpGraph | None = None
        self._canonicalized = False
        self._any_pair = self._any_canonicalized = False

    def completed_by(self, graph: DumpGraph) -> Pair | None:
        title = _TITLE.fullmatch(graph.title)
        step = title.groups() if title else None
        if step == ("Before", _PHASE):
            self._before, self._canonicalized = graph, False
        if self._before is None or self._before.method != graph.method:
            return None
        within = str(graph.properties.get("scope")).endswith(f"{_PHASE}.{_CANONICALIZER}")
        if within and step == ("After", _CANONICALIZER):
            self._canonicalized = self._any_canonicalized = True
        elif (within and step == ("Before", _CANONICALIZER)) or step == ("After", _PHASE):
            before, self._before, self._any_pair = self._before, None, True
            return Pair(before, self._canonicalized)
        return None

    def lacking(self) -> list[str]:
        """The graphs that a higher dump level would have added."""
        if not self._any_pair:
            return [f"the graphs around {_PHASE}"]
        return [f"the graph that {_PHASE} hands to its canonicalizer"] if self._any_canonicalized else []
