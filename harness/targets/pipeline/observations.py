"""The pipeline's failures and divergences as observations, and a stored one back as a compilation."""

from collections.abc import Callable
from typing import Any, Final

from msgspec import json, to_builtins
from msgspec.structs import replace

from harness.dedup.signature import Signature
from harness.language.tree import Program
from harness.subjects.catalogue import REFERENCE
from harness.targets.errors import crash_signature
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.divergence import Comparer, Difference
from harness.targets.pipeline.faults import located_faults
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, sides_of, variant_of
from harness.targets.pipeline.witness import with_inputs
from harness.targets.target import Divergence, Failure, NoPicture, Observation
from oracles.serialization import graph_to_json, schedule_from_json, schedule_to_json, unchecked_graph_from_json
from oracles.violations import Crash, Violation, Witnessed, leading

PLACED_WORSE: Final = "placed-worse"


def of_failure(compilation: Compilation, setup: Setup, failure: Failure, violations: list[Violation]) -> Observation:
    violation, run = leading(violations), compilation.run(setup)
    is_new = not failure.defects and run.blamed is not None
    log = compilation.runner.logs.get((run.blamed, failure.subject), "") if is_new and run.blamed else ""
    return Observation(
        what=failure,
        variant=variant_of(setup),
        explanation=violation.message,
        signature=crash_signature(violation.error, log) if isinstance(violation, Crash) else Signature(),
        faults=located_faults(run) if is_new else (),
        compound=REFERENCE not in (setup.phase, setup.scheduler),
        files={".log": log.encode(errors="replace")} if log else {},
    )


def placed_worse(compilation: Compilation, setup: Setup, baseline: Setup) -> Observation | None:
    found = Comparer(compilation).diverge(setup, baseline)
    if not found or (found.cls, found.better) != ("quality", baseline.name):
        return None
    what = Failure(setup.name, PLACED_WORSE)
    return Observation(what=what, variant=variant_of(setup, baseline), explanation=found.explanation)


def of_difference(left: Setup, right: Setup, found: Difference, causes: list[str]) -> Observation:
    return Observation(
        what=Divergence(found.subjects, found.cls),
        variant=variant_of(left, right),
        better=found.better,
        causes=tuple(causes),
    )


def explained(compilation: Compilation, seen: Observation) -> Observation:
    """With inputs in its witness if any are found, and with what its outside subjects answered."""
    sides = sides_of(seen.variant)
    if isinstance(seen.what, Failure) and (run := compilation.run(sides[0])).violations:
        violation = leading(with_inputs(compilation, run))
        witness = to_builtins(violation.witness) if isinstance(violation, Witnessed) else None
        seen = replace(seen, explanation=violation.explanation, witness=witness)
    answers = []
    for setup in [side for side in sides if side.externals]:
        graph, schedule = compilation.floated(setup.phase).graph, compilation.run(setup).schedule
        values = {
            "phase": graph_to_json(graph) if graph else None,
            "scheduler": schedule_to_json(schedule) if schedule is not None else None,
        }
        answers += [{"role": role, "subject": name, "value": values[role]} for role, name in setup.externals]
    if isinstance(seen.what, Failure) and not seen.what.defects:
        seen = replace(seen, files={**seen.files, **exchange_files(compilation, sides[0])})
    return replace(seen, evidence={"answers": answers} if answers else {})


def exchange_files(compilation: Compilation, setup: Setup) -> dict[str, bytes]:
    """By suffix: the graph that the subject got, its answer, and both as a record for `check`."""
    run, floated = compilation.run(setup), compilation.floated(setup.phase).graph
    if run.graph is None or setup.scheduler == REFERENCE != setup.phase:
        given, answer = graph_to_json(compilation.graph), floated and graph_to_json(floated)
        record = {"before": given, "graph": answer}
    else:
        given, answer = graph_to_json(run.graph), None if run.schedule is None else schedule_to_json(run.schedule)
        record = {"graph": given, "schedule": answer}
    values = {".graph.json": given, **({".answer.json": answer, ".record.json": record} if answer else {})}
    return {suffix: json.encode(value) + b"\n" for suffix, value in values.items()}


def replayed(program: Program, seen: Observation) -> Compilation:
    """No outside subject is started: each repeats what it answered. Raises `NoPicture` if one cannot."""
    recorded = {(each["role"], each["subject"]): each["value"] for each in seen.evidence.get("answers", ())}
    externals = [external for setup in sides_of(seen.variant) for external in setup.externals]
    if externals and not recorded:
        raise NoPicture("the example was not reduced, so the outside subject's answer was not recorded")
    if externals and (seen.what.kind if isinstance(seen.what, Failure) else seen.what.cls) in ("crash", "timeout"):
        raise NoPicture("a subject gave no answer")
    functions = {(role, name): _repeating(role, recorded.get((role, name))) for role, name in externals}
    return Compilation(program, Runner(functions=functions))


def _repeating(role: str, value: dict[str, Any] | None) -> Callable[..., Any]:
    return lambda *request: unchecked_graph_from_json(value) if role == "phase" else schedule_from_json(value)
