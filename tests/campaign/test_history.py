"""Which findings of different runs are one bug."""

import pytest
from msgspec.structs import replace

from harness.campaign.history import History, is_same_bug, merged_keys
from harness.campaign.summary import Example, Finding, Reach, Summary
from harness.report.wording import age

LOOP, SWITCH = "repeat (p0) { call(); }", "switch (p0) { case 0 { @a = 1; } default { } }"


def finding(bug, when, *programs, **fields):
    origin = {"size": 1, "index": 1, "engine": "random", "seed": 1, "target": "run", "target_kind": "run"}
    examples = [Example(**origin, settings={}, flags=(), reduced=True, program=program) for program in programs]
    fields = {"subject": "run", "kind": "wrong-result", "defects": [], "new": True, **fields}
    seen = {"first_seen_seconds": 0, "first_seen_case": 0}
    return Finding(bug=bug, when=[when], program=programs[0], examples=examples, **seen, **fields)


def after(*findings):
    rest = {"problems": [], "claims": [], "parts": [], "divergences": [], "scores": [], "reach": Reach()}
    return History([Summary(date="2020-01-01", cases=1, seconds=1, findings=list(findings), **rest)], "2020-01-02")


OLD = finding("old", ["Invoke in Repeat"], LOOP)


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        (finding("new", ["Invoke in Loop"], "while (p0 < 1) { call(); }"), True),
        (finding("new", ["Invoke in Repeat"], SWITCH), True),
        (finding("new", ["Write in Switch"], SWITCH), False),
        (finding("old", ["Invoke in Repeat"], LOOP, subject="other"), False),
        (finding("old", ["Invoke in Repeat"], LOOP, subject="other", builds={"run": "wrong-result"}), True),
        (finding("old", ["Invoke in Repeat"], LOOP, kind="crash"), False),
    ],
)
def test_one_bug_or_two(other, is_same):
    assert is_same_bug(OLD, other) == is_same_bug(other, OLD) == is_same


def test_a_bug_that_no_optimization_hides_is_not_one_that_needs_an_optimization():
    other = finding("new", ["Invoke in Repeat", "hidden by: Unroll"], "repeat (p1) { call(); }", hidden_by=("Unroll",))
    other.examples[0] = replace(other.examples[0], fault=tuple(other.when[0]))
    assert not is_same_bug(OLD, other)


def test_a_program_that_is_a_shape_of_tonights_finding_has_not_gone():
    tonight = finding("known", ["Write in Switch"], SWITCH, LOOP, new=False, known_by="corpus")
    assert after(OLD).gone([tonight], ["run"]) == []
    assert [each.bug for each in after(OLD).gone([replace(tonight, examples=tonight.examples[:1])], ["run"])] == ["old"]


def test_an_accepted_bug_is_never_first_seen_in_this_run():
    (accepted,) = after(OLD).continued([finding("known", ["Switch"], SWITCH, new=False, known_by="corpus")])
    assert age(accepted) == "not seen in the earlier runs"


def test_a_bug_keeps_its_name_and_its_date_unless_a_user_has_named_it():
    tonight = finding("new", ["Invoke in Loop"], LOOP)
    for each, name in ((tonight, "old"), (replace(tonight, known_by="corpus"), "new")):
        assert [(one.bug, one.since) for one in after(OLD).continued([each])] == [(name, "2020-01-01")]


def test_two_findings_that_one_run_has_told_apart_do_not_merge():
    other = finding("other", ["Invoke in Loop"], LOOP)
    assert set(merged_keys([[OLD], [other]]).values()) == {OLD.what}
    assert set(merged_keys([[OLD, other], [other]]).values()) == {OLD.what, other.what}
