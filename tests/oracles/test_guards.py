"""The oracle for checks convicts a phase or a scheduler that loses, delays or outruns one, and accepts the rest."""

import pytest

import schedfuzz
from harness.language.lowering import lower
from harness.subjects.analysis.cleanup import redirected
from harness.subjects.phases.reference import float_reads
from harness.subjects.schedulers import reference
from harness.targets.pipeline.attribution import diagnose
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from harness.targets.pipeline.witness import with_inputs
from oracles import checks
from oracles.checks import PhaseVerdict, check_schedule, judge_phase
from oracles.graph import STRATEGIES, Graph
from oracles.violations import CheckLost, CheckMoved, GuardInvented, ReadUnguarded
from tests.oracles.samples import (
    dropped,
    edited,
    extended,
    inserted,
    place_of,
    sample,
    samples,
    unwitnessed,
    with_op,
    without,
)


def check_phase(before, after):
    return unwitnessed(checks.check_phase(before, after))


def unlinked(graph, *ids):
    for id in ids:
        (before,) = [node for node in graph.nodes.values() if id in node.next]
        graph = dropped(edited(graph, before.id, next=graph.nodes[id].next), id)
    return graph


def sunk(graph, id):
    """With the fixed node and the next one exchanged."""
    following = graph.nodes[graph.nodes[id].next[0]]
    (before,) = [node for node in graph.nodes.values() if id in node.next]
    graph = edited(graph, before.id, next=(following.id,))
    return edited(edited(graph, following.id, next=(id,)), id, next=following.next)


def merged(graph, gone, kept):
    """With the users of one guard or check given another."""
    graph = unlinked(graph, gone) if graph.nodes[gone].next else dropped(graph, gone)
    return Graph([redirected(node, {gone: kept}) for node in graph.nodes.values()])


def ids(graph, *ops):
    return sorted(node.id for node in with_op(graph, *ops))


def drops_anchors(graph):
    floated = float_reads(graph)
    return unlinked(floated, *ids(floated, "anchor"))


def sinks_anchors(graph):
    floated = float_reads(graph)
    return sunk(floated, *ids(floated, "anchor"))


@pytest.mark.parametrize("phase", [drops_anchors, sinks_anchors])
def test_a_guard_that_is_lost_or_late_is_convicted_with_inputs_that_show_it(phase):
    program = schedfuzz.parse("y = @b guard (p0 < 9); @c = 4; return 0;")
    compilation = Compilation(program, Runner(functions={("phase", "m:mine"): phase}))
    (violation,) = with_inputs(compilation, compilation.run(Setup("m:mine")))
    (guard,), (write,) = ids(compilation.graph, "guard"), ids(compilation.graph, "write")
    assert violation == CheckLost(guard, write, inputs=violation.inputs, outcome=violation.outcome)
    assert violation.inputs["p0"] >= 9
    assert violation.explanation.endswith(violation.outcome)


def test_a_phase_that_makes_a_loop_endless_has_a_wrong_result():
    def spins(graph):
        return edited(float_reads(graph), *ids(graph, "add"), op="mul")

    program = schedfuzz.parse("while (i < 3) { i = i + 1; } return i;")
    failure, (violation,) = diagnose(
        Compilation(program, Runner(functions={("phase", "m:mine"): spins})), Setup("m:mine")
    )
    assert (failure.subject, failure.kind) == ("m:mine", "wrong-result")
    assert violation.outcome == "the graph returns 3 before the phase, and does not end within 1,008 trips after it"


@pytest.mark.parametrize(
    ("text", "escape"),
    [
        ("x = @a guard (p0 < 1); @b = x; return 0;", None),
        ("x = @a guard (p0 < 1); call() state(x + 1); return 0;", None),
        ("x = @a guard (p0 < 1); if (p1 < 1) { return x; } @b = x; return 0;", None),
        ("x = @a guard (p0 < 1); if (x < 1) { @b = 1; } return 0;", None),
        ("if (p0 < 1) { x = @a guard (p0 < 1); } return 0;", None),
        ("if (p1 < 1) { x = @a guard (p0 < 1); } @b = 1; return x;", None),
        ("if (p1 < 1) { x = @a guard (p0 < 1); } @b = 1; return 0;", "write"),
        ("if (p0 >= 1) { x = @a guard (p0 < 1); } return 0;", "return"),
        ("if (p1 < 1) { x = @a guard (p0 < 1); } return 0;", "return"),
        ("x = @a guard (p0 < 1); if (p1 < 1) { @b = 1; } return x;", "write"),
        ("x = @a guard (p0 < 1); repeat (p1) { } return x;", "loop_end"),
        ("x = @a guard (p0 < 1); y = 1 / p1; return x;", "check"),
        ("x = @a guard (p0 < 1); throw(1);", "throw"),
        ("x = @final guard (p0 < 1); synchronized (object#0) { } return x;", "monitor_enter"),
        ("x = @a guard (p0 < 1); synchronized (object#0) { } return x;", None),  # The read cannot pass the lock.
    ],
)
def test_an_anchor_may_be_left_out_only_where_the_guard_runs_in_time_anyway(text, escape):
    before = sample(text).lowered
    wanted = [CheckLost(*ids(before, "guard"), *ids(before, escape))] if escape else []
    assert check_phase(before, drops_anchors(before)) == wanted


