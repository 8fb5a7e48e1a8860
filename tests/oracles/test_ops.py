"""The table of ops is complete, and agrees with itself."""

from typing import get_args

from oracles import ops
from oracles.graph import Node
from oracles.ops import FIELDS, KILLERS, OPS, PHIS, PROXIES, READERS, TERMINATORS, Opcode, yielding


def test_every_op_has_a_row():
    assert set(OPS) == set(get_args(Opcode))


def test_a_row_names_only_fields_that_nodes_have():
    assert {name for names in FIELDS.values() for name in names} == set(Node.__struct_encode_fields__) - {"id", "op"}


def test_a_row_has_the_fields_that_it_reads_and_kills_by():
    for op, row in OPS.items():
        assert row.kills in ("nothing", "any", *FIELDS[op])
        assert op not in READERS or "location" in FIELDS[op]
        assert (row.arity != 0) == ("inputs" in FIELDS[op])


def test_the_killers_are_the_nodes_other_than_phis_and_proxies_that_can_be_a_last_access():
    assert yielding("memory") - PHIS - PROXIES == KILLERS - TERMINATORS


def test_ops_are_grouped_by_their_position():
    assert ops._at("phi", "proxy") == {"phi", "memory_phi", "proxy", "memory_proxy"}
