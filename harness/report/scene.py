"""What a picture shows, in the oracles' own terms, so that our graphs and Graal's dumps are drawn alike."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from oracles.view import View
from oracles.violations import Witness


class Panel(Struct, frozen=True):
    """One schedule. Panels stand side by side."""

    title: str
    view: View
    #: Each block's nodes in execution order.
    schedule: Mapping[int, Sequence[int]]
    #: What to write for each node, without its id. Plain text.
    labels: Mapping[int, str]
    #: The read whose last access and four bounds are marked.
    read: int | None = None
    #: If the read is wrong here, the killer and the path to mark.
    witness: Witness | None = None
    #: A sentence under the title. Plain text.
    caption: str = ""
