"""What a picture says about a schedule, for a reader who has not met last accesses and kills before."""

from collections.abc import Mapping
from typing import Final

from oracles.graph import FINAL
from oracles.violations import (
    AfterBlockEnd,
    BrokenChain,
    Crash,
    Cycle,
    Doubled,
    InputAfterUse,
    InputDoesNotDominate,
    Invented,
    Lost,
    MissingProxy,
    Moved,
    PhiArity,
    ReadRepeated,
    ReadUnguarded,
    StaleRead,
    StoreMissed,
    Timeout,
    Violation,
    Witnessed,
    WrongLastAccess,
    source_name,
)

_REMARKS: Final[Mapping[type[Violation], str]] = {
    AfterBlockEnd: "after the end of its block",
    BrokenChain: "not between earliest and latest",
    Cycle: "depends on itself",
    Doubled: "listed more than once",
    Invented: "not in the graph",
    Lost: "needed, but in no block",
    Moved: "out of its fixed place",
    PhiArity: "needs one input for each edge",
    ReadRepeated: "can run twice",
    ReadUnguarded: "can rise above its guard",
}


def caption_of(violation: Violation, labels: Mapping[int, str]) -> str:
    if isinstance(violation, (Crash, Timeout)):
        return f"No answer, so only the control flow is shown. {violation.kind.capitalize()}: {violation.message}"
    if not isinstance(violation, (StaleRead, WrongLastAccess)):
        return f"Wrong ({violation.kind}): {violation.message}."
    witness = violation.witness
    killer, location = labels[witness.killer], source_name(witness.location)
    if isinstance(violation, WrongLastAccess):
        fault = (
            f"Wrong: the memory graph says that nothing changes {location} on the way from (1) to (3), but "
            f"“{killer}” may. So nothing makes the read wait for it."
        )
    elif witness.path[-1] in witness.path[:-1]:
        fault = f"Wrong: the read has moved into a loop, where “{killer}” may overwrite {location} before it runs."
    else:
        fault = f"Wrong: the read has moved down past “{killer}”, which may overwrite {location} first."
    return f"{fault} {witness.outcome[0].upper()}{witness.outcome[1:]}." if witness.outcome else fault


def approval(location: str | None) -> str:
    """For a right schedule, with the location of the read that is marked in it."""
    if location is None:
        return "Right: no violation was found."
    if location == FINAL:
        return f"Right: nothing ever overwrites {source_name(location)}."
    return f"Right: nothing can overwrite {source_name(location)} between the last access and the read."


def faults_of(violation: Violation) -> dict[int, str]:
    """The nodes to mark, where no witness marks them."""
    if violation.node is None or isinstance(violation, Witnessed):
        return {}
    node = violation.node
    match violation:
        case InputAfterUse(input=source):
            return {source: f"needed by #{node}", node: f"can run before its input #{source}"}
        case StoreMissed(user=user):
            return {node: f"needed by #{user}", user: f"can be reached without store #{node}"}
        case InputDoesNotDominate(input=source):
            return {source: f"not yet there when #{node} needs it", node: f"uses #{source} before it exists"}
        case MissingProxy(input=source, loop=loop):
            return {source: f"made inside loop B{loop}", node: f"uses #{source} after the loop, without a proxy"}
        case _:
            return {node: _REMARKS.get(type(violation), violation.kind)}
