"""The atheris targets of `benchmarks/inputs.py` as quick seeded tests, and the limits under a cap on memory."""

import json
import random
import resource

import pytest

from benchmarks import inputs
from oracles.errors import MAX_JSON_BYTES, MAX_NODES
from tests.support import cli, fuzz, mock


def test_damaged_cases_give_a_result_or_a_clear_error():
    source, seeds = random.Random(0), inputs.seeds("case")
    assert seeds
    for _ in range(1000):
        one, other = source.choice(seeds), source.choice(seeds)
        cut, start = source.randrange(len(one)), source.randrange(len(other))
        inputs.load_case(one[:cut] + other[start : start + source.randrange(12)] + one[cut + source.randrange(4) :])


def test_damaged_records_give_a_result_or_a_clear_error():
    source, seeds = random.Random(0), inputs.seeds("record")
    assert seeds
    for _ in range(2000):
        inputs.load_record(inputs.mutate_record(source.choice(seeds), source))


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def many_nodes():
    return json.dumps({"format": "graph", "version": 1, "nodes": [{}] * (MAX_NODES + 1)})


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("huge.case", None, "limit"),
        ("huge.json", None, "limit"),
        ("huge.jsonl", None, "limit"),
        ("many.json", many_nodes, "limit"),
        ("deep.json", lambda: "[" * 10**6, "not JSON"),
        ("deep.case", lambda: "repeat (p0) {" * 50_000 + "}" * 50_000, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_past_a_limit_is_refused_within_a_cap(tmp_path, name, text, words):
    with (tmp_path / name).open("w") as file:
        if text:
            file.write(text())
        else:
            file.truncate(64 * MAX_JSON_BYTES)
    assert words in cli("compare", tmp_path / name, code=2, preexec_fn=capped).stderr


def test_an_endless_answer_is_cut_off(tmp_path):
    (finding,) = fuzz(tmp_path / "out", "--cases", 2, "--scheduler", mock("flood"), "--timeout", "20s", code=1)[
        "findings"
    ]
    assert "its answer is over" in finding["examples"][0]["explanation"]
