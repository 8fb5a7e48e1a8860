"""The pictures of a report. An example that cannot be drawn gets the reason instead, and costs nothing else."""

from base64 import b64encode
from typing import Final

from msgspec import Struct

from harness.campaign.summary import DivergenceGroup, Finding, Summary
from harness.language.syntax.parser import parse
from harness.pictures.picture import VIEWS, draw
from harness.targets.composite import CompositeTarget
from harness.targets.errors import describe_error
from harness.targets.table import kind_of
from harness.targets.target import NoPicture, is_our_fault

# A larger example would take long to run again, and its picture would explain little.
_MAX_STATEMENTS: Final = 200


class Illustration(Struct, frozen=True):
    #: The blocks, as a `data:` address. As an image an SVG can run nothing, and its ids cannot clash with another's.
    address: str | None
    #: What the picture says, or why there is none. Empty for a target that has no graphs.
    description: str
    #: The sea of nodes. It is an image of its own, so that a narrow page can put it below the blocks.
    sea: str | None = None


def illustrations(summary: Summary) -> dict[str, Illustration]:
    """By case file. Each finding is drawn, and each divergence that was reduced or that fails the run."""
    divergences = [group for group in summary.divergences if group.examples[0].reduced or summary.fail_on_divergence]
    drawn: list[Finding | DivergenceGroup] = [*summary.findings, *divergences]
    return {group.case: illustrate(group) for group in drawn}


def illustrate(group: Finding | DivergenceGroup) -> Illustration:
    example = group.examples[0]
    if is_our_fault(group.what):
        return Illustration(None, "this case brought a worker down, so it is not run again here")
    if example.statements > _MAX_STATEMENTS:
        return Illustration(None, "the example is too large; “schedfuzz draw” on its case draws the part that matters")
    if not issubclass(kind := kind_of(example.target_kind), CompositeTarget):
        return Illustration(None, "")
    try:
        panels = kind.panels(parse(example.program), example.observation(group.what))
        blocks, sea = (_address(draw(panels, "svg", [view])) for view in VIEWS)
    except NoPicture as reason:
        return Illustration(None, str(reason))
    except Exception as error:
        return Illustration(None, f"drawing it failed with {describe_error(error)}")
    description = " ".join(f"{panel.title}. {panel.caption}" for panel in panels)
    return Illustration(blocks, description, sea)


def _address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
