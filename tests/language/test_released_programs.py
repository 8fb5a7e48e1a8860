"""Programs that a release generated keep their text, features, digests, JSON and node ids."""

import gzip
import hashlib
import json

import pytest

from harness.language import mentions
from harness.language.emit.json import program_to_json
from harness.language.features import features_of
from harness.language.lowering import lower
from harness.language.runs import digest_of
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render
from oracles.serialization import graph_to_json
from tests.support import ROOT


def fingerprint(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def record_of(text, rows):
    program = parse(text)
    parameters = mentions.parameters(program)
    return {
        "text": render(program),
        "features": sorted(features_of(program)),
        "runs": [[row, digest_of(program, dict(zip(parameters, row, strict=True)))] for row in rows],
        "tree": fingerprint(program_to_json(program)),
        "graph": fingerprint(graph_to_json(lower(program))),
    }


@pytest.mark.parametrize(("release", "count"), [("1.1.0", 200), ("1.2.0", 100)])
def test_programs_of_a_release_are_unchanged(release, count):
    with gzip.open(ROOT / "tests/released" / release / "programs.jsonl.gz") as lines:
        records = [json.loads(line) for line in lines]
    assert len(records) == count
    for record in records:
        assert record_of(record["text"], [row for row, _ in record["runs"]]) == record
