"""Summaries made by the product's own reduction, from programs that are known to fail."""

import pytest

from harness.campaign.buckets import described
from harness.campaign.folder import case_path
from harness.campaign.summary import DivergenceGroup, Example, Finding, Part, Reach, Summary
from harness.language.syntax.parser import parse
from harness.subjects.catalogue import SCHEDULERS
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from harness.targets.pipeline.target import Pipeline
from tests.support import reduced

HOSTILE = [
    '<script>alert(1)</script><img src=x onerror="alert(2)">',
    "&amp; &lt; &#0; &bogus; ]]> --> <!--",
    '"\'>]; evil -> node [label="x',
    r"\N \G \\ \l ends in \ ".strip(),
    'charset="bogus" {{ 7 * 7 }} %s',
    "`a` ``` | [x](y) **b** @someone",
    "日本語 😀",
]


@pytest.fixture(params=[*((text, text) for text in HOSTILE), ("a\0b\x1b\ud800\uffff\r", r"a\x00b\x1b\ud800\uffff\r")])
def hostile(request):
    """A text from a user, and how it must read when shown."""
    return request.param


def _group(found):
    origin = {"size": 9, "index": 3, "engine": "random", "seed": 1, "target": "pipeline", "target_kind": "pipeline"}
    example = Example(**origin, reduced=True, **described(found.source, found.observation, Pipeline()))
    shown = {"program": example.program, "statements": example.statements}
    return {"count": 5, "examples": [example], "case": case_path(found.observation.what), **shown}


def _finding(program, setup, runner):
    found = reduced(parse(program), setup, runner=runner)
    failure = found.observation.what
    return Finding(
        **_group(found),
        subject=failure.subject,
        kind=failure.kind,
        defects=list(failure.defects),
        new=not failure.defects,
        first_seen_seconds=0.5,
        first_seen_case=3,
    )


@pytest.fixture
def known():
    return _finding("x = @a; if (p0 < 1) { call(); } return x;", Setup(scheduler="killset"), Runner())


@pytest.fixture
def new():
    """A stale read by an outside scheduler, which cannot be imported."""

    def careless(graph, strategy):
        return SCHEDULERS["unaware"](graph, strategy, frozenset())

    runner = Runner(functions={("scheduler", "absent:careless"): careless})
    return _finding("x = @a; @a = 1; return x;", Setup(scheduler="absent:careless"), runner)


@pytest.fixture
def divergence():
    found = reduced(parse("@a = 1; if (p0 < 1) { } return @a;"), Setup(scheduler="killset"), Setup())
    return DivergenceGroup(**_group(found), subjects=("killset", "reference"), cls="quality", better={"reference": 5})


@pytest.fixture
def summary_of():
    def make(findings=(), divergences=(), doubts=(), **fields):
        subjects = ["killset", "killset+all"]
        part = Part(engine="random", seed=1, shard=1, shards=1, subjects=subjects, cases=200, seconds=2, ended="cases")
        defaults = {"cases": 200, "seconds": 2, "claims": [], "parts": [part], "scores": [], "reach": Reach(nodes=1)}
        return Summary(
            findings=list(findings), divergences=list(divergences), problems=list(doubts), **defaults | fields
        )

    return make
