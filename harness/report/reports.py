"""The files that a run leaves for people and for CI."""

from pathlib import Path

from harness.campaign.summary import Summary
from harness.files import write_atomically
from harness.report import bug_report
from harness.report.junit import junit_xml
from harness.report.markdown import job_summary
from harness.report.page import report_html


def write_reports(summary: Summary, folder: Path) -> None:
    """The page comes last: it takes longest, and CI needs the other two even if the run is cut off there."""
    write_atomically(folder / "junit.xml", junit_xml(summary, folder))
    write_atomically(folder / "summary.md", job_summary(summary, folder))
    for finding in summary.findings:
        if text := bug_report.of_finding(finding, folder):
            write_atomically(folder / bug_report.path_of(finding), text)
    write_atomically(folder / "report.html", report_html(summary, folder))
