"""A night checks that the generator still reaches each optimization."""

import pytest
from msgspec.structs import replace

from harness.analysis.shapes import shapes_of_program
from harness.campaign import nightly
from harness.campaign.health import unreached_optimizations
from harness.campaign.summary import Reach, read_summary
from harness.language.features import ALL
from harness.language.syntax.parser import parse
from harness.targets.target import Result
from tests.support import fuzz, plan_of

PLAN = plan_of("reference", features=ALL)
REACH = Reach(reported_cases=5000, optimizations={"vectorization": 3, "lock coarsening": 40})


def test_a_night_that_hardly_reaches_an_optimization_is_not_green(tmp_path):
    fuzz(tmp_path / "one", "--scheduler", "reference", "--cases", 3)

    def run(turn, folder):
        return replace(read_summary(tmp_path / "one/summary.json"), reach=REACH), tmp_path / "one"

    (problem,) = nightly.search(replace(PLAN, cases=2), tmp_path / "night", 0, [], run).problems
    assert problem.startswith("vectorization fired in only 3 of 5,000 programs")


@pytest.mark.parametrize(
    ("plan", "reach"),
    [
        (PLAN, replace(REACH, reported_cases=1999)),
        (PLAN, replace(REACH, optimizations={"lock coarsening": 40})),
        (replace(PLAN, features=ALL - {"arrays"}), REACH),
        (replace(PLAN, targets=(replace(PLAN.targets[0], arguments=("--target-option=-XX:-UseSuperWord",)),)), REACH),
    ],
    ids=["a short run", "a JDK that cannot tell", "fewer features", "an option"],
)
def test_it_is_no_alarm_if_it_may_be_chance_or_on_purpose(plan, reach):
    assert unreached_optimizations(plan, reach) == []


def test_atheris_is_guided_by_our_own_graph_where_a_vm_reports_no_contexts():
    guidance = pytest.importorskip("harness.engines.atheris_target")
    program = parse("x = @a; if (p0 < 1) { @a = 1; } if (p1 < 1) { return x; } return 0;")
    assert guidance._contexts(program, [Result("passed", shapes=shapes_of_program(program))])
