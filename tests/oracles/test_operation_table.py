"""The table of operations is the one that Java and JavaScript have agreed with.

`tests/language/test_operations.py` asks them, where they are installed. `operations.json` has a checksum of each
row as it passed there, so that a change shows without them too. Once they pass a change, run this module to record it.
"""

import json
import random
import zlib
from itertools import product
from pathlib import Path

from oracles import operations
from oracles.types import ELEMENTS, INT, TYPES, observable
from oracles.values import Thrown

RECORDED = Path(__file__).with_name("operations.json")
USES = 40


def operands_of(type, row):
    if type in ELEMENTS:
        elements = [*(ELEMENTS[type].edge_values or (1, 2))]
        return [elements, elements, elements[::-1], [*elements, *elements], None]
    if type == INT and not row.sign and len(row.parameters) > 1:
        return (0, 1, 2, 3, 6, 7, 9, 97, 109, -1, *(() if row.effect == "allocates" else (2**16 + 97,)))
    return (*TYPES[type].edge_values, *((33, 70) if type == INT else ()))


def shown(value):
    return [*map(shown, value)] if isinstance(value, (list, tuple)) else observable(value)


def checksum(row):
    choices = list(product(*(operands_of(type, row) for type in row.parameters)))
    results = []
    for operands in random.Random(row.key).choices(choices, k=USES) if len(choices) > USES else choices:
        try:
            results.append(shown(row.apply(*operands)))
        except Thrown as thrown:
            results.append(f"throws {thrown.code}")
    facts = row.parameters, row.result, sorted(row.features), row.source, row.sign, row.checks, row.effect, row.access
    return zlib.crc32(repr((facts, results)).encode())


def checksums():
    return {row.key: checksum(row) for row in operations._rows()}


def test_each_row_is_as_it_was_recorded():
    assert checksums() == json.loads(RECORDED.read_text())


if __name__ == "__main__":
    RECORDED.write_text(json.dumps(checksums(), indent=0) + "\n")
