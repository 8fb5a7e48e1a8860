import json
import re
import shlex
import subprocess

import pytest
from typer.testing import CliRunner

from harness.language import tree
from harness.language.parser import parse
from harness.replay.case import read_case
from harness.targets.graal.dumps.check import check_dump
from harness.targets.graal.java_class import MAX_TERMS, reproducer
from harness.targets.graal.jdk import find_java
from oracles.errors import InputError
from schedfuzz._cli.graal import app
from tests.graal.faults import patch_option
from tests.support import cli, fuzz


def graal(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def run_as_its_header_says(java, source, *options):
    command = re.search(r"//\s+java (.*)THIS_FILE", source.read_text(), re.DOTALL)[1].replace("\\\n//", "")
    arguments = [java, *options, *shlex.split(command), source]
    return subprocess.run(arguments, cwd=source.parent, capture_output=True, text=True, timeout=300)


def test_a_run_on_the_stock_compiler_finds_nothing(java_home, tmp_path):
    result = graal("fuzz", "--java-home", java_home, "--cases", 12, "--seed", 3, "--out", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (result.exit_code, "Verdict: nothing new" in result.stdout) == (0, True)
    expected = {"format": "summary", "version": 1, "cases": 12, "findings": [], "divergences": []}
    assert expected.items() <= summary.items()
    assert summary["runs"] > 0 < summary["schedule_check"]["reads"]


def test_a_fault_in_the_real_scheduler_is_found_reduced_and_reproduced(java, java_home, tmp_path):
    fault, out = patch_option(java, "sunk-read-ignores-kills", tmp_path), tmp_path / "out"
    result = graal("fuzz", "--java-home", java_home, "--cases", 150, "--out", out, f"--jvm-option={fault}")
    (finding,) = json.loads((out / "summary.json").read_text())["findings"]
    assert result.exit_code == 1
    assert (finding["subject"], finding["kind"], finding["new"]) == ("graal", "stale-read", True)
    assert tree.size(read_case(out / finding["case"]).program) == finding["statements"] <= 8
    assert finding["violation"]["witness"]["inputs"] is not None
    assert [found.kind for found in check_dump(out / finding["dump"]).violations] == ["stale-read"]

    faulty = run_as_its_header_says(java, out / finding["reproducer"], fault)
    assert (faulty.returncode, "must give" in faulty.stdout) == (1, True)
    assert any(check_dump(dump).violations for dump in out.glob("findings/dumps/*.bgv"))
    assert run_as_its_header_says(java, out / finding["reproducer"]).returncode == 0


def test_a_fault_in_the_real_phase_goes_through_every_command(java, java_home, tmp_path):
    fault = patch_option(java, "inner-loop-kills-forgotten", tmp_path)
    target = "--target", f"graal:{java_home}", f"--target-option={fault}"
    (finding,) = fuzz(tmp_path / "out", *target, "--cases", 200, "--seed", 0, "--jobs", 2, code=1)["findings"]
    assert finding["kind"] == "wrong-last-access"
    assert finding["examples"][0]["evidence"]["phase"].endswith("FloatingReadPhase")
    cli("merge", tmp_path / "out", "--out", tmp_path / "merged", code=1)
    assert [path.suffix for path in sorted(tmp_path.glob("merged/findings/*"))] == [".bgv", ".case", ".java"]
    assert 'type="wrong-last-access"' in (tmp_path / "merged/junit.xml").read_text()
    case = tmp_path / "merged" / finding["case"]
    assert "graal: wrong-last-access" in cli("compare", case, *target, code=1).stdout
    assert "2 passed" in cli("replay", case, *target).stdout
    assert "1 skipped" in cli("replay", case).stdout


def test_a_jvm_without_graal_is_told_how_to_get_one(tmp_path):
    for home in (None, tmp_path):
        with pytest.raises(InputError, match="openjdk=11"):
            find_java(home)
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text("#!/bin/sh\necho $2@17; echo requires java.base mandated\n")
    java.chmod(0o755)
    with pytest.raises(InputError, match=r"(?s)has no Graal.*openjdk=11"):
        find_java(tmp_path)


def test_export_writes_the_program_and_its_expected_runs(tmp_path):
    case, source = tmp_path / "bare.case", tmp_path / "Reproducer.java"
    case.write_text("// \\u000a class Smuggled {}\n@a = p3 + 1; return @b;")
    assert graal("export", case, "-o", source).exit_code == 0
    assert source.read_text() == graal("export", case).stdout
    assert 'expect("run(2)", run(2), "result 980, trace 0, memory [3, 980]");' in source.read_text()
    assert "Smuggled" not in source.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "x = 1;" * MAX_TERMS,
        "".join(f"@a{n}[p0] = 1;" for n in range(300)),
        "".join(f"x = p{n};" for n in range(256)),
        f"call({', '.join('1' * 256)});",
    ],
    ids=["terms", "cells", "parameters", "arguments"],
)
def test_a_program_too_large_for_java_is_refused(text):
    with pytest.raises(InputError, match="to fit a Java method the limit is"):
        reproducer(parse(text))
