"""Floating writes and irreducible flow, for a scheduler that says that it supports them."""

import json
from contextlib import closing

import pytest
from msgspec.structs import replace

import schedfuzz
from examples.store_scheduler import Scheduler, schedule
from harness.language.features import ALL, FEATURES, NONE
from harness.targets.connection import supports_of
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.executions import Executor
from harness.targets.pipeline.matrix import BASELINE, Selection, matrices
from harness.targets.pipeline.outside import ExternalSubject
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.session import PipelineSession
from harness.targets.pipeline.setups import Setup, variant_of
from harness.targets.target import Job
from oracles.extremes import earliest_schedule
from oracles.graph import DECLARED_FORMS, FORMS, forms_needed
from oracles.graph_view import view_of
from tests.support import cli, generated, write

IN_CYCLE = "@a = 1; do { call[b](); call[b](); call[b]() state(); } while (p0 < 1);"
EXAMPLE = "examples.store_scheduler:schedule"


class Right(Scheduler):
    def repeats(self, block, home):
        return block in self.reached([*self.successors[block]], without=home)


class FirstUserOnly(Right):
    def use_blocks(self, id):
        return super().use_blocks(id)[:1]


class ReadsPassWrites(Right):
    def chosen(self, id):
        if self.nodes[id].op != "floating_read" or any(user.id not in self.pinned for user, _ in self.uses[id]):
            return super().chosen(id)
        return self.lowest(set.intersection(*(self.dominators[block] for block in self.use_blocks(id))))


def function_of(scheduler):
    def function(graph, strategy):
        return scheduler(graph).blocks()

    function.supports = schedule.supports | {"features": list(FEATURES)}
    return function


def selection_of(supports, **fields):
    described = ExternalSubject("scheduler", "my:own", "my:own", supports_of("it", supports))
    return Selection(schedulers=("my:own",), described=(described,), **fields)


@pytest.mark.parametrize("features", [NONE, ALL], ids=["core", "all"])
def test_a_right_scheduler_passes_and_computes_what_the_program_does(features):
    runner = Runner(
        functions={("scheduler", "my:own"): function_of(Right)}, externals=selection_of(schedule.supports).described
    )
    programs = [schedfuzz.parse(IN_CYCLE), *generated(15, features=features)]
    has_sunk = is_irreducible = False
    for compilation in (Compilation(program, runner) for program in programs):
        executor = Executor(compilation)
        for form, parts in DECLARED_FORMS.items():
            run = compilation.run(Setup(scheduler="my:own", form=form))
            assert (run.violations, executor.wrong_result(run, range(2))) == ([], None)
            assert forms_needed(run.graph) <= parts
            view, home = run.graph.derived(view_of), earliest_schedule(run.graph)
            has_sunk |= any(node in view.stores for at in home for node in {*home[at]} - {*run.schedule[at]})
            is_irreducible |= not view.flow.is_reducible
    assert has_sunk
    assert is_irreducible


@pytest.mark.parametrize(
    ("scheduler", "text", "words"),
    [
        (Scheduler, IN_CYCLE, "wrong-store under .*, irreducible-floating-writes form.* but can run again"),
        (FirstUserOnly, "@a = 1; if (p0 < 1) { return 1; } return 2;", "wrong-store .* can be reached without it"),
        (ReadsPassWrites, "x = @a; @a = 1; call[b]() state(); if (p0 < 1) { return x; }", "stale-read .* returns"),
    ],
)
def test_a_wrong_scheduler_is_convicted_on_a_reduced_case(scheduler, text, words):
    with pytest.raises(AssertionError, match=f"(?s){words}") as failure:
        schedfuzz.assert_correct(f"@c = p1 + 2; {text}", scheduler=function_of(scheduler), forms=list(DECLARED_FORMS))
    assert "p1 + 2" not in str(failure.value)


