"""JSON that users bring, with bad lines in it, past a limit, or with a schedule that is wrong."""

import gzip
import json

import pytest

import schedfuzz
from benchmarks.large_inputs import nested_loops
from harness.replay import records
from harness.replay.inspection import Inspection
from harness.replay.records import Record, Unrelated, read_records
from harness.targets.sessions import Sessions
from harness.targets.table import targets_of
from harness.targets.target import Options
from oracles import serialization
from oracles.errors import MAX_NESTING, InputError
from tests.support import ANY_KILL_MISSED, cli, write

GRAPH = schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(f"@b = p1 + 1; {ANY_KILL_MISSED}")))


def record(schedule):
    return json.dumps({"graph": schedfuzz.graph_to_json(GRAPH), "schedule": schedfuzz.schedule_to_json(schedule)})


STALE = record(schedfuzz.schedule(GRAPH, scheduler="unaware")).encode()


def outcomes(path):
    """A record's source, or an error's message, without the folder."""
    found = [each.source if isinstance(each, Record) else str(each) for each in read_records(path)]
    return [text.removeprefix(f"{path}") for text in found]


def inspection(path, **options):
    return Inspection(path, Sessions(targets_of(Options(**options))))


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(records, "MAX_JSON_BYTES", len(STALE) + 10)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.jsonl.gz"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (b'"\xff"', "not UTF-8"),
        (b"x" * 3 * len(STALE), "limit"),
        (b"x" * (len(STALE) + 10), "limit"),
        (b"{", "not JSON"),
    ],
    ids=["encoding", "long", "long by its line end", "cut off"],
)
@pytest.mark.usefixtures("small_limit")
def test_a_bad_line_costs_no_other(tmp_path, name, end, bad, words):
    data = b"\xef\xbb\xbf" + end.join([STALE, bad, b"", STALE])
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    first, error, last = outcomes(tmp_path / name)
    assert (first, error[:3], last) == (":1", ":2:", ":4")
    assert words in error


def test_check_judges_the_lines_around_a_bad_one(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([STALE, b"\xff", STALE]))
    done = cli("check", tmp_path / "a.jsonl", code=1)
    assert "2 checked" in done.stdout
    assert "a.jsonl:2: not UTF-8" in done.stderr


@pytest.mark.usefixtures("small_limit")
def test_a_line_without_end_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_MAX_SKIPPED_BYTES", 2**17)
    write(tmp_path / "a.jsonl", "x" * 2**20)
    with pytest.raises(InputError, match="the rest is not read"):
        outcomes(tmp_path / "a.jsonl")


def test_a_flood_of_errors_is_counted_and_hides_no_record(tmp_path):
    (tmp_path / "a.json").write_bytes(b"[" + b"0," * 1000 + STALE + b"]")
    *_, good, rest = found = list(read_records(tmp_path / "a.json"))
    assert (len(found), type(good), type(rest)) == (102, Record, Unrelated)
    assert "900 more" in str(rest)


def test_too_many_values_are_refused_before_they_are_decoded(monkeypatch):
    monkeypatch.setattr(serialization, "MAX_JSON_VALUES", 10)
    assert serialization.decode_json(json.dumps([1000] * 10)) == [1000] * 10
    with pytest.raises(InputError, match="limit of 10"):
        serialization.decode_json("[" + "0," * 10 + "this would be a syntax error")


def test_nesting_is_refused_before_any_other_work():
    assert schedfuzz.graph_from_json(json.loads(nested_loops(MAX_NESTING)))
    deep = json.loads(nested_loops(MAX_NESTING + 1))
    deep["nodes"][2]["inputs"] = [-1, -1]
    with pytest.raises(InputError, match="loops nest more than"):
        schedfuzz.graph_from_json(deep)


@pytest.mark.parametrize(
    ("limit", "words"), [("MAX_NODES", "memory phis"), ("MAX_BLOCKS_TIMES_LOCATIONS", "their product")]
)
def test_a_graph_that_the_phase_would_blow_up_is_bad_input_and_no_crash(tmp_path, monkeypatch, limit, words):
    monkeypatch.setattr(f"harness.subjects.analysis.rewrite.{limit}", 500)
    text = "repeat (p0) {" * 20 + "".join(f"@l{n} = 1;" for n in range(40)) + "}" * 20
    with pytest.raises(InputError, match=words):
        inspection(write(tmp_path / "a.case", text), schedulers=["reference"]).compare()


def test_a_graph_as_broad_as_the_first_release_took_is_taken():
    text = "".join(f"@l{n} = 1;" for n in range(1500)) + "if (p0) { }" * 600 + "return @l7;"
    nodes = schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(text))).nodes
    (read,) = [node for node in nodes.values() if node.op == "floating_read"]
    assert nodes[read.last_access].location == "l7"


def test_a_wrong_schedule_is_reduced_only_through_a_subject_that_fails_alike(tmp_path):
    (read,) = [id for id, node in GRAPH.nodes.items() if node.op == "floating_read"]
    lost = {block: [id for id in ids if id != read] for block, ids in schedfuzz.schedule(GRAPH).items()}
    path = write(tmp_path / "lost.json", record(lost))
    with pytest.raises(InputError, match=r"wrong \(placement\), but it names no subject"):
        inspection(path).reduce()
    with pytest.raises(InputError, match="no subject that you named fails in that way"):
        inspection(path, schedulers=["unaware"]).reduce()
    assert "`check` judges the whole record" in cli("compare", path, "--scheduler", "reference").stderr

    text, account = inspection(write(tmp_path / "stale.json", STALE.decode()), schedulers=["unaware"]).reduce()
    assert "unaware: stale-read" in account
    assert len(json.loads(text)["nodes"]) < len(GRAPH.nodes)


def test_a_reduction_that_runs_out_of_time_says_so(tmp_path):
    text, account = inspection(write(tmp_path / "a.case", f"@b = 1; {ANY_KILL_MISSED}"), schedulers=["unaware"]).reduce(
        1e-9
    )
    assert "The time ran out" in account
    assert "@b" in text


def test_the_limit_on_values_holds_for_each_record_of_a_list(tmp_path, monkeypatch):
    monkeypatch.setattr(serialization, "MAX_JSON_VALUES", len(STALE) // 2)
    (tmp_path / "a.json").write_bytes(b"[" + b",".join([STALE] * 20) + b"]")
    assert outcomes(tmp_path / "a.json") == [f":1[{position}]" for position in range(20)]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_indented_json_is_read_whatever_its_name(tmp_path, name):
    value = json.loads(STALE)
    assert outcomes(write(tmp_path / name, json.dumps([value, value], indent=2))) == ["[0]", "[1]"]
    assert outcomes(write(tmp_path / name, f"[{STALE.decode()},\n {STALE.decode()}]")) == ["[0]", "[1]"]
    assert outcomes(write(tmp_path / name, json.dumps(value, indent=2))) == [""]


def test_version_1_ignores_kills_on_a_write():
    value = schedfuzz.graph_to_json(GRAPH)
    noted = [node | {"kills": ["a"]} if node["op"] == "write" else node for node in value["nodes"]]
    assert schedfuzz.graph_to_json(schedfuzz.graph_from_json(value | {"nodes": noted})) == value
    assert schedfuzz.graph_to_json(schedfuzz.graph_from_json(value | {"nodes": noted, "version": 2}))["version"] == 2


def test_indented_records_in_a_row_get_one_error_that_names_the_cause(tmp_path):
    (error,) = read_records(write(tmp_path / "a.jsonl", 2 * (json.dumps(json.loads(STALE), indent=2) + "\n")))
    assert "each on one line" in str(error)
