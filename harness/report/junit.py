"""`junit.xml`. It has a failure or an error exactly if the run's exit code is not 0."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.campaign.summary import DivergenceGroup, Finding, Summary
from harness.report import wording
from harness.report.tables import subject_tallies
from harness.text import counted, printable


def junit_xml(summary: Summary, folder: Path) -> bytes:
    root = Element("testsuites", name="schedfuzz", time=str(summary.seconds))
    _add_run(SubElement(root, "testsuite", name="run", time=str(summary.seconds)), summary)
    for subject in subject_tallies(summary):
        _add_subject(SubElement(root, "testsuite", name=printable(subject.name)), subject.name, summary, folder)
    if summary.divergences:
        suite = SubElement(root, "testsuite", name="divergences")
        for group in summary.divergences:
            name = f"{wording.sides(group)}: {group.cls}"
            _add_group(suite, name, group, group.cls if summary.fail_on_divergence else None, folder)
    # The subjects share one search, so its time stands once, on the first test case.
    for number, case in enumerate(root.iter("testcase")):
        case.set("time", "0" if number else str(summary.seconds))
    for element in (root, *root):
        element.attrib.setdefault("time", "0")
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _add_run(suite: Element, summary: Summary) -> None:
    for problem in summary.problems:
        SubElement(_add_case(suite, problem), "error", type="doubt", message=printable(problem))
    if summary.replay_failed:
        SubElement(_add_case(suite, "the corpus replays"), "failure", type="replay", message="see replay.xml")
    if not summary.problems:
        _add_case(suite, "the run can be trusted")
    if notes := [*wording.targets(summary), *summary.claims, *wording.incidents(summary)]:
        SubElement(suite, "system-out").text = "\n".join(map(printable, notes))


def _add_subject(suite: Element, subject: str, summary: Summary, folder: Path) -> None:
    """The subject's own case keeps it on a dashboard when it has no finding. A new one fails once, by itself."""
    findings = [finding for finding in summary.findings if finding.subject == subject]
    tally = f"{counted(len(findings), 'finding')}, {sum(finding.new for finding in findings)} new"
    SubElement(_add_case(suite, f"{subject} ran"), "system-out").text = tally
    for finding in findings:
        cause = " + ".join(finding.defects) or f"{wording.status(finding)} {finding.bug}".strip()
        name = f"{subject}: {finding.kind} ({cause})"
        _add_group(suite, name, finding, finding.kind if finding.new else None, folder)


def _add_group(suite: Element, name: str, group: Finding | DivergenceGroup, failure: str | None, folder: Path) -> None:
    case, explanation = _add_case(suite, name), printable(wording.explanation(group))
    if failure:
        details = SubElement(case, "failure", type=printable(failure), message=explanation or printable(name))
    else:
        details = SubElement(case, "system-out")
    program, facts = group.program, {}
    if isinstance(group, Finding):
        program, facts = wording.code(group, folder), wording.facts(group)
    paragraphs = [
        f"{counted(group.count, 'case')}, such as this one: {explanation}",
        printable(program.rstrip(), keep="\n"),
        *(["\n".join([printable(f"{label}: {text}") for label, text in facts.items()])] if facts else []),
        f"To reproduce: {printable(wording.command(group, folder))}",
    ]
    details.text = "\n\n".join(paragraphs)


def _add_case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=f"schedfuzz.{suite.get('name')}", name=printable(name))
