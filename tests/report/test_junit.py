from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from harness.report import junit


def junit_xml(summary):
    return junit.junit_xml(summary, Path("/out"))


def outcomes(summary):
    root = ElementTree.fromstring(junit_xml(summary))
    cases = {case.get("name"): {child.tag for child in case} - {"system-out"} for case in root.iter("testcase")}
    assert int(root.get("tests")) == len(cases) == sum(int(suite.get("tests")) for suite in root)
    assert int(root.get("failures")) == sum("failure" in tags for tags in cases.values())
    assert int(root.get("errors")) == sum("error" in tags for tags in cases.values())
    assert any(cases.values()) == bool(summary.exit_code)
    return cases


def test_only_new_findings_fail(summary_of, known, new):
    assert outcomes(summary_of([known, new])) == {
        "the run can be trusted": set(),
        "absent:careless ran": set(),
        "absent:careless: stale-read (new)": {"failure"},
        "killset ran": set(),
        "killset: stale-read (any-kill-missed)": set(),
        "killset+all ran": set(),
    }


def test_an_accepted_finding_passes(summary_of, new):
    accepted = replace(new, new=False, known_by="corpus", accepted_by="corpus/mine.case")
    assert outcomes(summary_of([accepted]))["absent:careless: stale-read (accepted)"] == set()


def test_a_failure_says_how_to_reproduce_it(summary_of, new):
    failure = ElementTree.fromstring(junit_xml(summary_of([new]))).find(".//failure")
    assert failure.get("message") == new.examples[0].explanation
    assert new.program in failure.text
    assert f"schedfuzz compare /out/{new.case} --scheduler absent:careless" in failure.text


def test_every_test_case_has_a_time_and_they_add_up_to_the_runs(summary_of, known, new):
    root = ElementTree.fromstring(junit_xml(summary_of([known, new])))
    for tag in ("testcase", "testsuite"):
        assert sum(float(element.get("time")) for element in root.iter(tag)) == float(root.get("time")) == 2


def test_a_doubt_is_an_error(summary_of):
    assert outcomes(summary_of(doubts=["nothing was checked"]))["nothing was checked"] == {"error"}


@pytest.mark.parametrize(("asked", "expected"), [(False, set()), (True, {"failure"})])
def test_divergences_fail_only_if_asked_to(summary_of, divergence, asked, expected):
    summary = summary_of([], [divergence], fail_on_divergence=asked)
    assert outcomes(summary)["killset against reference: quality"] == expected


def test_text_from_users_stays_text(summary_of, new, hostile):
    text, shown = hostile
    finding = replace(new, subject=text, program=text, examples=[replace(new.examples[0], explanation=text)])
    root = ElementTree.fromstring(junit_xml(summary_of([finding], doubts=[text], claims=[text])))
    assert root.find(".//failure").get("message") == root.find(".//error").get("message") == shown
    assert shown in root.find(".//failure").text
    assert shown in [suite.get("name") for suite in root]
