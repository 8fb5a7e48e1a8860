"""No command destroys what a user wrote, or rewrites a file on the word of a subject that did not run."""

import json
import os
import stat

import pytest
from typer.testing import CliRunner

import schedfuzz
from schedfuzz._cli import app
from tests.replay.test_corpus import HEADER
from tests.support import SCHEDFUZZ, cli, write

STALE = "x = @a;\n@a = 1;\nreturn x;\n"


def test_a_subject_that_does_not_run_changes_no_case_and_a_rewrite_keeps_mode_and_notes(here):
    flags = "--scheduler", "mine=exec:sh start.sh"
    case = write(
        here / "corpus/a.case", f"{HEADER}// expect: scheduler=mine outcome=stale-read\n// note: Mine.\n{STALE}"
    )
    case.chmod(0o600)
    before = case.read_text()
    assert "mine does not run" in cli("corpus", "update", *flags, cwd=here, code=2).stderr
    assert "mine does not run" in cli("corpus", "add", write(here / "b.case", STALE), *flags, cwd=here, code=2).stderr
    assert [path.read_text() for path in case.parent.iterdir()] == [before]
    write(here / "start.sh", f"exec {' '.join(SCHEDFUZZ)} serve --scheduler reference\n")
    cli("corpus", "update", *flags, cwd=here)
    assert (case.read_text(), stat.S_IMODE(case.stat().st_mode)) == (before.replace("stale-read", "clean"), 0o600)


def test_a_compiler_that_does_not_start_gets_no_case_into_a_corpus(here):
    flags = "corpus", "add", write(here / "a.case", STALE), "--target", "run:false"
    assert "run does not run" in cli(*flags, cwd=here, code=2).stderr
    assert not (here / "corpus").exists()


def test_a_shape_that_still_fails_outlives_the_fix_of_its_case(here):
    shapes = "// shape: call(1);\n// shape: repeat (p0) { }\n"
    case = write(here / "corpus/a.case", f"{HEADER}// expect: scheduler=mine:picky outcome=crash\n{shapes}call();\n")
    write(here / "half-fixed", "")
    cli("corpus", "update", "--scheduler", "mine:picky", cwd=here)
    assert [line for line in case.read_text().splitlines() if "shape" in line] == ["// shape: repeat (p0) { }"]
    assert "outcome=crash\n\nrepeat (p0)" in (here / "corpus/a-2.case").read_text()
    cli("replay", "corpus", "--scheduler", "mine:picky", "--jobs", 1, cwd=here)


@pytest.mark.parametrize("name", ["junit.xml", "report.html", "summary.md", "replay.xml"])
def test_a_run_refuses_a_folder_with_a_file_that_it_would_write(here, name):
    write(here / "out" / name, "my own")
    assert name in cli("fuzz", "--cases", 1, "--out", "out", cwd=here, code=2).stderr
    assert [path.read_text() for path in (here / "out").iterdir()] == ["my own"]


def test_prune_keeps_what_someone_wrote(here):
    ours = f"{HEADER}// origin: random engine, seed 1, case 2, reduced\n"
    write(here / "corpus/a.case", "y = @b; return y;")
    write(here / "corpus/by-hand.case", f"{HEADER}// expect: outcome=clean\n// note: Mine.\nz = @c; return z + 1;")
    write(here / "corpus/commented.case", f"{ours}z = @c; return z + 1; // Mine.")
    write(here / "corpus/ours.case", f"{ours}z = @c; return z + 1;")
    cli("corpus", "prune", cwd=here)
    assert sorted(path.stem for path in here.glob("corpus/*")) == ["a", "by-hand", "commented"]


@pytest.mark.parametrize(
    "command",
    [
        "reduce a.case --scheduler unaware --out",
        "reduce a.json --scheduler unaware --out",
        "draw a.case --scheduler unaware --format svg --out",
        "draw a.case --scheduler unaware --format png --out",
        "draw a.case --scheduler unaware --format dot --out",
        "export a.case --language java --out",
        "export a.case --language js --out",
        "export a.case --language json --out",
        "replay a.case --junit",
    ],
)
def test_a_command_replaces_its_own_output_and_no_other_file(here, command):
    def run(out):
        return CliRunner().invoke(app, [*command.split(), out], catch_exceptions=False).exit_code

    graph = schedfuzz.graph_to_json(schedfuzz.lower(schedfuzz.parse(STALE)))
    suite = (
        '<testsuites><testsuite name="pytest" tests="1"><testcase classname="a" name="b" /></testsuite></testsuites>'
    )
    mine = {"a.case": f"// Mine.\n{STALE}", "a.json": json.dumps(graph), "b.case": STALE, "b.dot": "digraph { }"}
    mine |= {"b.xml": f'<?xml version="1.0" encoding="utf-8"?>{suite}', "b.js": "let a = 1;"}
    for name, text in mine.items():
        write(here / name, text)
    for name, text in mine.items():
        with pytest.raises(schedfuzz.InputError, match="name another file"):
            run(name)
        assert (here / name).read_text() == text
    assert run("ours") == 0
    os.utime("ours", (0, 0))
    assert run("ours") == 0
    assert (here / "ours").stat().st_mtime > 0


def test_reduce_works_in_place_until_someone_adds_a_word(here):
    case, flags = write(here / "a.case", f"@b = 1; {STALE}"), ("reduce", "a.case", "--out", "a.case")
    cli(*flags, cwd=here)
    assert "@b" not in case.read_text()
    annotated = write(case, f"{case.read_text()}// Mine.\n").read_text()
    assert "name another file" in cli(*flags, cwd=here, code=2).stderr
    assert case.read_text() == annotated
