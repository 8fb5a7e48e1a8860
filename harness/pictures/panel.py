"""What a picture shows, in the oracles' own terms, so that our graphs and Graal's dumps are drawn alike."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from oracles.view import View
from oracles.violations import Witness

Carried = Literal["data", "memory", "guard"]


class Input(NamedTuple):
    source: int
    carried: Carried


class Panel(Struct, frozen=True):
    """One schedule. Panels stand side by side."""

    title: str
    view: View
    #: Each block's nodes in execution order.
    schedule: Mapping[int, Sequence[int]]
    #: What to write for each node, without its id. Plain text.
    labels: Mapping[int, str]
    #: Each node's inputs, as far as they are worth an arrow.
    inputs: Mapping[int, Sequence[Input]]
    #: The read whose last access and four bounds are marked.
    read: int | None = None
    #: If the read is wrong here, the killer and the path to mark.
    witness: Witness | None = None
    #: A sentence under the title. Plain text.
    caption: str = ""
    #: Whether the run failed. A witness or a fault implies it.
    failed: bool = False
    #: Whether the witness speaks against the read's last access, and not against its place.
    wrong_last_access: bool = False
    #: The point of `view` at which the program has the read.
    origin: int | None = None
    #: Other nodes that are at fault, each with a few words that say how. Plain text.
    faults: Mapping[int, str] = {}
    #: What to write on the edge between two blocks, such as "true". Plain text.
    branches: Mapping[tuple[int, int], str] = {}

    @property
    def is_wrong(self) -> bool:
        return bool(self.failed or self.witness or self.faults)
