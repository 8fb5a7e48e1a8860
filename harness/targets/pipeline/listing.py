"""The subjects, their defects and the repairs, for people and as JSON."""

from typing import Any

from harness.subjects import catalogue
from harness.subjects.defects import STORIES
from harness.targets.pipeline import protocol
from harness.terminal import say


def describe_subjects() -> list[dict[str, Any]]:
    described: list[dict[str, Any]] = []
    for role, names in catalogue.NAMES.items():
        for name in names:
            defects = [
                {"name": defect.value, "effect": s.effect, "cause": s.cause, "repair": s.repair, "upstream": s.upstream}
                for defect in catalogue.defects_of(name)
                for s in [STORIES[defect]]
            ]
            described.append(
                {"kind": role, "name": name, "description": catalogue.DESCRIPTIONS[name], "defects": defects}
            )
        for name, point in sorted(protocol.installed(role).items()):
            described.append({"kind": role, "name": name, "description": f"installed: {point.value}", "defects": []})
    return described


def show_subjects() -> None:
    for subject in describe_subjects():
        say(f"{subject['kind']} {subject['name']}: {subject['description']}", "bold")
        for defect in subject["defects"]:
            say(f"  {defect['name']} ({defect['effect']})", "yellow")
            say(f"      cause:    {defect['cause']}")
            say(f"      repair:   {defect['repair'] or 'none'}")
            say(f"      upstream: {defect['upstream'] or 'none'}")
    say("\nNAME+DEFECT switches one repair on, and NAME+all all those of correctness.")
