"""Which subjects are given which features, and what becomes of a case that one cannot take."""

import pytest

import schedfuzz
from harness.language.features import ALL, NONE
from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.subjects.catalogue import HISTORICAL
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.session import PipelineSession
from harness.targets.pipeline.setups import Setup, variant_of
from harness.targets.pipeline.target import Pipeline
from harness.targets.target import Job, NoPicture, Options
from oracles.errors import InputError

VOLATILE = parse("$v: volatile int; x = @a; if (p0 < 1) { y = $v; } return x;")
MINE = "builtins:print"


def pipeline(**options):
    return Pipeline.from_options(None, Options(**options))


@pytest.mark.parametrize(
    ("options", "features"),
    [
        ({}, NONE),
        ({"schedulers": ["reference", "unaware"]}, ALL),
        ({"schedulers": ["reference", "killset+all"], "features": "all"}, NONE),
        ({"phases": ["nodewise"], "schedulers": ["reference"]}, NONE),
        ({"schedulers": [MINE]}, NONE),
        ({"schedulers": [MINE], "features": "arrays,copy"}, {"arrays", "copy"}),
    ],
)
def test_a_pipeline_takes_what_all_its_subjects_take(options, features):
    assert pipeline(**options).features == features


@pytest.mark.parametrize("source", [VOLATILE, lower(VOLATILE)], ids=["program", "graph"])
@pytest.mark.parametrize(
    ("features", "status"), [(None, "unsupported"), ("arrays", "unsupported"), ("volatile", "passed")]
)
def test_an_outside_subject_sees_nothing_new_unless_asked(source, features, status):
    seen = []

    def mine(graph, strategy):
        seen.append(graph)
        return schedfuzz.schedule(graph, strategy)

    selection = pipeline(schedulers=[MINE], features=features).selection
    session = PipelineSession(selection, Runner(functions={("scheduler", MINE): mine}))
    for job in (Job(source), Job(source, number=1), Job(source, variant_of(Setup(scheduler=MINE)))):
        assert session.result(job).status == status
    assert session.compare(source, ()).result.status == status
    assert bool(seen) == (status == "passed")


def test_the_others_go_on_where_a_historical_subject_is_passed_over():
    session = pipeline().open()
    result = session.result(Job(VOLATILE))
    assert {seen.what.subject for seen in result.observations if hasattr(seen.what, "kind")} == {"unaware"}
    assert {name.removeprefix("unsupported by ").partition("+")[0] for name in result.counts} == HISTORICAL
    assert HISTORICAL.isdisjoint(score.subject for score in result.graphs.scores)
    assert {"subject": "killset", "features": ["volatile"]} in session.compare(VOLATILE, ()).json["unsupported"]


def test_a_historical_subject_is_frozen_even_on_a_program_whose_graph_is_of_version_1():
    counted = parse("for (i = 0; i < 3; i += 1) { @a = i; }")
    assert schedfuzz.graph_to_json(lower(counted))["version"] == 1
    session = pipeline(schedulers=["killset"], features="all").open()
    assert session.result(Job(counted)).status == "unsupported"
    with pytest.raises(NoPicture, match="not given to killset"):
        session.panels(counted, None)


def test_the_api_refuses_to_give_a_historical_subject_anything_new():
    with pytest.raises(InputError, match="nodewise takes only graphs of version 1, and this one needs volatile"):
        schedfuzz.float_reads(lower(VOLATILE), "nodewise")
    with pytest.raises(InputError, match="killset takes only graphs of version 1"):
        schedfuzz.schedule(schedfuzz.float_reads(lower(VOLATILE)), scheduler="killset")
    with pytest.raises(InputError, match="unsupported"):
        schedfuzz.assert_correct(VOLATILE, scheduler="killset")
