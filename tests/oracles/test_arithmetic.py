"""Java's numbers, with the results that its specification gives."""

import math
from math import inf, nan

import pytest

from oracles import arithmetic, types
from oracles.operations import OPERATIONS
from oracles.types import TYPES, from_text, observable, scaled, to_text
from oracles.values import Thrown

INT_MAX, LONG_MAX = 2**31 - 1, 2**63 - 1
RESULTS = {
    "int.div": [(7, 2, 3), (-7, 2, -3), (7, -2, -3), (-7, -2, 3), (1, 1, 1), (-1, 1, -1), (0, -1, 0), (1, -1, -1)],
    "int.rem": [(7, 2, 1), (-7, 2, -1), (7, -2, 1), (8, 3, 2)],
    "double.div": [(1.0, 4.0, 0.25), (1.0, 0.0, inf), (1.0, -0.0, -inf), (-2.0, 0.0, -inf), (0.0, 0.0, nan)],
    "double.rem": [(5.5, 2.0, 1.5), (-5.5, 2.0, -1.5), (1.0, 0.0, nan), (inf, 2.0, nan), (1.0, inf, 1.0)],
    "double.min": [(1.0, 2.0, 1.0), (2.0, 1.0, 1.0), (0.0, -0.0, -0.0), (1.0, nan, nan), (nan, 1.0, nan)],
    "double.max": [(1.0, 2.0, 2.0), (2.0, 1.0, 2.0), (-0.0, 0.0, 0.0), (1.0, nan, nan)],
    "double.sqrt": [(0.25, 0.5), (-0.0, -0.0), (-1.0, nan)],
    "double.to_int": [(nan, 0), (1e10, INT_MAX), (-1e10, -INT_MAX - 1), (-2.9, -2)],
    "float.to_long": [(inf, LONG_MAX), (-inf, -LONG_MAX - 1)],
    "double.to_float": [(0.1, 0.10000000149011612), (1e300, inf)],
    "long.to_int": [(2**60 + 5, 5)],
    "long.to_double": [(2**60 + 129, 2.0**60 + 256)],
    # Just above a tie between two floats, which the nearest double would hide; the ties; and just below one.
    "long.to_float": [
        (2**60 + 2**36 + 1, 2.0**60 + 2**37),
        (-(2**60) - 2**36 - 1, -(2.0**60) - 2**37),
        (2**53 + 2**29 + 1, 2.0**53 + 2**30),
        (2**60 + 2**36, 2.0**60),
        (2**60 + 3 * 2**36, 2.0**60 + 2**38),
        (2**60 + 3 * 2**36 - 1, 2.0**60 + 2**37),
        (5, 5.0),
    ],
    "string.index_of": [("memory", ord("m"), 0), ("memory", ord("x"), -1)],
    "int.to_char": [(-1, 65535)],
    "float.bits": [(1.0, 0x3F800000), (-nan, 0x7FC00000), (-0.0, -(2**31))],
}


@pytest.mark.parametrize("key", RESULTS)
def test_an_operation_gives_what_java_gives(key):
    row = OPERATIONS[key]
    runs = [row.apply]
    if row.name.startswith("to_"):
        runs.append(arithmetic.conversion(TYPES[row.parameters[0]], TYPES[row.name.removeprefix("to_")]))
    for *operands, result in RESULTS[key]:
        assert [observable(run(*operands)) for run in runs] == [observable(result)] * len(runs), operands


def test_a_failed_check_throws_its_code():
    with pytest.raises(Thrown) as thrown:
        OPERATIONS["int.div"].apply(1, 0)
    assert thrown.value.code == -3


def test_bytes_are_little_endian():
    assert arithmetic.to_bytes(TYPES["short"], [1, -2]) == b"\x01\x00\xfe\xff"
    assert arithmetic.from_bytes(TYPES["char"], b"\x01\x00\xfe\xff") == [1, 65534]
    assert arithmetic.bits(TYPES["char"], 65534) == 65534


def test_the_row_of_an_integer_follows_from_its_size_and_sign():
    signed, unsigned = types._integer("short", 2, "h", suffix="S"), types._integer("char", 2, "H")
    assert (signed.name, signed.kind, signed.size, signed.code, signed.suffix) == ("short", "integer", 2, "h", "S")
    assert signed.edge_values == (0, 1, -1, -32768, 32767, 255, 256)
    assert unsigned.edge_values == (0, 1, 2, 0, 65535, 255, 256)
    assert [signed.normalize(x) for x in (32767, 32768, -32769)] == [32767, -32768, 32767]
    assert [unsigned.normalize(x) for x in (-1, 65536)] == [65535, 0]


def test_the_row_of_a_float_has_the_values_at_which_operations_differ():
    row = types._float("double", 8, "d", float, suffix="D")
    assert (row.name, row.kind, row.size, row.code, row.suffix) == ("double", "float", 8, "d", "D")
    assert " ".join(map(repr, row.edge_values)) == "0.0 -0.0 1.0 -1.5 0.1 2147483648.0 -1e+30 1e-40 inf -inf nan"
    assert observable(row.normalize(3)) == "3.0"
    assert scaled(row, 3) == 1.5


def test_an_int_in_wide_memory_reaches_all_its_bytes():
    assert [scaled(TYPES[name], 300) for name in ("byte", "int", "long")] == [44, 300, 300 * 2**32 + 300]
    assert types.element_of("byte[]") == "int"


@pytest.mark.parametrize(
    ("type", "text"),
    [
        *[("long", "-9007199254740993"), ("string", "1e3")],
        *[
            ("float", text)
            for text in ("0.1", "0.5", "3.0", "-0.0", "1e-45", "10.0000105", "NaN", "Infinity", "-Infinity")
        ],
        ("double", "0.30000000000000004"),
    ],
)
def test_a_constant_has_one_shortest_text(type, text):
    assert to_text(type, from_text(type, text)) == text


def test_no_text_of_a_float_rests_on_a_tie():
    # These digits name the double halfway between two floats, on either side.
    for digits in (33554450.0, 33554470.0):
        value = TYPES["float"].normalize(digits)
        assert value != digits
        assert float(to_text("float", value)) == value
    assert math.isnan(from_text("double", "NaN"))
