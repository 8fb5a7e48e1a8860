import re
import shlex
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.graal.faults import patch_option
from harness.dumps.check import check_dump
from harness.language import tree
from harness.language.syntax.parser import parse
from harness.replay.case import read_case
from harness.targets.graal.target import Graal
from harness.targets.graal.vm import FROM_24, find_graal
from harness.targets.target import Job, Options, Variant
from oracles.errors import InputError
from tests.support import cli, fuzz
from tests.vms import jdk_home


def home_of(vm):
    return Path(vm.jdk.java).parents[1]


def run_as_its_header_says(vm, source, without=None):
    command = re.search(r"//\s+java (.*? Reproducer)\n", source.read_text(), re.DOTALL)[1].replace("\\\n//", "")
    named = shutil.copy(source, source.with_name("Reproducer.java"))
    subprocess.run([home_of(vm) / "bin/javac", "-d", ".", named], cwd=source.parent, check=True)
    arguments = [vm.jdk.java, *(word for word in shlex.split(command) if word != without)]
    return subprocess.run(arguments, cwd=source.parent, capture_output=True, text=True, timeout=300)


def test_a_run_on_the_stock_compiler_checks_everything_and_finds_nothing(jdk11, tmp_path):
    (target,) = fuzz(tmp_path / "out", "--target", f"graal:{home_of(jdk11)}", "--cases", 12)["targets"]
    counts = target["counts"]
    assert (counts["wrong_results"], counts["bailouts"], counts["incomplete_dumps"]) == (0, 0, 0)
    assert counts["runs"] >= 3 * 12
    for check in ("schedule_check", "phase_check"):
        assert (counts[f"{check}.reads"] >= 12, counts[f"{check}.wrong"], counts[f"{check}.unknown"]) == (True, 0, 0)
    assert target["passed"] == 12
    assert target["counts"]["optimizations.few"] > 0 < target["counts"]["optimizations.default"]


def test_a_fault_in_the_real_scheduler_is_found_reduced_and_reproduced(jdk11, tmp_path):
    fault, out = patch_option(jdk11, "sunk-read-ignores-kills", tmp_path), tmp_path / "out"
    target = "--target", f"graal:{home_of(jdk11)}", f"--target-option={fault}"
    # With references in memory, the fault can crash the JVM as well.
    (finding,) = fuzz(out, *target, "--features", "none", "--cases", 12, "--seed", 0, "--jobs", 1, code=1)["findings"]
    files = {Path(name).suffix: out / name for name in finding["files"]}
    assert (finding["subject"], finding["kind"], finding["new"]) == ("graal", "stale-read", True)
    assert tree.size(read_case(out / finding["case"]).program) == finding["statements"] <= 8
    assert finding["examples"][0]["evidence"]["violation"]["witness"]["inputs"] is not None
    assert [found.kind for found in check_dump(files[".bgv"]).violations] == ["stale-read"]

    faulty = run_as_its_header_says(jdk11, files[".java"])
    assert (faulty.returncode, "RuntimeException: run(" in faulty.stderr) == (1, True)
    assert any(check_dump(dump).violations for dump in out.glob("findings/dumps/*.bgv"))
    assert run_as_its_header_says(jdk11, files[".java"], without=fault).returncode == 0


def test_a_fault_in_graalvm_is_seen_in_its_dump_and_its_code_and_reproduced(graalvm, tmp_path):
    fault = patch_option(graalvm, "sunk-read-ignores-kills", tmp_path)
    target = Graal.from_options(str(home_of(graalvm)), Options(target_options=[fault]))
    program = parse("x = @a; if (p0 > 1) { @a = 3; return x; } return 0;")
    variant = Variant("graal", (("optimizations", "default"),))
    with closing(target.open()) as session:
        (seen,) = session.result(Job(program, variant, explain=True)).observations
    assert (seen.what.kind, seen.variant, seen.evidence["ran_wrong"]) == ("stale-read", variant, True)
    (source := tmp_path / "finding.java").write_bytes(seen.files[".java"])
    assert "RuntimeException: run(" in run_as_its_header_says(graalvm, source).stderr
    assert any(check_dump(dump).violations for dump in tmp_path.glob("dumps/*.bgv"))


def test_a_fault_in_the_real_phase_goes_through_every_command(jdk11, tmp_path):
    fault = patch_option(jdk11, "inner-loop-kills-forgotten", tmp_path)
    target = "--target", f"graal:{home_of(jdk11)}", f"--target-option={fault}"
    (finding,) = fuzz(
        tmp_path / "out", *target, "--features", "none", "--cases", 200, "--seed", 0, "--jobs", 2, code=1
    )["findings"]
    assert finding["kind"] == "wrong-last-access"
    assert finding["examples"][0]["evidence"]["phase"].endswith("FloatingReadPhase")
    cli("merge", tmp_path / "out", "--out", tmp_path / "merged", code=1)
    assert [path.suffix for path in sorted(tmp_path.glob("merged/findings/*"))] == [
        ".bgv",
        ".case",
        ".java",
        ".txt",
        ".sh",
    ]
    assert 'type="wrong-last-access"' in (tmp_path / "merged/junit.xml").read_text()
    case = tmp_path / "merged" / finding["case"]
    assert "graal: wrong-last-access" in cli("compare", case, *target, code=1).stdout
    assert "2 passed" in cli("replay", case, *target).stdout
    assert "1 skipped" in cli("replay", case).stdout


def test_a_jdk_without_graal_is_told_how_to_get_one(tmp_path):
    with pytest.raises(InputError, match=r"(?s)no bin/java.*openjdk=11"):
        find_graal(tmp_path)
    with pytest.raises(InputError, match=r"(?s)has no Graal.*graalpy=23"):
        find_graal(jdk_home(17, 21, 25))


def test_from_graal_24_options_have_one_spelling_and_dumps_go_to_files():
    options = FROM_24.options_for(["LoopPeeling"], "Case*", ["-Dgraal.LoopPeeling=true", "-Dgraal.PrintGraph=Network"])
    settings = dict(option.split("=") for option in options if option.startswith("-D"))
    assert {name.rpartition(".")[0] for name in settings} == {"-Djdk.graal"}
    assert (settings["-Djdk.graal.LoopPeeling"], settings["-Djdk.graal.PrintGraph"]) == ("true", "File")


@pytest.mark.parametrize(("key", "value"), [("optimizations", "defaults"), ("optimisations", "few")])
def test_a_misspelt_variant_gets_a_suggestion(key, value):
    with pytest.raises(InputError, match="did you mean"):
        Graal.checked(Variant("graal", ((key, value),)), may_be_general=True)
