import pytest

import schedfuzz
from harness.dedup.signature import Signature
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.faults import controls, located_faults
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup

PROGRAM = schedfuzz.parse("if (p0 < 1) { @b = 1; } else { @a = p0; @c = 2; @b = @a + 1; } return 0;")


def moving(ops, to_arm):
    """Right, but for the nodes of these ops, which go to the top of one arm."""

    def scheduler(graph, strategy):
        schedule = schedfuzz.schedule(graph, strategy="earliest")
        moved = [id for listed in schedule.values() for id in listed if graph.nodes[id].op in ops]
        schedule = {block: [id for id in listed if id not in moved] for block, listed in schedule.items()}
        (split,) = (node for node in graph.nodes.values() if node.op == "if")
        schedule[split.next[to_arm]][1:1] = moved
        return schedule

    return scheduler


@pytest.mark.parametrize(
    ("ops", "arm", "edge"), [({"floating_read", "add"}, 0, "its operand"), ({"floating_read"}, 1, "its last access")]
)
def test_a_last_access_is_named_only_if_the_read_stands_where_its_users_see_it(ops, arm, edge):
    runner = Runner(functions={("scheduler", "m:mine"): lambda graph, strategy, *_: moving(ops, arm)(graph, strategy)})
    run = Compilation(PROGRAM, runner).run(Setup(scheduler="m:mine"))
    assert located_faults(run) == (Signature(f"node runs before {edge}"),)


@pytest.mark.parametrize(
    ("loop", "strategy", "count"),
    [
        ("do { @a = 1; } while (p0 < 1);", "latest", 1),
        ("do { @a = 1; } while (p0 < 1);", "latest-out-of-loops", 0),
        ("while (p0 < 1) { @a = 1; }", "latest-out-of-loops", 1),
        ("if (p1 < 1) { do { @a = 1; } while (p0 < 1); }", "latest-out-of-loops", 1),
    ],
)
def test_a_kill_is_no_control_if_hoisting_would_undo_overlooking_it(loop, strategy, count):
    run = Compilation(schedfuzz.parse(f"x = @a; {loop} return x;"), Runner()).run(Setup(strategy=strategy))
    assert len([*controls(run)]) == count
