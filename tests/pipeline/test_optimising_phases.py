"""`check`, `check_phase`, `compare` and `fuzz` give one verdict on a phase that does more than float reads."""

import json

import pytest
from msgspec.structs import replace

import schedfuzz
from harness.language.runs import expected_runs
from harness.subjects.phases.reference import float_reads
from tests.support import cli, write

HERE = "tests.pipeline.test_optimising_phases"
PROGRAM = "@a = @a + 2; if (p0 < 1) { @b = @a * 3; } return 7;"


def stores_its_address(graph):
    nodes = float_reads(graph).nodes.values()
    return schedfuzz.Graph([replace(n, inputs=n.inputs[:1] * 2) if n.op == "write" else n for n in nodes])


def writes_twice(graph):
    """Legal, and with fixed nodes that the source lacks."""
    nodes = dict(graph.nodes)
    for node in graph.nodes.values():
        if node.op == "write" and node.location != "any" and node.state is None:
            id = max(nodes) + 1
            nodes |= {node.id: replace(node, next=(id,)), id: replace(node, id=id)}
    return float_reads(schedfuzz.Graph(nodes))


def record(path, before, after):
    return write(path, json.dumps({"before": schedfuzz.graph_to_json(before), "graph": schedfuzz.graph_to_json(after)}))


def test_check_sees_what_a_write_stores(tmp_path):
    graph = schedfuzz.lower(schedfuzz.parse(PROGRAM))
    (violation,) = schedfuzz.check_phase(graph, stores_its_address(graph))
    assert "@a[0] is 972 before the phase, and 0 after it" in violation.message
    assert (
        violation.message in cli("check", record(tmp_path / "a.json", graph, stores_its_address(graph)), code=1).stdout
    )
    legal = record(tmp_path / "b.json", graph, writes_twice(graph))
    assert "tested and not proven" in cli("check", legal).stdout
    assert json.loads(cli("check", legal, "--json").stdout)["tested"] > 0


def test_compare_blames_the_phase_and_says_when_it_only_tested(tmp_path):
    case = write(tmp_path / "a.case", PROGRAM)
    runs = json.loads(cli("compare", case, "--phase", f"{HERE}:stores_its_address", "--json", code=1).stdout)["runs"]
    assert {run["blamed"] for run in runs} - {None} == {f"{HERE}:stores_its_address"}
    assert "tested and not proven" in " ".join(cli("compare", case, "--phase", f"{HERE}:writes_twice").stdout.split())


@pytest.mark.parametrize(("phase", "code"), [("stores_its_address", 1), ("writes_twice", 0)])
def test_fuzz_blames_the_wrong_phase_and_passes_the_legal_one(tmp_path, phase, code):
    cli("fuzz", "--phase", f"{HERE}:{phase}", "--cases", 2, "--seed", 1, "--jobs", 1, "--out", tmp_path, code=code)
    names = [path.name for path in tmp_path.glob("findings/*.case")]
    assert any("stores_its_address" in name and "wrong-result" in name for name in names) == bool(code)
    assert not any(name.startswith("harness") for name in names)


def test_a_record_made_with_the_api_passes_when_a_value_leaves_a_loop(tmp_path):
    graph = schedfuzz.lower(schedfuzz.parse("while (i < p0) { @b = i; i = i + 1; } return @b + i;"))
    assert "0 violations" in cli("check", record(tmp_path / "a.json", graph, schedfuzz.float_reads(graph))).stdout


def test_a_record_without_proxies_or_a_form_is_told_what_to_add(tmp_path):
    graph = schedfuzz.lower(schedfuzz.parse("while (i < p0) { i = i + 1; } return i;"))
    formless = schedfuzz.Graph(schedfuzz.float_reads(graph).nodes)
    assert '"form": "open"' in cli("check", record(tmp_path / "a.json", graph, formless), code=1).stdout


def test_check_phase_does_not_pass_a_phase_that_it_could_not_test():
    before, after = (schedfuzz.lower(schedfuzz.parse(f"@a = {value}; return @b guard (p0 < p0);")) for value in (1, 2))
    with pytest.raises(schedfuzz.Inconclusive, match="neither proven nor tested"):
        schedfuzz.check_phase(before, schedfuzz.lower(schedfuzz.parse("@a = 0 + 1; return @b guard (p0 < p0);")))
    assert schedfuzz.check_phase(before, after)


def test_some_row_fails_two_checks_at_once():
    program = schedfuzz.parse(
        "p0: int[]; do { s = s + p0[p1]; s = s + 100 % p2; i = i + 1; } while (i < p3); return s;"
    )
    for rows in (6, 16):
        assert any(run.arguments[1] < 0 and run.arguments[2] == 0 for run in expected_runs(program, rows=rows))
