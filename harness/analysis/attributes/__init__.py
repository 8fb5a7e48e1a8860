"""A hazard as a set of attributes in plain words. A few of them together say which kills a scheduler overlooks.

No attribute is there for a particular bug. A hazard has a read, its last access, its uses and a kill. The attributes
say what each of these is, what each two share, where each stands, and what lies between them.

Bugs are named by these words and stored under them, so rewording one voids what users have accepted.
The terms *path* and *step* are those of `hazards`. In the stored words, *gate* is a hazard's `entry`.
"""

from collections.abc import Iterable

from harness.analysis.attributes import blocks, constructs, nodes, path
from harness.analysis.hazards import Hazards
from oracles.graph import Graph


def attributes(graph: Graph, read: int, killer: int) -> frozenset[str]:
    """Those of any read and fixed node of a well-formed graph. A pair that is no hazard has fewer."""
    found: list[Iterable[str]] = [part.of_kill(graph, killer) for part in (nodes, blocks, constructs)]
    found += [nodes.of_read(graph, read), nodes.of_pair(graph, read, killer), constructs.of_pair(graph, read, killer)]
    hazards = (each for each in graph.derived(Hazards).found if (each.read, each.killer) == (read, killer))
    return frozenset().union(*found, *(path.of_hazard(graph, each) for each in hazards))
