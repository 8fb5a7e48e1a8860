"""Reading IGV's XML as JVMs and people leave it, and the commands on it."""

import json
import re
import tarfile
from xml.etree import ElementTree

import pytest

from harness.dumps import stream
from harness.dumps.c2 import igv
from harness.dumps.check import check_dumps, panels_of_dump
from harness.pictures.picture import draw
from tests.c2.samples import SAMPLES, checked, sample, sample_bytes
from tests.support import cli

DUMP = sample_bytes("load-below-store")
(EXPECTED,) = [found.to_json() for found in checked(DUMP)[0].violations]


def reformatted(data):
    root = ElementTree.fromstring(data)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


@pytest.mark.parametrize(
    "change",
    [
        reformatted,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.partition(b"</group>")[0],
        lambda data: data.replace(b"<![CDATA[", b'<![CDATA[\n0 ldc "]]> <graph> \x01\xff &"'),
        lambda data: data.replace(b"#top", b"#top \x02\xc0\x80"),
    ],
    ids=["indented", "saved on Windows", "JVM killed", "string constant", "odd bytes in a name"],
)
def test_a_dump_in_another_form_gives_the_same_result(change, tmp_path):
    (path := tmp_path / "dump").write_bytes(change(DUMP))
    (report,) = check_dumps(path)
    assert (report.damage, [found.to_json() for found in report.violations]) == (None, [EXPECTED])


def test_joined_dumps_are_read_across_any_chunks(monkeypatch):
    monkeypatch.setattr(stream, "_CHUNK", 7)
    report, _ = checked(DUMP + DUMP)
    assert (report.damage, [found.graph for found in report.violations]) == (None, [2, 5])


def test_the_graphs_before_a_cut_are_judged():
    data = DUMP + DUMP[: DUMP.rindex(b"<edges>")]
    report, _ = checked(data)
    assert (len(report.violations), report.damage) == (1, f"offset {len(data)}: the dump is cut off inside <graph>")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"<svg/>", "does not start with <graphDocument>"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><graphDocument/>', "DOCTYPE"),
        (b"<graphDocument><group></graphDocument>", "mismatched tag"),
        (b"<graphDocument>" + b"<group>" * 1000, "nest more than"),
        (b"<graphDocument><group difference='true'>", "saved as differences"),
        (DUMP.replace(b"</controlFlow>", b""), "a graph is not XML"),
    ],
    ids=range(7),
)
def test_damage_is_named(data, cause):
    assert cause in checked(data)[0].damage


@pytest.mark.parametrize(("module", "limit"), [(stream, "MAX_RECORD_BYTES"), (igv, "MAX_NODES"), (igv, "_MAX_TAGS")])
def test_a_graph_past_a_limit_is_refused(module, limit, monkeypatch):
    monkeypatch.setattr(stream, "_CHUNK", 64)
    monkeypatch.setattr(module, limit, 10 if module is igv else 4000)
    assert "exceeds the limit" in checked(DUMP)[0].damage


def test_no_loss_or_change_of_one_element_makes_the_check_crash():
    data = sample_bytes("load-below-release")
    tags = list(re.compile(rb"<(edge|node|successor) [^>]*/>").finditer(data, data.index(b"Final Code")))[::2]
    reports = [
        checked(data[: tag.start()] + other + data[tag.end() :])[0]
        for tag in tags
        for other in (b"", re.sub(rb"\d+", b"21", tag[0], count=1))
    ]
    assert all(report.checked or report.skipped for report in reports)
    assert any(report.skipped for report in reports)


def test_a_dump_without_final_code_is_told_the_flag(tmp_path):
    (tmp_path / "early.xml").write_bytes(DUMP[: DUMP.index(b"<graph name='Final Code'>")])
    assert "-XX:PrintIdealGraphLevel=1" in cli("check", tmp_path, code=3).stdout


def test_check_convicts_each_faulty_dump_of_an_archive_and_no_other(tmp_path):
    with tarfile.open(tmp_path / "dumps.tar", "w") as archive:
        archive.add(SAMPLES, "dumps")
    (tmp_path / "junit.xml").write_text("<testsuites/>")
    done = cli("check", "--json", tmp_path, code=1)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(reports) == len(list(SAMPLES.glob("*/*")))
    assert [each["wrong"] for each in reports] == [int("/faulty/" in each["source"]) for each in reports]
    assert "junit.xml: it holds no" in done.stderr


def test_a_witness_names_the_load_the_killer_the_path_and_the_lines():
    assert EXPECTED["labels"] == {"12": "loadI, line 6", "7": "memory of Start", "8": "storeImmI, line 23"}
    assert [EXPECTED["witness"][key] for key in ("read", "killer", "location", "path")] == [12, 8, "a", (1,)]
    picture = draw(panels_of_dump(sample("load-below-store")), "dot").decode()
    assert all(words in picture for words in ("loadI, line 6", "storeImmI, line 23", "killer: may overwrite @a"))


def test_a_large_right_graph_is_drawn_in_part():
    picture = draw(panels_of_dump(sample("bypassed-store")), "dot").decode()
    assert ("No violation" in picture, "is the block that node" in picture) == (True, False)