def test_a_function_gets_just_the_forms_that_it_declares():
    def seen_by(forms):
        seen = set()

        def function(graph, strategy):
            seen.add(schedfuzz.graph_to_json(graph)["version"] == 4 and forms_needed(graph))
            return earliest_schedule(graph)

        function.supports = {"features": list(FEATURES)} | ({"forms": forms} if forms else {})
        schedfuzz.assert_correct(IN_CYCLE, scheduler=function, strategies=["latest"])
        return seen

    assert seen_by(None) == {False}
    assert seen_by(["open", "irreducible"]) == {False, DECLARED_FORMS["irreducible"]}
    assert seen_by(["irreducible", "floating-writes"]) >= set(DECLARED_FORMS.values())


def test_a_scheduler_that_declares_nothing_is_never_sent_one():
    selection = selection_of(None, features=ALL)
    assert selection.supported_forms == list(FORMS)
    graph = schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(IN_CYCLE)), form="irreducible")
    with closing(PipelineSession(selection, Runner(functions={("scheduler", "my:own"): None}))) as session:
        for source, form in [(schedfuzz.parse(IN_CYCLE), "floating-writes"), (graph, "open")]:
            assert session.result(Job(source, variant_of(Setup(scheduler="my:own", form=form)))).status == "unsupported"
    with pytest.raises(schedfuzz.InputError, match="takes no graph that is irreducible"):
        schedfuzz.schedule(graph)
    with pytest.raises(schedfuzz.InputError, match="does not say that it supports the form irreducible"):
        schedfuzz.assert_correct(IN_CYCLE, scheduler=lambda graph, strategy: {}, forms=["irreducible"])
    with pytest.raises(schedfuzz.InputError, match="only for a scheduler of your own"):
        schedfuzz.assert_correct(IN_CYCLE, forms=["irreducible"])


def test_a_baseline_that_declares_nothing_is_never_sent_one():
    def old(graph, strategy):
        seen.append(forms_needed(graph))
        return earliest_schedule(graph)

    seen, selection = [], selection_of(schedule.supports, forms=("open", "irreducible-floating-writes"))
    described = (*selection.described, ExternalSubject("scheduler", BASELINE, "my:old"))
    runner = Runner(functions={("scheduler", "my:own"): schedule, ("scheduler", BASELINE): old}, externals=described)
    program = schedfuzz.parse(IN_CYCLE)
    with closing(PipelineSession(replace(selection, described=described), runner)) as session:
        for source in (program, schedfuzz.float_reads(schedfuzz.lower(program), form="irreducible-floating-writes")):
            assert session.compare(source, ()).result.status == "failed"
        assert session.result(Job(program)).status == "failed"
    assert seen
    assert not any(seen)


def test_built_in_schedulers_beside_it_get_the_open_form_and_nothing_is_compared():
    selection = selection_of(schedule.supports, forms=("irreducible",))
    selection = Selection(schedulers=("my:own", "modern"), forms=selection.forms, described=selection.described)
    for matrix in matrices(selection, None):
        assert {(setup.scheduler, setup.form) for setup in matrix.setups} == {
            ("my:own", "irreducible"),
            ("modern", "open"),
        }
        assert not matrix.pairs


def test_a_stored_graph_is_checked_drawn_and_reduced(tmp_path):
    program = schedfuzz.parse(f"@c = p1; {IN_CYCLE} call[c]();")
    graph = schedfuzz.float_reads(schedfuzz.lower(program), form="irreducible-floating-writes")
    stored = write(tmp_path / "big.json", json.dumps(schedfuzz.graph_to_json(graph)))
    assert "must be" in cli("draw", stored, "--format", "dot").stdout
    cli("reduce", stored, "--scheduler", EXAMPLE, "--timeout", "60s", "--out", tmp_path / "small.json")
    small = schedfuzz.graph_from_json(json.loads((tmp_path / "small.json").read_text()))
    assert len(small.nodes) < len(graph.nodes) * 2 / 3
    cli("compare", tmp_path / "small.json", "--scheduler", EXAMPLE, "--in-process", "--write", tmp_path, code=1)
    (record,) = tmp_path.glob("*.record.json")
    assert "wrong-store" in cli("check", record, code=1).stdout
    assert "can run again" in cli("draw", record, "--format", "dot").stdout.replace("<br/>", " ")
