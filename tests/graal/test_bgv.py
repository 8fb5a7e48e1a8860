import bz2
import gzip
import lzma
import random
import re
import struct
import tracemalloc

import pytest

from benchmarks.graal.dumps import check_bytes
from harness.dumps import stream
from harness.dumps.check import check_dump
from tests.graal.samples import graphs_in, sample_bytes

NULL = b"\x05"
NOTHING = struct.pack(">H", 0)
NO_NODES_OR_BLOCKS = struct.pack(">ii", 0, 0)


def i32(*values):
    return struct.pack(f">{len(values)}i", *values)


def text(value):
    return i32(len(value)) + value.encode()


def define(slot, kind, payload):
    return struct.pack(">BHB", 0, slot, kind) + payload


def string(slot, value):
    return define(slot, 1, text(value))


def use(slot):
    return struct.pack(">BH", 1, slot)


def properties(*pairs):
    return struct.pack(">H", len(pairs)) + b"".join(pairs)


def graph(own=NOTHING, rest=NO_NODES_OR_BLOCKS):
    return b"\x01" + i32(0) + text("title") + i32(0) + own + rest


def dump(*records, version=(7, 0)):
    return b"BIGV" + bytes(version) + b"".join(records)


@pytest.mark.parametrize("version", [(6, 0), (6, 1), (7, 0), (8, 0)])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_version_is_read_gzipped_or_not(version, pack):
    report = check_bytes(pack(dump(sample_bytes("faulty/killInUseBlock")[6:], version=version)))
    assert (report.format, report.damage) == ("{}.{}".format(*version), None)
    assert [found.kind for found in report.violations] == ["stale-read"]


def test_every_kind_of_value():
    values = {
        "int": (b"\x01" + i32(-7), -7),
        "long": (b"\x02" + struct.pack(">q", 2**40), 2**40),
        "double": (b"\x03" + struct.pack(">d", 0.1), 0.1),
        "float": (b"\x04" + struct.pack(">f", 0.5), 0.5),
        "true": (b"\x05", True),
        "false": (b"\x06", False),
        "null": (b"\x00" + NULL, None),
        "ints": (b"\x07\x01" + i32(2, 3, 4), (3, 4)),
        "doubles": (b"\x07\x03" + i32(1) + struct.pack(">d", 2.5), (2.5,)),
        "texts": (b"\x07\x00" + i32(2) + string(99, "x") + use(99), ("x", "x")),
        "graph": (b"\x08" + NOTHING + i32(0, 0), None),
    }
    defining = properties(*(string(n, name) + code for n, (name, (code, _)) in enumerate(values.items())))
    reusing = properties(*(use(n) + code for n, (code, _) in enumerate(values.values())))
    expected = {name: value for name, (_, value) in values.items()}
    assert [read.properties for read in graphs_in(dump(graph(defining), graph(reusing)))] == [expected] * 2


def test_a_reference_means_what_its_slot_held_at_the_time():
    pairs = (
        string(0, "a") + b"\x00" + string(9, "old"),
        string(1, "b") + b"\x00" + use(9),
        string(2, "c") + b"\x00" + string(9, "new"),
        string(3, "d") + b"\x00" + use(9),
    )
    assert graphs_in(dump(graph(properties(*pairs))))[0].properties == {"a": "old", "b": "old", "c": "new", "d": "new"}


def test_version_8_has_wide_property_counts():
    wide = b"\xff\xff" + i32(70_000) + string(0, "key") + b"\x05" + (use(0) + b"\x06") * 69_999
    assert graphs_in(dump(graph(wide), version=(8, 0)))[0].properties == {"key": False}


def test_document_properties_came_with_version_7():
    assert len(graphs_in(dump(b"\x03" + NOTHING, graph()))) == 1
    assert check_bytes(dump(b"\x03" + NOTHING, version=(6, 1))).damage == "offset 6: 3 is no kind of record"


