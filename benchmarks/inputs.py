"""Fuzzes the case parser and the JSON loaders with atheris. Any outcome but a result or an `InputError` is a bug."""

import json
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render
from harness.replay.case import parse_case
from harness.replay.corpus import bundled, read_corpus
from harness.targets.pipeline.comparison import compare
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.matrix import Selection
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.checks import check_graph, check_schedule
from oracles.errors import InputError
from oracles.ops import OPS
from oracles.serialization import decode_json, graph_from_json, graph_to_json, schedule_from_json, schedule_to_json

_REFERENCE_ALONE = Selection(schedulers=("reference",), strategies=("latest-out-of-loops",), forms=("closed",))


def load_case(data: bytes) -> None:
    with suppress(InputError):
        program = parse_case(data.decode(errors="replace"), "input").program
        assert parse(render(program)) == program
        assert not check_graph(lower(program))


def load_record(data: bytes) -> None:
    with suppress(InputError):
        record = decode_json(data)
        if isinstance(record, dict):
            graph = graph_from_json(record.get("graph"))
            check_schedule(graph, schedule_from_json(record.get("schedule")))
            if not check_graph(graph):
                compare(Compilation(graph, Runner()), _REFERENCE_ALONE)


def seeds(target: str) -> list[bytes]:
    cases = read_corpus([bundled()]).values()
    if target == "case":
        return [case.render().encode() for case in cases]
    runs = [Compilation(case.program, Runner()).run(Setup(form="closed")) for case in cases]
    records = [(graph_to_json(run.graph), schedule_to_json(run.schedule)) for run in runs if run.graph and run.schedule]
    return [json.dumps({"graph": graph, "schedule": schedule}).encode() for graph, schedule in records]


def mutate_record(data: bytes, source: random.Random) -> bytes:
    """Changes one value, since changing bytes rarely leaves JSON."""
    record = json.loads(data)
    places: list[tuple[Any, Any]] = [([record], 0)]
    for parent, key in places:
        if isinstance(child := parent[key], (dict, list)):
            places += [(child, inner) for inner in (child if isinstance(child, dict) else range(len(child)))]
    parent, key = source.choice(places)
    other, other_key = source.choice(places)
    choices = [source.randrange(-1, 30)] * 6 + [
        source.choice(list(OPS)),
        None,
        [],
        "any",
        2**70,
        1.5,
        other[other_key],
    ]
    if source.random() < 0.2:
        del parent[key]
    else:
        parent[key] = json.loads(json.dumps(source.choice(choices)))
    return json.dumps(record).encode()


def loaders(target: str, seconds: int = 60) -> None:
    """Fuzzes a loader: TARGET is `case` or `record`."""
    import atheris

    def mutate(data: bytes, max_size: int, seed: int) -> bytes:
        if target == "record" and seed % 8:
            with suppress(ValueError, RecursionError):
                return mutate_record(data, random.Random(seed))[:max_size]
        return bytes(atheris.Mutate(data, max_size))

    corpus = Path(tempfile.mkdtemp(prefix="schedfuzz-loaders-"))
    for number, seed in enumerate(seeds(target)):
        (corpus / str(number)).write_bytes(seed)
    for name, module in list(sys.modules.items()):
        if name.startswith(("oracles.", "harness.language.", "harness.replay.")):
            owners = [module, *(value for value in vars(module).values() if isinstance(value, type))]
            for function in {value for owner in owners for value in vars(owner).values() if hasattr(value, "__code__")}:
                if function.__module__ == name and not isinstance(function, type):
                    atheris.instrument_func(function)
    flags = [f"-max_total_time={seconds}", "-max_len=8000", "-timeout=10", f"-artifact_prefix={corpus}/"]
    atheris.Setup(
        [sys.argv[0], str(corpus), *flags], load_case if target == "case" else load_record, custom_mutator=mutate
    )
    atheris.Fuzz()