def test_a_guard_may_rise_past_an_effect_within_its_block_but_not_past_a_check():
    right = sample("@b = 1; y = 1 / p1; @b = 2; return @a guard (p0 < 1);", strategy="earliest")
    (guard,), (check,), writes = (ids(right.graph, op) for op in ("guard", "check", "write"))
    assert right.schedule[0].index(check) < right.schedule[0].index(guard) < right.schedule[0].index(writes[1])
    assert check_schedule(right.graph, right.schedule) == []
    above = inserted(without(right.schedule, guard), guard, *place_of(right.schedule, check))
    assert [violation.kind for violation in check_schedule(right.graph, above)] == ["order"]
    assert GuardInvented(guard) in check_phase(right.lowered, edited(right.floated, guard, anchor=0))


FIELDS = "p0, p1: object?; "


def test_a_check_keeps_its_place_among_the_effects():
    right = sample(FIELDS + "@a = 1; x = p0.f; @a = 2; return x;")
    (check,), (read,), (first, _) = (ids(right.floated, op) for op in ("check", "floating_read", "write"))
    assert check_phase(right.lowered, sunk(right.floated, check)) == [CheckMoved(check)]
    assert check_phase(right.lowered, sunk(right.floated, first)) == [CheckMoved(check)]
    assert check_phase(right.lowered, edited(right.floated, check, throws=-2)) == [CheckMoved(check)]
    unguarded = edited(right.floated, read, guard=None)
    assert check_phase(right.lowered, unguarded) == [ReadUnguarded(read, check)]
    assert [type(fault) for fault in check_phase(right.lowered, unlinked(unguarded, check))] == [
        CheckLost,
        ReadUnguarded,
    ]


@pytest.mark.parametrize(
    ("text", "is_right"),
    [
        ("x = p0.f; call(); return x + p0.g;", True),
        ("x = p0.f; repeat (p2) { x = x + p0.g; } return x;", True),
        ("x = p0.f; return x + p1.g;", False),
        ("x = 1 / p2; @a = 1; return x + 2 % p2;", True),
        ("x = 1 / p2; @a = 1; return x + 2 % p3;", False),
    ],
)
def test_a_check_may_give_way_to_an_equal_one_above_it(text, is_right):
    right = sample(FIELDS + text)
    first, second = ids(right.floated, "check")
    faults = check_phase(right.lowered, merged(right.floated, second, first))
    assert [type(fault) for fault in faults] == ([] if is_right else [CheckLost, ReadUnguarded])


def test_a_check_in_one_branch_covers_nothing_after_the_merge_and_one_in_each_does():
    for other, wanted in (("p1", [CheckLost, ReadUnguarded]), ("p0", [])):
        right = sample(FIELDS + f"if (p2 < 1) {{ x = p0.f; }} else {{ x = {other}.g; }} return x + p0.h;")
        *earlier, last = ids(right.floated, "check")
        (merge,) = ids(right.floated, "merge")
        with_phi = extended(right.floated, f"99 phi merge={merge} inputs={earlier[0]},{earlier[1]}")
        for after in (merged(right.floated, last, merge), merged(with_phi, last, 99)):
            assert [type(fault) for fault in check_phase(right.lowered, after)] == wanted


@pytest.mark.parametrize("text", ["return p0.f;", "return 7 / p2;", "return @a guard (p2 < 1);"])
def test_what_hangs_on_a_branch_must_stay_below_it(text):
    right = sample(FIELDS + f"try {{ {text} }} catch {{ return 1; }}")
    (node,) = [node for node in right.floated.nodes.values() if node.guard is not None]
    assert right.floated.nodes[node.guard].op == "begin"
    for guard in (None, 0):
        assert check_phase(right.lowered, edited(right.floated, node.id, guard=guard)) == [
            ReadUnguarded(node.id, node.guard)
        ]
    hoisted = reference.schedule(edited(right.graph, node.id, guard=None), "earliest")
    assert check_schedule(right.graph, hoisted)


def test_losing_a_guard_is_convicted_whenever_it_changes_a_run():
    shown = 0
    for right in (*samples("handwritten"), *samples("generated"), *samples("features")):
        after = right.floated
        spoilt = [unlinked(after, anchor) for anchor in ids(after, "anchor")]
        spoilt += [edited(after, node.id, guard=None) for node in after.nodes.values() if node.guard is not None]
        spoilt += [merged(after, check, 0) for check in ids(after, "check") if not with_op(after, "guard")]
        for graph in spoilt[:12]:
            if any(right.runs_differently(reference.schedule(graph, each), graph) for each in STRATEGIES[:2]):
                assert {fault.kind for fault in check_phase(right.lowered, graph)} == {"wrong-check"}
                shown += 1
    assert shown > 20


def test_the_defaults_of_the_api_agree():
    graph = lower(schedfuzz.parse("while (i < p0) { @b = i; i = i + 1; } return @b;"))
    opened = schedfuzz.float_reads(graph)
    assert schedfuzz.check_phase(graph, opened) == []
    assert {fault.kind for fault in schedfuzz.check_phase(graph, Graph(opened.nodes))} == {"not-loop-closed"}


def test_a_built_in_phase_is_proven_by_the_same_rules():
    right = sample("x = @a; @a = 1; return x + @a;")
    assert judge_phase(right.lowered, right.floated, is_built_in=True) == PhaseVerdict([])
    read = max(with_op(right.floated, "floating_read"), key=lambda read: read.last_access)
    wrong = judge_phase(right.lowered, edited(right.floated, read.id, last_access=0), is_built_in=True)
    assert [violation.kind for violation in wrong.violations] == ["wrong-last-access"]


def test_a_run_that_only_returns_something_else_confirms_no_suspicion():
    verdict = judge_phase(sample("return 1;").lowered, sample("x = 1 / (p0 * 0 + 1); return 2;").floated)
    assert ([violation.kind for violation in verdict.violations], verdict.tested) == (["wrong-result"], 0)
