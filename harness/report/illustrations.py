"""The pictures of a report. An example that cannot be drawn gets the reason instead, and costs nothing else."""

from base64 import b64encode
from typing import Final

from msgspec import Struct

from harness.campaign.summary import DivergenceGroup, Finding, Summary
from harness.language.parser import parse
from harness.pictures.picture import VIEWS, draw
from harness.report.tables import subject_tallies
from harness.subjects.catalogue import REFERENCE
from harness.targets.errors import describe_error
from harness.targets.table import kind_of
from harness.targets.target import NoPicture, is_our_fault

# Every run ends with a report, and an example's two pictures take about 30 ms.
_MAX_PICTURES: Final = 64
# A larger example would take long to run again, and its picture would explain little.
_MAX_STATEMENTS: Final = 200


class Illustration(Struct, frozen=True):
    #: The blocks, as a `data:` address. As an image an SVG can run nothing, and its ids cannot clash with another's.
    address: str | None
    #: What the picture says, or why there is none.
    description: str
    #: The sea of nodes. It is an image of its own, so that a narrow page can put it below the blocks.
    sea: str | None = None


def illustrations(summary: Summary) -> dict[str, Illustration]:
    """By case file. What fails the run is always drawn, and so is the simplest example of each defect."""
    simplest = {d.finding.case for subject in subject_tallies(summary) for d in subject.defects if d.finding}

    def is_essential(group: Finding | DivergenceGroup) -> bool:
        if isinstance(group, Finding):
            return len(group.defects) <= 1 or group.case in simplest
        return summary.fail_on_divergence

    drawn = [group for group in summary.groups if is_essential(group)]
    others = sorted((group for group in summary.groups if not is_essential(group)), key=_redundancy)
    drawn += others[: max(_MAX_PICTURES - len(drawn), 0)]
    return {group.case: illustrate(group) for group in drawn}


def _redundancy(group: Finding | DivergenceGroup) -> int:
    """Mixtures, and subjects that are wrong beside `reference`, repeat the pictures of simpler findings."""
    if isinstance(group, Finding):
        return len(group.defects)
    return 2 if REFERENCE in group.subjects and group.cls in ("miscompile", "crash") else 0


def illustrate(group: Finding | DivergenceGroup) -> Illustration:
    example = group.examples[0]
    if is_our_fault(group.what):
        return Illustration(None, "this case brought a worker down, so it is not run again here")
    if example.statements > _MAX_STATEMENTS:
        return Illustration(None, "the example is too large; “schedfuzz draw” on its case draws the part that matters")
    try:
        panels = kind_of(example.target_kind).panels(parse(example.program), example.observation(group.what))
        blocks, sea = (_address(draw(panels, "svg", [view])) for view in VIEWS)
    except NoPicture as reason:
        return Illustration(None, str(reason))
    except Exception as error:
        return Illustration(None, f"drawing it failed with {describe_error(error)}")
    description = " ".join(f"{panel.title}. {panel.caption}" for panel in panels)
    return Illustration(blocks, description, sea)


def _address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
