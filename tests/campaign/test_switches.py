"""Bugs of a JIT are told apart by the optimizations that hide them. The compiler here is a table."""

from typing import ClassVar

import pytest
from msgspec.structs import replace

from harness.campaign.buckets import buckets_of
from harness.campaign.experiments import with_signatures
from harness.campaign.known import Examiner
from harness.campaign.plan import Plan
from harness.campaign.reruns import Reruns
from harness.campaign.triage import Triage
from harness.dedup.constructs import constructs_of
from harness.dedup.examination import NotReproduced
from harness.dedup.signature import Signature
from harness.engines.engine import Tried
from harness.language.syntax.parser import parse
from harness.reduce import reduction
from harness.reduce.program_passes import reduce_program
from harness.replay.accepted import AcceptedBug
from harness.replay.expectations import Fails
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Observation, Result, Session, Target, Variant

SWITCHES = "Inline", "Peel", "Unroll"
CALL = "repeat (p0) { call(); }"
NEVER = float("inf")
UNROLLED = Signature(hidden_by=frozenset({"Unroll"}), needs=frozenset({"Loop"}))


class TableSession(Session):
    def __init__(self, target):
        self._target = target

    def run(self, jobs):
        for job in jobs:
            variant = job.variant or Variant(self._target.name, (("Stress", "on"),))
            facts = constructs_of(job.source) | {*self._target.without_optimizations(variant)}
            status = self._target.verdict(facts)
            wrong = Observation(what=Failure(self._target.name, "wrong-result"), variant=variant)
            status, _, traps = status.partition(", ")
            yield Result(status, [wrong] if status == "failed" else [], always_traps=bool(traps))


