from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from threading import Event

import pytest
from msgspec.structs import replace

from harness.campaign.run import run
from harness.campaign.summary import ComparedPair, Reach, TargetTally
from harness.report import illustrations
from harness.report.markdown import job_summary
from harness.report.page import report_html as html_of
from harness.report.reports import write_reports
from harness.targets.target import Score
from tests.support import plan_of


def report_html(summary):
    return html_of(summary, Path("/out"))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        self.words = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    @property
    def pictures(self):
        """Of the blocks. Each is followed by its sea of nodes."""
        return self.images[::2]

    @property
    def images(self):
        return [b64decode(source.removeprefix("data:image/svg+xml;base64,")).decode() for source in self.values("src")]


def test_a_real_run_gives_a_page_that_stands_alone(tmp_path):
    plan = plan_of("killset", seed=1, cases=60)
    summary, folder = run(plan, tmp_path, lambda progress: None, Event())
    write_reports(summary, folder)
    assert {"report.html", "junit.xml", "summary.md"} <= {path.name for path in folder.iterdir()}
    page = Page((folder / "report.html").read_text(encoding="utf-8"))
    assert len(page.pictures) == len(summary.findings) + len(summary.divergences) > 1
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))
    assert not {"script", "link", "iframe", "object"} & {tag for tag, _ in page.tags}
    assert all(finding.program.strip() in page.text for finding in summary.findings)


def test_a_finding_has_its_cause_witness_shapes_and_command(summary_of, known):
    known.examples.append(replace(known.examples[0], program="another_shape = @a;\n", explanation="its own fault"))
    page = Page(report_html(summary_of([known])))
    assert "schedfuzz: nothing new" in page.words
    assert "any-kill-missed: Kill sets match by exact name" in page.words
    assert known.examples[0].explanation in page.words
    assert "Other reduced shapes another_shape = @a;its own fault" in page.words
    assert f"schedfuzz compare /out/{known.case} --scheduler killset --strategy" in page.words
    assert "loop-body-unseen: not seen" in page.words
    assert "No violation: killset+all" in page.words


def test_a_new_finding_comes_first_and_is_drawn_from_the_recorded_answer(summary_of, known, new):
    page = Page(report_html(summary_of([known, new])))
    assert "schedfuzz: 1 new finding" in page.words
    assert "absent:careless" in page.pictures[0]
    assert "the read: runs after the killer" in page.pictures[0]
    assert all(words in page.images[1] for words in ("The sea of nodes", "memory edge", "killer: may overwrite"))
    assert "the program returns 970" in page.values("alt")[0].lower()


def test_scores_and_reach_are_shares(summary_of):
    score = Score("killset", "latest", reads=10_000, placed_best=9_999, executed=30, executed_by_reference=20)
    pairs = {"branch": ["loop"], "loop": ["branch"]}
    reach = Reach(
        nodes=1, immovable_cases=50, executions=40, inconclusive=4, features={"loop": 20}, feature_pairs=pairs
    )
    words = Page(report_html(summary_of(scores=[score], reach=reach))).words
    for expected in ("99.9% 1.50", "25.0% of the cases", "10.0% of 40 executions", "Pairs of features 1 of"):
        assert expected in words


def test_a_run_that_checked_nothing_clears_no_subject(summary_of):
    summary = summary_of(doubts=["nothing was checked"], cases=0)
    summary.parts[0] = replace(summary.parts[0], cases=0)
    words = Page(report_html(summary)).words
    assert "the run cannot be trusted" in words
    assert "Problems nothing was checked" in words
    assert "No violation" not in words


@pytest.mark.parametrize(
    ("of_finding", "of_example", "reason"),
    [
        ({}, {"program": "not a program"}, "drawing it failed"),
        ({}, {"statements": 5000}, "too large"),
        ({}, {"evidence": {}, "reduced": False}, "answer was not recorded"),
        ({"kind": "timeout"}, {}, "gave no answer"),
        ({"subject": "harness", "kind": "crash"}, {}, "not run again"),
    ],
)
def test_an_example_that_cannot_be_drawn_costs_only_its_picture(summary_of, known, new, of_finding, of_example, reason):
    broken = replace(new, examples=[replace(new.examples[0], **of_example)], **of_finding)
    page = Page(report_html(summary_of([broken, known])))
    assert reason in page.words
    assert len(page.pictures) == 1


def test_a_divergence_that_was_not_reduced_is_drawn_only_if_it_fails_the_run(summary_of, known, divergence):
    unreduced = replace(divergence, examples=[replace(divergence.examples[0], reduced=False)], case="unreduced")
    summary = summary_of([known], [divergence, unreduced])
    assert set(illustrations.illustrations(summary)) == {known.case, divergence.case}
    assert "unreduced" in illustrations.illustrations(replace(summary, fail_on_divergence=True))


def test_a_phase_that_passed_by_execution_alone_is_said_to(summary_of):
    summary = summary_of(targets=[TargetTally("pipeline", counts={"tested and not proven for mine": 40, "runs": 3})])
    for text in (report_html(summary), job_summary(summary, Path("/out"))):
        assert "mine: tested and not proven in 40 cases" in text


def test_a_failed_replay_is_told_beside_new_findings(summary_of, new):
    summary = summary_of([new], replay_failed=True)
    for text in (summary.verdict, report_html(summary), job_summary(summary, Path("/out"))):
        assert "1 new finding, and the replay of the corpus failed" in text


def test_text_from_users_stays_text(summary_of, known, divergence, hostile):
    def page_with(text):
        example = replace(known.examples[0], explanation=text)
        finding = replace(known, subject=text, defects=[text], program=text, accepted_by=text, examples=[example])
        diverged = replace(divergence, subjects=(text, text), better={text: 1})
        summary = summary_of([finding], [diverged], [text], claims=[text], scores=[Score(text, "latest", 2, 1)])
        summary.parts[0] = replace(summary.parts[0], subjects=[text], incidents=[text])
        return Page(report_html(summary).encode().decode())

    text, shown = hostile
    page, tame = page_with(text), page_with("PLACEHOLDER")
    assert page.tags == tame.tags
    assert page.text == tame.text.replace("PLACEHOLDER", shown)


def test_old_against_new_comes_before_the_divergences_from_reference(summary_of, divergence):
    old_and_new = replace(divergence, subjects=("killmap", "killset"), better={"killmap": 5}, case="other")
    words = Page(
        report_html(summary_of([], [divergence, old_and_new], compared=[ComparedPair(("killmap", "killset"), 9)]))
    ).words
    expected = ["killmap: the old", "killmap against killset: killmap is better in 5", "killset against reference"]
    assert sorted(expected, key=words.index) == expected
