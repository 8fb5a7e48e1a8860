"""What a picture says about a violation, for a reader who has not met last accesses and kills before."""

from collections.abc import Mapping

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
    StaleRead,
    Timeout,
    Violation,
    WrongLastAccess,
)


def caption_of(violation: Violation, labels: Mapping[int, str]) -> str:
    if isinstance(violation, (Crash, Timeout)):
        return f"No answer, so only the control flow is shown. {violation.kind.capitalize()}: {violation.message}"
    if not isinstance(violation, (StaleRead, WrongLastAccess)):
        return f"Wrong ({violation.kind}): {violation.message}."
    witness = violation.witness
    killer, location = labels[witness.killer], f"@{witness.location}"
    if isinstance(violation, StaleRead):
        fault = f"Wrong: the read has moved down past “{killer}”, which may overwrite {location} first."
    else:
        fault = (
            f"Wrong: the memory graph says that nothing changes {location} between (1) and (3), but “{killer}” "
            "may. So a scheduler is free to move the read up past it."
        )
    return f"{fault} {witness.outcome[0].upper()}{witness.outcome[1:]}." if witness.outcome else fault


def faults_of(violation: Violation) -> dict[int, str]:
    """The nodes to mark, where no witness marks them."""
    if violation.node is None or isinstance(violation, (StaleRead, WrongLastAccess)):
        return {}
    node = violation.node
    match violation:
        case InputAfterUse(input=source):
            return {source: f"needed by #{node}", node: f"can run before its input #{source}"}
        case InputDoesNotDominate(input=source):
            return {source: f"not yet there when #{node} needs it", node: f"uses #{source} before it exists"}
        case MissingProxy(input=source, loop=loop):
            return {source: f"made inside loop B{loop}", node: f"uses #{source} after the loop, without a proxy"}
        case _:
            return {node: _REMARKS.get(type(violation), violation.kind)}


_REMARKS: Mapping[type[Violation], str] = {
    AfterBlockEnd: "after the end of its block",
    BrokenChain: "not between earliest and latest",
    Cycle: "depends on itself",
    Doubled: "listed more than once",
    Invented: "not in the graph",
    Lost: "needed, but in no block",
    Moved: "out of its fixed place",
    PhiArity: "needs one input for each edge",
}
