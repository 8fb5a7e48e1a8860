"""The pictures of a report. An example that cannot be drawn gets the reason instead, and costs nothing else."""

from base64 import b64encode
from typing import Final

from msgspec import Struct

from harness.campaign.examples import trial_of
from harness.campaign.summary import DivergenceGroup, Finding, Summary
from harness.report.panels import panels_of_run
from harness.report.picture import draw
from harness.subjects.protocol import describe
from harness.trial.attribution import HARNESS

# Every run ends with a report, so beyond its new findings the report draws only so many groups.
_MAX_PICTURES: Final = 64
# A larger example would take long to run again, and its picture would explain little.
_MAX_STATEMENTS: Final = 200


class Illustration(Struct, frozen=True):
    #: A `data:` address. As an image an SVG can run nothing, and its ids cannot clash with another's.
    address: str | None
    #: What the picture says, or why there is none.
    description: str


def illustrations(summary: Summary) -> dict[str, Illustration]:
    """By case file. Mixtures of known defects and divergences that a finding already shows come last."""
    groups: list[Finding | DivergenceGroup] = [*summary.findings, *summary.divergences]
    limit = _MAX_PICTURES + sum(finding.new for finding in summary.findings)
    return {group.case: illustrate(group) for group in sorted(groups, key=_urgency)[:limit]}


def _urgency(group: Finding | DivergenceGroup) -> tuple[int, int]:
    if isinstance(group, Finding):
        return (0 if len(group.defects) <= 1 else 3), -1 if group.new else len(group.defects)
    return (1 if group.cls in ("quality", "neutral") else 2), 0


def illustrate(group: Finding | DivergenceGroup) -> Illustration:
    if obstacle := _obstacle(group):
        return Illustration(None, obstacle)
    example = group.examples[0]
    try:
        panels = panels_of_run(trial_of(example), example.setup, example.other)
        svg = draw(panels, "svg")
    except Exception as error:
        return Illustration(None, f"drawing it failed with {describe(error)}")
    description = " ".join(f"{panel.title}. {panel.caption}" for panel in panels)
    return Illustration(f"data:image/svg+xml;base64,{b64encode(svg).decode()}", description)


def _obstacle(group: Finding | DivergenceGroup) -> str | None:
    if not group.examples:
        return "it has no example"
    example = group.examples[0]
    if isinstance(group, Finding) and group.subject == HARNESS and group.kind != "wrong-result":
        return "this case brought a worker down, so it is not run again here"
    if example.statements > _MAX_STATEMENTS:
        return "the example is too large; `schedfuzz draw` on its case file draws the part that matters"
    if any(setup and setup.outsiders for setup in (example.setup, example.other)):
        if not example.answers:
            return "the example was not reduced, so the outside subject's answer was not recorded"
        if (group.kind if isinstance(group, Finding) else group.cls) in ("crash", "timeout"):
            return "a subject gave no answer"
    return None
