"""The contexts of the hazards in C2's own graph, which show whether programs tempt its scheduler.

C2 places a load at its uses, unless a dominator seems colder. So what counts of the use is its estimated frequency,
where in our graphs it is its loop depth.
"""

import re
from functools import cache

from harness.analysis.hazards import Context, ControlContext, Sinking
from harness.dumps.c2.code import FinalCode
from harness.dumps.judgement import Judgement
from oracles.bounds import Bounds
from oracles.view import Effect, Location


def contexts(judgement: Judgement[FinalCode]) -> list[Context]:
    """That of each hazard whose kill alone holds its load back. The schedule must be right."""
    code, view = judgement.graph, judgement.view

    @cache
    def kills(location: Location) -> list[int]:
        return [view.point[node] for node in view.candidates(location) if view.effect(node, location) is Effect.KILLS]

    def frequency(point: int) -> float:
        return float(code.nodes[view.fixed[view.block_at[point]][0]].properties.get("frequency", 0))

    bounds = Bounds(view)
    sinking, found = Sinking(view, bounds, kills), []
    for hazard in sinking.found:
        if hazard.alone and str(view.reads[hazard.read].location) != "raw":
            above, below = frequency(bounds.ready[hazard.read]), frequency(sinking.limit[hazard.read])
            control = ControlContext((), hazard.position, (below > above) - (below < above))
            form = "" if code.nodes[hazard.read].name.startswith("load") else "folded"
            found.append(Context(kind_of(code, hazard.killer), sinking.order(hazard.killer), control, form))
    return found


def kind_of(code: FinalCode, killer: int) -> str:
    """What sort of kill it is, in words that hold on any processor and for any type."""
    node = code.nodes[killer]
    if node.category == "memory":
        return "store"
    if not node.name.startswith("Call"):
        return re.sub("^unnecessary_", "", node.name) if node.category == "mixed" else "atomic update"
    routine = re.search("arraycopy|fill", node.spec.partition("#")[0])
    return routine[0] if routine else "runtime call" if "Leaf" in node.name or "wrapper for" in node.spec else "call"
