"""A finding on a VM as plain text, to paste into that VM's bug tracker."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from harness.campaign.summary import Finding
from harness.report import wording
from harness.text import printable

SUFFIX: Final = ".report.txt"


def bug_report(title: str, facts: Mapping[str, str], source: str = "") -> str:
    width = max(map(len, facts), default=0) + 2
    lines = [title, "", *(f"{label + ':':<{width}}{text}" for label, text in facts.items())]
    return "".join([f"{printable(line)}\n" for line in lines]) + (f"\n{source}" if source else "")


def path_of(finding: Finding) -> str:
    return finding.case.removesuffix(".case") + SUFFIX


def of_finding(finding: Finding, folder: Path) -> str | None:
    """None unless it has a program that needs only the VM."""
    source = wording.standalone(finding, folder)
    if source is None or "command" not in finding.examples[0].evidence:
        return None
    title = f"{finding.kind.replace('-', ' ').capitalize()} in {finding.subject}: {wording.explanation(finding)}"
    # The comment at its top says all this again.
    return bug_report(title, wording.facts(finding), re.sub(r"(?m)^//.*\n", "", source))
