"""A run on VMs is reported in their language."""

import re

import pytest
from msgspec.structs import replace

from harness.campaign.summary import Example, Finding, Gone, KnownBug, Reach, TargetTally
from harness.language.emit.js import standalone
from harness.language.emit.jtreg import JavaTest, Rounds
from harness.language.syntax.parser import parse
from harness.report import wording
from harness.report.reports import write_reports
from harness.report.terminal_verdict import show_summary
from harness.targets.jvm.regression import jtreg_source
from harness.targets.target import DefaultFlags
from tests.report.test_page import Page
from tests.support import write

PROGRAM = "function twice(x) { return x + x; }\ny = twice(p0);\n@a = y;\n"
COMMAND = f"java {'-XX:+Long ' * 50}Reproducer"
EVIDENCE = {"call": "run(2)", "expected": "a = 4", "got": "a = 970", "command": COMMAND, "vm": "A VM 21"}


def finding_in(folder, suffix, source, evidence=EVIDENCE):
    write(folder / f"findings/lost{suffix}", source)
    origin = {"size": 9, "index": 3, "engine": "random", "seed": 1, "settings": {}, "flags": ()}
    example = Example(**origin, target="hotspot-21", target_kind="hotspot", evidence=evidence, reduced=True)
    return Finding(
        subject="hotspot-21", kind="wrong-result", defects=[], new=True, first_seen_seconds=1, first_seen_case=3,
        case="findings/lost.case", files=(f"findings/lost{suffix}",), program=PROGRAM, examples=[example], bug="lost",
        hidden_by=("Inline",), builds={"hotspot-21": "wrong-result", "hotspot-17": "passed"},
        priority="high", default_flags=DefaultFlags(True, "java THIS_FILE.java", "return 1;", 9),
    )  # fmt: skip


@pytest.fixture
def reports(tmp_path, summary_of, capsys):
    def of(*findings):
        targets = [TargetTally("hotspot-21", "21.0.10", passed=9, failed=1)]
        summary = summary_of(findings, targets=targets, reach=Reach(), also={"hotspot-17": "17.0.3"})
        summary = replace(summary, parts=[replace(summary.parts[0], subjects=["hotspot-21"])])
        write_reports(summary, tmp_path)
        show_summary(summary, tmp_path)
        texts = {
            name: (tmp_path / name).read_text() for name in ("summary.md", "junit.xml", "findings/lost.report.txt")
        }
        page = Page(re.sub(r"(?s)<style>.*</style>", "", (tmp_path / "report.html").read_text()))
        return texts | {"terminal": capsys.readouterr().out, "page": page.text}

    return of


def test_each_report_has_the_java_the_command_the_values_the_builds_and_the_priority(tmp_path, reports):
    source = jtreg_source(JavaTest(parse(PROGRAM), (Rounds(1, ((2,),)),)), [])
    finding = finding_in(tmp_path, ".java", source)
    for name, text in reports(finding, replace(finding, bug="other")).items():
        for words in ("static int run(int p0) {", "return x + x;", COMMAND, "a = 4", "a = 970", "switching off Inline"):
            assert words in text, name
        assert re.search(
            r"(?s)Priority\W*high, since its .default.java, which has longer loops,.*Passes on\W*hotspot-17", text
        )
        assert not re.search(r"(?i)defect|divergence|picture|repair", text), name


def test_javascript_is_shown_too_and_a_file_outside_the_folder_is_not(tmp_path):
    finding = finding_in(tmp_path / "out", ".js", standalone(parse(PROGRAM)))
    code = wording.code(finding, tmp_path / "out")
    assert re.findall(r"function (\w+)", code) == ["run", "run_twice"]
    write(tmp_path / "secret.js", "function run() {\n}")
    elsewhere = replace(finding, case="../secret.case", files=("../secret.js",))
    assert wording.code(elsewhere, tmp_path / "out") == PROGRAM


def test_a_vms_words_stay_text(tmp_path, reports, hostile):
    text, shown = hostile
    texts = reports(finding_in(tmp_path, ".java", "class A {}", EVIDENCE | {"got": text}))
    assert all(shown in texts[name] for name in ("page", "terminal", "summary.md", "findings/lost.report.txt"))


def test_an_accepted_bug_has_gone_only_if_its_case_passes(summary_of):
    gone = [Gone(subject="hotspot-21", kind="wrong-result", bug=name, since="", last_seen="") for name in "abc"]
    bugs = [KnownBug(name="a", case=""), KnownBug(name="b", case="", seems_fixed=True)]
    assert wording.gone(summary_of(gone=gone, bugs=bugs)) == gone[1:]
