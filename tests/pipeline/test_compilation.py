"""Attribution, witnesses and divergences."""

import pytest

from harness.language.syntax.parser import parse
from harness.subjects import catalogue
from harness.targets.pipeline.attribution import diagnose
from harness.targets.pipeline.comparison import compare
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.divergence import Comparer
from harness.targets.pipeline.matrix import Selection, matrix
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from harness.targets.pipeline.witness import with_inputs
from harness.targets.target import Failure
from oracles.schedule_judge import ScheduleJudge, Verdict
from tests.support import ANY_KILL_MISSED, compilation_of


@pytest.mark.parametrize(
    ("text", "setup", "failure"),
    [
        (
            "call[a, b](); x = @a; if (p1) { } repeat (p0) { @a = 1; } return x;",
            Setup(scheduler="killmap"),
            Failure("killmap", "stale-read", ("sunk-into-killing-loop",)),
        ),
        (
            "call[a, b](); y = @b; @c = y; x = @a; repeat (p0) { @a = 1; } return x;",
            Setup(scheduler="killmap"),
            Failure("killmap", "crash", ("sunk-into-killing-loop", "location-mismatch")),
        ),
        (
            "x = @a; repeat (p0) { call(); } return x;",
            Setup(scheduler="killset"),
            Failure("killset", "stale-read", ("any-kill-missed", "loop-body-unseen")),
        ),
        (
            "x = @a; repeat (p0) { call(); } return x;",
            Setup(scheduler="killset+any-kill-missed"),
            Failure("killset+any-kill-missed", "stale-read", ("loop-body-unseen",)),
        ),
        (
            "x = @b; repeat (p0) { @a = 1; } call(); if (p1) { } @c = @a; return x;",
            Setup("nodewise", "killset"),
            Failure("killset", "stale-read", ("any-kill-missed",)),
        ),
        (
            "x = @b; repeat (p0) { @a = 1; } @c = @a; call(); if (p1) { } return x;",
            Setup("nodewise", "killset"),
            Failure("nodewise", "wrong-last-access", ("exit-forgets-loop",)),
        ),
    ],
)
def test_a_failure_gets_a_minimal_set_of_repairs_of_the_first_wrong_stage(text, setup, failure):
    assert diagnose(compilation_of(text), setup)[0] == failure


@pytest.mark.parametrize("name", ["killset", "unaware"])
def test_a_known_defect_hides_no_new_bug(monkeypatch, name):
    original = catalogue.SCHEDULERS[name]

    def losing_the_condition(graph, strategy, repairs):
        blocks = original(graph, strategy, repairs)
        return {block: [id for id in listed if graph.nodes[id].op != "less"] for block, listed in blocks.items()}

    monkeypatch.setitem(catalogue.SCHEDULERS, name, losing_the_condition)
    assert diagnose(compilation_of(ANY_KILL_MISSED), Setup(scheduler=name))[0] == Failure(name, "placement")


def test_a_trusted_reference_phase_still_gets_the_blame_that_it_earns(monkeypatch):
    monkeypatch.setitem(catalogue.PHASES, "reference", catalogue.PHASES["nodewise"])
    program = parse("x = @b; repeat (p0) { @a = 1; } @b = @a; return x;")
    compilation = Compilation(program, Runner(), trusts_reference=True)
    assert compilation.run(Setup(scheduler="unaware")).blamed == "phase"


def test_a_wrong_result_that_no_static_oracle_explains_is_the_harnesss_fault(monkeypatch):
    monkeypatch.setattr(ScheduleJudge, "judge", lambda self, schedule: Verdict([], {}))
    failure, (violation,) = diagnose(compilation_of(ANY_KILL_MISSED), Setup(scheduler="killset"))
    assert failure == Failure("harness", "wrong-result")
    assert "the program returns 970 and the schedule returns 1970" in violation.message


@pytest.mark.parametrize(
    ("text", "setup", "inputs", "outcome"),
    [
        (ANY_KILL_MISSED, Setup(scheduler="killset"), {"p0": 0}, "returns 970 and the schedule returns 1970"),
        (ANY_KILL_MISSED.replace("< 1", "== 77"), Setup(scheduler="killset"), {"p0": 77}, "with p0=77"),
        ("repeat (p0) { @a = 1; } return @a;", Setup("nodewise"), {"p0": 1}, "returns 1 and the schedule returns 970"),
        (ANY_KILL_MISSED.replace("p0", "5"), Setup(scheduler="killset"), None, "no inputs were found"),
    ],
)
def test_witnesses(text, setup, inputs, outcome):
    compilation = compilation_of(text)
    (violation,) = with_inputs(compilation, compilation.run(setup))
    assert violation.witness.inputs == inputs
    assert compilation.graph.nodes[violation.witness.killer].op in ("call", "write")
    assert outcome in violation.explanation


@pytest.mark.parametrize(
    ("text", "cls", "better"),
    [
        (ANY_KILL_MISSED, "miscompile", "killmap"),
        ("x = @a; repeat (p0) { @a = 1; } return x;", "miscompile", "killset"),
        ("call[a, b](); x = @a; if (p0) { } return x;", "crash", "killmap"),
        ("@a = 1; x = @a; if (p0) { } return x;", "quality", "killmap"),
        ("call[a, b](); return @a;", None, None),
        ("x = @a; @a = 1; return x;", None, None),
    ],
)
def test_old_against_new(text, cls, better):
    found = Comparer(compilation_of(text)).diverge(Setup(scheduler="killmap"), Setup(scheduler="killset"))
    assert ((found.cls, found.better) if found else (None, None)) == (cls, better)


def test_another_place_in_the_same_block_is_neutral():
    def early(graph, strategy):
        return catalogue.SCHEDULERS["reference"](graph, "earliest", frozenset())

    compilation = Compilation(parse("x = @a; @b = 1; return x;"), Runner(functions={("scheduler", "m:early"): early}))
    assert Comparer(compilation).diverge(Setup(scheduler="m:early"), Setup()).cls == "neutral"


def test_a_loss_of_quality_is_attributed():
    comparison = compare(compilation_of("@a = 1; x = @a; if (p0) { } return x;"), Selection(schedulers=("killset",)))
    assert {tuple(found.defects) for found in comparison.divergences} == {("pinned-by-last-access",)}


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        (Selection(schedulers=("killmap", "iterative")), ["killmap", "iterative"]),
        (Selection(phases=("draft",)), ["draft"]),
        (Selection(("draft",), ("killset",)), ["draft", "killset", "draft/killset"]),
        (Selection(("draft", "nodewise"), ("killset",)), ["draft", "nodewise", "killset", "nodewise/killset"]),
    ],
)
def test_naming_subjects_runs_those_alone(selection, names):
    assert [setup.name for setup in matrix(selection, "latest", "open").setups] == names


def test_cross_runs_every_pair_and_the_2015_schedulers_get_the_open_form():
    setups = matrix(Selection(cross=True), "latest", "closed").setups
    assert len(setups) == len(catalogue.PHASES) * len(catalogue.SCHEDULERS)
    assert {setup.scheduler for setup in setups if setup.form == "open"} == {"locationset", "iterative"}
