"""The pictures of a report. An example that cannot be drawn gets the reason instead, and costs nothing else."""

from base64 import b64encode
from typing import Final

from msgspec import Struct

from harness.campaign.examples import compilation_of
from harness.campaign.summary import DivergenceGroup, Finding, Summary
from harness.pictures.picture import draw
from harness.report.tables import subject_tallies
from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.attribution import HARNESS
from harness.targets.pipeline.panels import panels_of_run
from harness.targets.pipeline.protocol import describe

# Every run ends with a report, and a picture takes 10 to 20 ms.
_MAX_PICTURES: Final = 64
# A larger example would take long to run again, and its picture would explain little.
_MAX_STATEMENTS: Final = 200


class Illustration(Struct, frozen=True):
    #: A `data:` address. As an image an SVG can run nothing, and its ids cannot clash with another's.
    address: str | None
    #: What the picture says, or why there is none.
    description: str


def illustrations(summary: Summary) -> dict[str, Illustration]:
    """By case file. What fails the run is always drawn, and so is the simplest example of each defect."""
    simplest = {d.finding.case for subject in subject_tallies(summary) for d in subject.defects if d.finding}

    def is_essential(group: Finding | DivergenceGroup) -> bool:
        if isinstance(group, Finding):
            return len(group.defects) <= 1 or group.case in simplest
        return summary.fail_on_divergence

    groups: list[Finding | DivergenceGroup] = [*summary.findings, *summary.divergences]
    drawn = [group for group in groups if is_essential(group)]
    others = sorted((group for group in groups if not is_essential(group)), key=_redundancy)
    drawn += others[: max(_MAX_PICTURES - len(drawn), 0)]
    return {group.case: illustrate(group) for group in drawn}


def _redundancy(group: Finding | DivergenceGroup) -> int:
    """Mixtures, and subjects that are wrong beside `reference`, repeat the pictures of simpler findings."""
    if isinstance(group, Finding):
        return len(group.defects)
    return 2 if REFERENCE in group.subjects and group.cls in ("miscompile", "crash") else 0


def illustrate(group: Finding | DivergenceGroup) -> Illustration:
    if obstacle := _obstacle(group):
        return Illustration(None, obstacle)
    example = group.examples[0]
    has_inputs = example.witness is not None and example.witness.get("inputs") is not None
    try:
        panels = panels_of_run(compilation_of(example), example.setup, example.other, seek_inputs=has_inputs)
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
        return "the example is too large; “schedfuzz draw” on its case file draws the part that matters"
    if any(setup and setup.outsiders for setup in (example.setup, example.other)):
        if not example.answers:
            return "the example was not reduced, so the outside subject's answer was not recorded"
        if (group.kind if isinstance(group, Finding) else group.cls) in ("crash", "timeout"):
            return "a subject gave no answer"
    return None