def test_a_source_position_can_have_any_number_of_callers():
    position = b"".join(define(1 + n, 9, use(0) + i32(n) + NULL) for n in range(5000)) + NULL
    assert graphs_in(dump(graph(properties(string(0, "at") + b"\x00" + position))))[0].properties == {"at": "at@0"}


def test_dumps_can_be_joined():
    report = check_bytes(sample_bytes("branchKill") + sample_bytes("faulty/killInUseBlock"))
    assert (report.counts.graphs, len(report.violations), report.damage) == (12, 1, None)


def test_the_window_may_end_anywhere(monkeypatch):
    whole = graphs_in(sample_bytes("exceptions"))
    monkeypatch.setattr(stream, "_CHUNK", 7)
    assert graphs_in(sample_bytes("exceptions")) == whole


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "offset 0: the file is empty"),
        (b"{}", "offset 0: this is no BGV dump"),
        (b"BZh91", "offset 0: the dump is cut off or corrupt"),
        (b"BIG", "offset 3: the dump is cut off"),
        (b"\x1f\x8bnot gzip at all", "offset 0: the dump is cut off or corrupt"),
        (dump(version=(9, 0)), "offset 4: BGV 9.0 is not supported"),
        (dump(b"\x02"), "offset 6: a group is closed that is not open"),
        (dump(b"\x01" + i32(0, 2**31 - 1)), "offset 11: a count of 2,147,483,647 bytes of text"),
        (dump(graph(rest=i32(2**31 - 1))), "offset 26: a count of 2,147,483,647 nodes"),
        (dump(graph(rest=i32(0, -5))), "offset 30: a count of -5 blocks"),
        (dump(graph(rest=i32(1, 0) + NULL)), "node 0 has no node class"),
        (dump(graph(properties(use(4) + b"\x05"))), "offset 26: pool entry 4 is used before"),
        (dump(graph(properties(NULL + b"\x09"))), "offset 27: 9 is no kind of value"),
        (dump(graph(properties(define(0, 2, b"") * 5000))), "pool entries nest more than"),
        (dump(graph(properties(NULL + b"\x08") * 5000)), "graphs nest more than"),
        (dump((b"\x00" + NULL * 3 + i32(0) + NOTHING) * 5000), "groups nest more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_with_its_offset(data, message):
    assert message in check_bytes(data).damage


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_record_of_absurd_size_is_refused(monkeypatch, pack):
    monkeypatch.setattr(stream, "MAX_RECORD_BYTES", 2**20)
    report = check_bytes(pack(dump(graph(), graph(properties(*[string(0, "x" * 2**16) + b"\x05"] * 64)))))
    assert (report.counts.graphs, report.damage) == (1, "offset 34: a record exceeds the limit of 1,048,576 bytes")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_graphs_before_a_cut_are_judged(pack):
    report = check_bytes(pack(sample_bytes("faulty/killInUseBlock"))[:-60])
    assert re.match(r"offset \d+: the dump is cut off", report.damage)
    assert [found.kind for found in report.violations] == ["stale-read"]
    assert report.lines()[-1] == f"  damaged at {report.damage}"


def test_corrupt_bytes_never_raise():
    original, choices, outcomes = sample_bytes("faulty/innerLoopKill"), random.Random(0), set()
    for _ in range(400):
        data = bytearray(original)
        for _ in range(choices.randint(1, 3)):
            data[choices.randrange(len(data))] = choices.choice([0, 1, 5, 20, 255, choices.randrange(256)])
        report = check_bytes(bytes(data))
        outcomes.add("damaged" if report.damage else "skipped" if report.skipped else "read")
    assert outcomes == {"damaged", "skipped", "read"}


def test_memory_does_not_grow_with_the_number_of_graphs(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "_CHUNK", 4096)

    def peak(copies):
        path = tmp_path / "long.bgv"
        path.write_bytes(sample_bytes("nestedBreak") * copies)
        tracemalloc.start()
        try:
            assert check_dump(path).counts.graphs == 6 * copies
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(20) < 2 * peak(2)
