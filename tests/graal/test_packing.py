"""`check` and `draw` on packed dumps, and on folders as people keep them."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import tarfile
import tracemalloc
import zipfile

import pytest
import typer
from typer.testing import CliRunner

from harness.dumps import stream
from harness.dumps.check import check_dumps, panels_of_dump
from oracles.errors import InputError
from schedfuzz._cli.check import check as check_command
from tests.graal.samples import sample_bytes
from tests.support import cli

GOOD, FAULTY = sample_bytes("branchKill"), sample_bytes("faulty/killInUseBlock")


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def check(*arguments):
    app = typer.Typer()
    app.command()(check_command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


PACKINGS = {
    "a.bgv.gz": gzip.compress,
    "a.bgv.bz2": bz2.compress,
    "a.bgv.xz": lzma.compress,
    "a.bgv.zip": lambda data: zipped({"a.bgv": data}),
    "A.BGV.XZ": lzma.compress,
    "misnamed.bgv": bz2.compress,
    "a.bgv.1": bytes,
    "no-suffix": bytes,
    "a.gz": gzip.compress,
    "dumps.zip": lambda data: zipped({"README": b"text", "in/a.bgv.gz": gzip.compress(data)}),
    "dumps.tar.gz": lambda data: gzip.compress(tarred({"README": b"text", "in/a.bgv": data})),
}


@pytest.mark.parametrize("name", PACKINGS)
def test_a_packed_dump_is_checked_and_drawn_like_a_plain_one(name, tmp_path):
    (tmp_path / "good.bgv").write_bytes(GOOD)
    (tmp_path / name).write_bytes(PACKINGS[name](FAULTY))
    for argument, checked in ((tmp_path, 2), (tmp_path / name, 1)):
        result = check(argument)
        assert (result.exit_code, result.stderr.strip()) == (1, "")
        assert f"{checked} checked" in result.stdout
        assert result.stdout.count("stale-read in") == 1
    assert panels_of_dump(tmp_path / name)[0].failed


def test_draw_takes_an_archive_and_shows_its_faulty_dump(tmp_path):
    (tmp_path / "dumps.zip").write_bytes(zipped({"a.bgv": GOOD, "b.bgv": FAULTY}))
    assert "stale-read" in cli("draw", tmp_path / "dumps.zip", "--format", "dot").stdout


def test_each_member_has_its_own_report_and_a_damaged_one_costs_no_other(tmp_path):
    members = {"a.bgv": GOOD[:500], "__MACOSX/._b.bgv": b"\x00\x05\x16\x07....", "b.bgv": FAULTY}
    (path := tmp_path / "dumps.zip").write_bytes(zipped(members))
    result = check("--json", path)
    reports = [json.loads(line) for line in result.stdout.splitlines() if line]
    assert [(report["source"], bool(report["damage"]), len(report["violations"])) for report in reports] == [
        (f"{path}/a.bgv", True, 0),
        (f"{path}/b.bgv", False, 1),
    ]
    assert f"skipped {path}/__MACOSX/._b.bgv" in result.stderr


UNREAD = {
    "a.bgv.zst": (b"\x28\xb5\x2f\xfd", 2, ".zst is not read"),
    "a.bgv.zip": (zipped({"README": b""}), 2, "holds no BGV dump"),
    "cut.zip": (zipped({"a.bgv": FAULTY})[:-40], 2, "the archive is damaged"),
    "cut.tar": (tarred({"a.bgv": GOOD, "b.bgv": FAULTY})[: len(GOOD) // 512 * 512 + 1100], 2, "the archive is damaged"),
    "cut.bgv.xz": (lzma.compress(GOOD)[:-200], 2, "cut off"),
    "nested.zip": (zipped({"inner.zip": zipped({"a.bgv": FAULTY})}), 2, "inside an archive"),
    "bzip2.zip": (zipped({"a.bgv": FAULTY}, zipfile.ZIP_BZIP2), 2, "only deflate"),
    "empty.bgv": (b"", 2, "the file is empty"),
    "sources.zip": (zipped({"A.java": b""}), 0, "holds no BGV dump"),
    "dumps.7z": (b"7z", 0, ".7z is not read"),
    "a.bgv.svg": (b"<svg/>", 0, "holds no BGV dump"),
    "log.gz": (gzip.compress(b"text"), 0, "holds no BGV dump"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_what_may_be_a_dump_and_is_not_read_is_named(name, tmp_path):
    data, code, why = UNREAD[name]
    (tmp_path / "good.bgv").write_bytes(GOOD)
    (tmp_path / "notes.txt").write_text("BIG")
    (tmp_path / name).write_bytes(data)
    result = check(tmp_path)
    (line,) = result.stderr.strip().splitlines()
    assert (result.exit_code, name in line, why in line) == (code, True, True)
    assert check(tmp_path / name).exit_code == 2


def test_links_are_followed_once_and_what_cannot_be_opened_is_named(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "a.bgv").write_bytes(FAULTY)
    (folder / "linked").symlink_to(elsewhere)
    (folder / "circle").symlink_to(folder)
    (folder / "gone.bgv").symlink_to(tmp_path / "nothing")
    os.mkfifo(folder / "pipe.bgv")
    os.mkfifo(folder / "pipe.json")
    result = check(folder)
    assert (result.exit_code, "1 checked" in result.stdout) == (1, True)
    assert [line.rpartition("/")[2] for line in result.stderr.split("\n") if line] == [
        "gone.bgv: No such file or directory",
        "pipe.bgv: not a regular file",
        "pipe.json: not a regular file",
    ]


@pytest.mark.parametrize("name", ["a.bgv.bz2", "a.bgv.xz", "a.bgv.zip", "dumps.tar.gz"])
def test_corrupt_packing_never_raises(name, tmp_path):
    original, choices, noticed = PACKINGS[name](FAULTY), random.Random(0), 0
    for _ in range(60):
        data = bytearray(original)
        # Headers and directories lie at the two ends.
        data[choices.randrange(-120, 120)] ^= choices.randrange(1, 256)
        (tmp_path / name).write_bytes(data)
        results = list(check_dumps(tmp_path / name))
        damaged = any(isinstance(result, InputError) or result.damage for result in results)
        assert damaged or any(result.violations for result in results)
        noticed += damaged
    assert noticed > 10


@pytest.mark.parametrize("name", ["a.bgv.bz2", "a.bgv.zip", "dumps.tar.gz"])
def test_a_small_file_that_unpacks_to_much_is_refused_before_it_is_unpacked(name, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MAX_RECORD_BYTES", 2**20)
    title_of_16_mib = b"BIGV\x07\x00\x01" + bytes(4) + (2**24).to_bytes(4) + bytes(2**24)
    (tmp_path / name).write_bytes(PACKINGS[name](title_of_16_mib))
    tracemalloc.start()
    try:
        (report,) = check_dumps(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "exceeds the limit" in report.damage
    assert peak < 2**23