class Table(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = "table"
    #: From the constructs of a program and the optimizations that are on, its status, which ", traps" may follow.
    verdict: object

    def open(self, in_process=False):
        return TableSession(self)

    def without_optimizations(self, variant):
        states = dict.fromkeys(SWITCHES, "on") | dict(variant.settings)
        on = [name for name, state in states.items() if state == "on"]
        return {name: replace(variant, settings=tuple((dict(variant.settings) | {name: "off"}).items())) for name in on}

    def simpler(self, variant):
        return iter([Variant(self.name)] if variant.settings else [])


def failing(*bugs):
    return lambda facts: "failed" if any(facts.issuperset(bug) for bug in bugs) else "passed"


def findings(verdicts, *texts, is_accepted=True, deadline=NEVER, signatures=(UNROLLED,)):
    """The optimizations that hide each new bug, and the names of the known ones."""
    plan = Plan(targets=tuple(Table(name=f"jit{n}", verdict=verdict) for n, verdict in enumerate(verdicts)))
    expected = Fails(variant=Variant("jit0"), kind="wrong-result")
    bug = AcceptedBug("call", "", "", "", expected, signatures, (parse(CALL),), ())
    with Sessions(plan.targets) as sessions:
        plan = replace(plan, accepted=(with_signatures(bug, plan, sessions, NEVER),) if is_accepted else ())
        examiner = Examiner(plan, sessions, {})
        tried = [Tried(n, each, next(sessions.run([Job(each)]))) for n, each in enumerate(map(parse, texts))]
        buckets = buckets_of(plan, map(examiner.applied, tried))
        known = [what for what in buckets if what.known_by]
        rest = {what: bucket for what, bucket in buckets.items() if what not in known}
        triaged = Triage(plan, sessions, examiner, rest, deadline).result()
    assert (triaged.unexamined, examiner.unexamined) == (deadline != NEVER, 0)
    new = [sorted(bucket.signatures[0].hidden_by) for what, bucket in triaged.buckets.items() if not what.known_by]
    return sorted(new), {what.bug for what in (*known, *triaged.buckets) if what.known_by}


@pytest.mark.parametrize(
    ("is_accepted", "found"),
    [(True, ([["Peel", "Unroll"]], {"call"})), (False, ([["Peel", "Unroll"], ["Unroll"]], set()))],
)
def test_a_bug_that_needs_one_more_optimization_is_another(is_accepted, found):
    compiler = failing({"Invoke in Loop", "Unroll"}, {"If in Loop", "Unroll", "Peel"})
    assert findings([compiler], CALL, "repeat (p0) { if (p1 < 1) { x = 1; } }", is_accepted=is_accepted) == found


def test_an_optimization_that_only_a_large_program_needs_makes_no_new_bug():
    stressed = set()

    def compiler(facts):
        stressed.update(["Stress" in facts] if "Invoke directly in Loop" in facts else [])
        return failing({"Invoke in Loop", "Unroll", *(["Peel"] if "If" in facts else [])})(facts)

    assert findings([compiler], "repeat (p0) { if (p1 < 1) { call(); } }") == ([], {"call"})
    assert stressed == {False}, "a needless stress flag makes reduction five times as slow"


@pytest.mark.parametrize("is_accepted", [False, True])
def test_triage_reduces_a_failure_from_its_full_size_only_once(is_accepted, monkeypatch):
    def compiler(facts):
        return failing({"If in Loop", "Unroll", "Inline", *(["Peel"] if "Switch" in facts else [])})(facts)

    starts, text = [], "repeat (p0) { if (p1 < 1) { } } switch (p1) { case 0 { call(); } default { } }"
    monkeypatch.setattr(reduction, "reduce_program", lambda *given: starts.append(given[0]) or reduce_program(*given))
    assert findings([compiler], text, is_accepted=is_accepted)[0] == [["Inline", "Unroll"]]
    assert starts.count(parse(text)) == 1 + is_accepted  # The search has examined it, in another process.


def test_a_long_reduction_drops_needless_flags_before_its_end(monkeypatch):
    def compiler(facts):
        stressed.append("Stress" in facts)
        return failing({"Invoke in Loop", "Stress"}, {"Invoke directly in Loop"})(facts)

    text = "switch (p1) { case 0 { repeat (p0) { if (p1 < 1) { call(p0 + 1, p1 + 2); } } } default { } }"
    target, runs_under_stress = Table(name="jit", verdict=compiler), []
    for long in (1000, 15):
        stressed = []
        monkeypatch.setattr(reduction, "_LONG_REDUCTION", long)
        (seen,) = next(target.open().run([Job(parse(text))])).observations
        found = reduction.reduce(parse(text), seen, target, target.open().run)
        assert (found.source, found.observation.variant) == (parse(CALL), Variant("jit"))
        runs_under_stress.append(sum(stressed))
    assert runs_under_stress[1] < runs_under_stress[0]


def test_a_variation_that_meets_an_accepted_bug_does_not_excuse_a_new_one():
    compiler = failing({"Invoke in Loop", "Unroll"}, {"If in Loop", "Unroll", "Peel"}, {"Switch in Loop", "Unroll"})
    assert findings([compiler], "repeat (p0) { if (p1 < 1) { x = 1; } }")[0] == [["Peel", "Unroll"]]


def test_an_accepted_bug_that_is_fixed_accepts_no_more_than_before():
    compiler = failing({"If in Loop", "Unroll", "Peel"})
    assert findings([compiler], "repeat (p0) { if (p1 < 1) { x = 1; } }") == ([["Peel", "Unroll"]], set())


def test_reduction_keeps_out_of_an_accepted_bug_that_no_optimization_hides():
    """The call is in the loop only once the switch is gone."""
    bug = Signature(needs=frozenset({"Invoke directly in Loop"}))
    compiler = failing({"Invoke directly in Loop"}, {"Switch in Loop", "Peel"})
    text = "repeat (p0) { switch (p1) { case 0 { call(); } default { } } }"
    assert findings([compiler], text, signatures=(bug,))[0] == [["Peel"]]


def test_an_optimization_that_hides_one_form_of_an_accepted_bug_says_nothing_against_another():
    forms = [Signature(hidden_by=frozenset(names), needs=frozenset({"Loop"})) for names in (["Unroll"], SWITCHES)]
    compiler = failing({"Invoke in Loop", "Unroll"}, {"If in Loop", "Unroll", "Peel"})
    assert findings([compiler], "repeat (p0) { if (p1 < 1) { x = 1; } }", signatures=tuple(forms)) == ([], {"call"})


def test_a_switch_that_proves_nothing_makes_no_new_bug():
    def compiler(facts):
        return "inconclusive" if "If" in facts and "Unroll" not in facts else failing({"Loop", "Unroll"})(facts)

    assert findings([compiler], "repeat (p0) { if (p1 < 1) { call(); } }") == ([], {"call"})


@pytest.mark.parametrize(
    ("on", "off", "hidden_by"),
    [(", traps", ", traps", ["Peel", "Unroll"]), (", traps", "", ["Unroll"]), ("", ", traps", ["Unroll"])],
)
def test_code_that_always_traps_hides_a_failure_only_if_the_failing_code_did_so_too(on, off, hidden_by):
    def compiler(facts):
        return failing({"Invoke in Loop", "Unroll"})(facts) + on if "Peel" in facts else "inconclusive" + off

    assert findings([compiler], CALL, is_accepted=False) == ([hidden_by], set())


def test_a_new_bug_is_not_known_because_its_code_traps_without_the_optimization_of_an_accepted_one():
    def compiler(facts):
        if "Write" in facts and "Unroll" not in facts:
            return "inconclusive, traps"
        return failing({"Invoke in Loop", "Unroll"}, {"Write in Loop"})(facts)

    assert findings([compiler], "repeat (p0) { @a = 1; }") == ([[]], set())


def test_an_optimization_that_was_switched_off_to_exclude_a_bug_stays_off_in_reduction():
    target = Table(name="jit", verdict=failing({"Loop", "Unroll"}, {"Loop", "Peel", "Inline"}))
    variant = Variant("jit", (("Unroll", "off"),))
    with Sessions([target]) as sessions:
        (seen,) = next(sessions.results("jit", [Job(parse(CALL), variant)])).observations
        hiding = [
            Reruns(sessions, seen, NEVER, off).hiding_reduced(parse(CALL), SWITCHES) for off in ({"Unroll"}, set())
        ]
        assert hiding == [{"Peel", "Inline"}, set()]
        with pytest.raises(NotReproduced):
            Reruns(sessions, seen, NEVER).hiding_reduced(parse("call();"), SWITCHES)


def test_an_exception_of_ours_on_a_candidate_does_not_end_the_examination():
    def compiler(facts):
        if "If in Loop" in facts and "Invoke" not in facts:
            raise ValueError("ours")
        return failing({"Invoke in Loop", "Unroll", *(["Peel"] if "If" in facts else [])})(facts)

    assert findings([compiler], "repeat (p0) { if (p1 < 1) { call(); } }") == ([], {"call"})


def test_a_bug_that_shares_its_program_with_an_accepted_one_is_reduced_by_itself():
    compiler = failing({"Loop", "Unroll"}, {"Write in Loop", "Inline"})
    assert findings([compiler], "repeat (p0) { @a = 1; }") == ([["Inline"]], {"call"})


@pytest.mark.parametrize("order", [1, -1])
def test_an_optimization_that_hides_a_bug_on_one_build_alone_does_not_split_it(order):
    builds = [failing({"Invoke in Loop", "Unroll"}), failing({"Invoke in Loop", "Unroll", "Peel"})]
    assert findings(builds[::order], CALL, is_accepted=False) == ([["Unroll"]], set())


@pytest.mark.parametrize(("also", "hidden_by"), [("If", ["Unroll"]), ("Switch in Switch", ["Stress", "Unroll"])])
def test_an_optimization_is_needed_only_if_no_variation_fails_without_it(also, hidden_by):
    compiler = failing({"Invoke in Loop", "Unroll", "Stress"}, {"Invoke in Loop", "Unroll", also})
    assert findings([compiler], CALL, is_accepted=False) == ([hidden_by], set())


def test_a_bug_that_no_optimization_hides_is_one_finding():
    text = "r: char[]; y = p1 + 3; r = copy_of(char[]#1, 9); x = equals(r, char[]#1); char[]#1[y] = y; return x;"
    assert findings([failing({"Equals", "Copying", "Store"})], text, is_accepted=False) == ([[]], set())


def test_a_failure_that_may_be_an_accepted_bug_is_not_called_new_when_time_runs_out():
    assert findings([failing({"Loop", "Peel"}, {"Loop", "Unroll"})], "repeat (p1) { }", deadline=0) == ([], set())
