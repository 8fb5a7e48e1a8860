"""`report.html`: one file that needs neither the network nor a script."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness import text
from harness.campaign.summary import Summary
from harness.report import around, bug_report, tables, wording
from harness.report.illustrations import illustrations
from harness.report.old_against_new import pair_reports
from harness.subjects.catalogue import DESCRIPTIONS
from oracles.graph import STRATEGIES


def report_html(summary: Summary, folder: Path) -> str:
    environment = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=text.counted, percent=text.percent, first_lines=text.first_lines, number="{:,}".format
    )
    environment.globals.update(
        wording=wording,
        around=around,
        bug_report=bug_report,
        folder=folder,
        fail_on_divergence=summary.fail_on_divergence,
        has_history=bool(summary.previous),
        pictures=illustrations(summary),
        anchors={group.case: f"case-{number}" for number, group in enumerate(summary.groups, 1)},
    )
    compared = pair_reports(summary)
    return environment.get_template("report.html.j2").render(
        summary=summary,
        subjects=tables.subject_tallies(summary),
        scores=tables.scores_by_subject(summary),
        pairs=tables.feature_pairs(summary),
        compared=compared,
        builds=tables.builds(summary),
        other_divergences=[group for group in summary.divergences if not any(group in p.groups for p in compared)],
        descriptions=DESCRIPTIONS,
        features=tables.features_in_play(summary),
        strategies=STRATEGIES,
    )


def _printable(value: object) -> object:
    return text.printable(value, keep="\n") if isinstance(value, str) and not isinstance(value, Markup) else value
