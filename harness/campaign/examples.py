"""An example from generated to reduced, and back to a trial that can be drawn."""

from collections.abc import Callable
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from harness.campaign.summary import Answer, Example
from harness.language import tree
from harness.language.parser import parse
from harness.language.printer import render
from harness.subjects.roster import Roster
from harness.trial.attribution import Failure
from harness.trial.divergence import Comparer
from harness.trial.reduction import reduce_divergence, reduce_failure
from harness.trial.setups import Setup
from harness.trial.trial import Trial
from oracles.serialization import graph_to_json, schedule_from_json, schedule_to_json, unchecked_graph_from_json
from oracles.violations import StaleRead, WrongLastAccess


def reduced_example(example: Example, failure: Failure | None, roster: Roster, deadline: float) -> Example:
    """`failure` is None for a divergence."""
    program = parse(example.program)
    if failure is None:
        assert example.other is not None
        trial = Trial(reduce_divergence(program, example.setup, example.other, roster, deadline), roster)
        found = Comparer(trial).diverge(example.setup, example.other)
        example = replace(example, explanation=found.explanation if found else "it did not happen again")
    elif result := reduce_failure(program, example.setup, failure, roster, deadline):
        trial, violation = result.trial, result.violation
        witness = to_builtins(violation.witness) if isinstance(violation, (StaleRead, WrongLastAccess)) else None
        example = replace(example, setup=result.setup, explanation=violation.explanation, witness=witness)
    else:
        return replace(example, explanation=f"{example.explanation}; it did not happen again on this case alone")
    assert isinstance(trial.source, tree.Program)
    answers = [answer for setup in (example.setup, example.other) if setup for answer in _answers(trial, setup)]
    return replace(
        example, program=render(trial.source), statements=tree.size(trial.source), reduced=True, answers=answers
    )


def _answers(trial: Trial, setup: Setup) -> list[Answer]:
    graph, schedule = trial.floated(setup.phase).graph, trial.run(setup).schedule
    values = {
        "phase": graph_to_json(graph) if graph else None,
        "scheduler": schedule_to_json(schedule) if schedule is not None else None,
    }
    return [Answer(role, name, values[role]) for role, name in setup.outsiders]


def trial_of(example: Example) -> Trial:
    """The example's trial, for its own setups. No outside subject is started: each repeats what it answered."""
    recorded = {(answer.role, answer.subject): answer.value for answer in example.answers}
    outsiders = [outsider for setup in (example.setup, example.other) if setup for outsider in setup.outsiders]
    functions = {(role, name): _repeating(role, recorded.get((role, name))) for role, name in outsiders}
    return Trial(parse(example.program), Roster(functions=functions))


def _repeating(role: str, value: dict[str, Any] | None) -> Callable[..., Any]:
    def subject(*request: object) -> Any:
        if value is None:
            raise LookupError("no answer was recorded")
        return unchecked_graph_from_json(value) if role == "phase" else schedule_from_json(value)

    return subject
