"""No command destroys what a user wrote, or rewrites a file on the word of a subject that did not run."""

import json
import os
import stat

import pytest
from typer.testing import CliRunner

import schedfuzz
from harness.replay.case import parse_case, read_case
from harness.terminal import plain
from harness.text import printable
from schedfuzz._cli import app
from tests.replay.test_corpus import HEADER
from tests.support import ROOT, SCHEDFUZZ, cli, write

STALE = "x = @a;\n@a = 1;\nreturn x;\n"


def run(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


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
            run(*command.split(), name)
        assert (here / name).read_text() == text
    run(*command.split(), "ours")
    os.utime("ours", (0, 0))
    run(*command.split(), "ours")
    assert (here / "ours").stat().st_mtime > 0


def test_reduce_works_in_place_until_someone_adds_a_word(here):
    case, flags = write(here / "a.case", f"@b = 1; {STALE}"), ("reduce", "a.case", "--out", "a.case")
    cli(*flags, cwd=here)
    assert "@b" not in case.read_text()
    annotated = write(case, f"{case.read_text()}// Mine.\n").read_text()
    assert "name another file" in cli(*flags, cwd=here, code=2).stderr
    assert case.read_text() == annotated


@pytest.mark.parametrize(
    ("old", "new"), [("note: ", "note: Mine. "), ("// note", "// bug: mine\n// note"), ("@a", "@b")]
)
def test_any_edit_of_a_generated_case_protects_it_for_good(here, old, new):
    write(here / "corpus/0.case", STALE)
    run("reduce", "corpus/0.case", "--scheduler", "unaware", "--out", "corpus/a.case")
    case = here / "corpus/a.case"
    write(here / "corpus/0.case", f"{case.read_text()}// Mine.\n")
    assert "would delete corpus/a.case" in run("corpus", "prune", "--dry-run")
    write(case, case.read_text().replace(old, new))
    write(case, read_case(case).render())
    edited = case.read_text()
    run("corpus", "prune")
    with pytest.raises(schedfuzz.InputError, match="name another file"):
        run("reduce", "corpus/a.case", "--out", "corpus/a.case")
    assert case.read_text() == edited


def test_other_line_ends_are_no_edit(here):
    run("reduce", str(write(here / "a.case", STALE)), "--scheduler", "unaware", "--out", "b.case")
    (here / "b.case").write_bytes((here / "b.case").read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert read_case(here / "b.case").is_generated


def test_the_note_of_a_case_without_a_checksum_may_be_a_users_and_is_kept(here):
    text = (ROOT / "tests/released/reduced.case").read_text()
    write(here / "corpus/0.case", text)
    case = write(here / "corpus/a.case", text.replace("// note: ", "// note: Look again. "))
    assert "2 of 2 cases stay" in run("corpus", "prune")
    run("reduce", "corpus/a.case", "--out", "corpus/a.case")
    assert read_case(case).notes[0].startswith("Look again. ")


def test_reducing_an_accepted_case_in_place_keeps_its_name_link_and_rules(here):
    about = "// bug: mine\n// link: https://example.org/1\n"
    expect = "// expect: scheduler=unaware strategy=latest form=open outcome=stale-read cause=kills-ignored\n"
    case = write(here / "a.case", f'{HEADER}{about}{expect}// when: ["kill is a write"]\n@b = 1; {STALE}')
    run("reduce", "a.case", "--out", "a.case")
    assert about in case.read_text()
    assert read_case(case).rules == ({"kill is a write"},)
    assert "@b" not in case.read_text()


def test_what_a_case_accepts_stays_until_its_last_failure_is_fixed(here):
    broken = "def f(graph, strategy):\n    assert len(graph.nodes) < 4\n    return schedfuzz.schedule(graph)\n"
    write(here / "fixed.py", "from schedfuzz import schedule as f\n")
    write(here / "broken.py", f"import schedfuzz\n{broken}")
    expected = "// expect: scheduler=a outcome=crash\n// expect: scheduler=b outcome=crash\n"
    accepted = '// when: ["needs Call"]\n// shape: call(1);\n// error: AssertionError\n'
    case = write(here / "corpus/a.case", f"{HEADER}{expected}{accepted}repeat (p0) {{ call(); }}")
    cli("corpus", "update", "--scheduler", "a=fixed:f", "--scheduler", "b=broken:f", cwd=here)
    assert "scheduler=a outcome=clean" in case.read_text()
    assert accepted in case.read_text()
    cli("corpus", "update", "--scheduler", "a=fixed:f", "--scheduler", "b=fixed:f", cwd=here)
    assert [line for line in accepted.splitlines() if line in case.read_text()] == []


@pytest.mark.parametrize("comment", ["[2013-11] the kill set was added", '["old" scheduler]', "[1, 2]", "always"])
def test_a_comment_that_begins_with_when_stays_a_comment(comment):
    text = f"{HEADER}// when: {comment}\n{STALE}"
    case = parse_case(text, "a.case")
    assert (case.rules, case.render()) == ((), text)


def test_a_damaged_rule_of_a_named_bug_is_refused():
    with pytest.raises(schedfuzz.InputError, match=r"a\.case:3:10: `when:` takes a JSON list"):
        parse_case(f'{HEADER}// bug: mine\n// when: ["needs Call"\n{STALE}', "a.case")


def test_draw_replaces_a_png_of_the_first_release_but_not_another_programs(here):
    old = (ROOT / "tests/released/picture.png").read_bytes()
    write(here / "a.case", STALE)
    (here / "old.png").write_bytes(old)
    (here / "other.png").write_bytes(old[:33] + old[51:])  # Without the bKGD chunk.
    run("draw", "a.case", "--scheduler", "unaware", "--out", "old.png")
    assert (here / "old.png").read_bytes() != old
    with pytest.raises(schedfuzz.InputError, match="name another file"):
        run("draw", "a.case", "--scheduler", "unaware", "--out", "other.png")


def test_a_note_keeps_joiners_and_spaces_of_any_script_but_starts_no_line(here):
    words = "\u0645\u06cc\u200c\u0634\u0648\u062f \U0001f469\u200d\U0001f4bb 10\u00a0ms\u3000soft\u00adhyphen"
    write(here / "a.case", f"{HEADER}// expect: outcome=clean\n{STALE}")
    run("corpus", "add", "a.case", "--note", f"{words}\nreturn 1;\x1b")
    assert read_case(here / "corpus/a.case").notes == (f"{words} return 1;\\x1b",)
    assert printable(words) == plain(words).plain == words


def test_sigterm_ends_a_command_while_a_subject_runs_in_its_process(here):
    write(
        here / "killer.py",
        "import os, time\ndef f(graph, strategy):\n    os.kill(os.getpid(), 15)\n    time.sleep(9)\n",
    )
    cli("compare", write(here / "a.case", STALE), "--scheduler", "killer:f", "--in-process", cwd=here, code=143)


def test_a_locale_that_lacks_a_character_escapes_it(here):
    (here / "a.case").write_text(f"{HEADER}// expect: outcome=cl\u00ebar\n{STALE}", encoding="utf-8")
    (here / "mine.py").write_text("def f(graph, strategy):\n    raise ValueError('\\u00eb')\n")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    # tox sets this, and it would win over the locale.
    ascii_only.pop("PYTHONIOENCODING", None)
    assert "cl\\xebar" in cli("compare", "a.case", cwd=here, env=ascii_only, code=2).stderr
    write(here / "b.case", STALE)
    assert "ValueError: \\xeb" in cli("reduce", "b.case", "--scheduler", "mine:f", cwd=here, env=ascii_only).stdout
