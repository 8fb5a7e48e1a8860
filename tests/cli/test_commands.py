import json
import os
import re
import subprocess
import sys

import pytest

import schedfuzz
from harness.subjects.defects import Defect
from tests.support import ANY_KILL_MISSED, SCHEDFUZZ, cli, fuzz, write

GRAPH = schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(ANY_KILL_MISSED)))
BIG = "y = @b; x = @a; repeat (p1) { @b = y + 1; } if (p0 == 3) { @c = 1; call(y); } @c = 2; return x + y;"


def record(scheduler):
    blocks = schedfuzz.schedule(GRAPH, "latest", scheduler)
    return {"graph": schedfuzz.graph_to_json(GRAPH), "schedule": schedfuzz.schedule_to_json(blocks)}


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_compare_gives_runs_witnesses_bounds_and_divergences(tmp_path):
    case = write(tmp_path / "a.case", ANY_KILL_MISSED)
    flags = "--scheduler", "killmap", "--scheduler", "killset", "--strategy", "latest"
    (result,) = json_lines(cli("compare", case, "--json", *flags))
    old, new = result["runs"]
    assert (old["scheduler"], old["phase"], old["strategy"], old["violations"]) == (
        "killmap",
        "reference",
        "latest",
        [],
    )
    (violation,) = new["violations"]
    assert (violation["kind"], new["defects"], new["new"]) == ("stale-read", ["any-kill-missed"], False)
    witness = {key: violation["witness"][key] for key in ("read", "last_access", "killer", "path", "inputs")}
    assert witness == {"read": 2, "last_access": 0, "killer": 8, "path": [0, 7, 12], "inputs": {"p0": 0}}
    assert [new["reads"][0][key] for key in ("upperbound", "earliest", "optimal", "latest")] == [0, 0, 12, 12]
    assert (["killmap", "killset"], "miscompile") in [(d["subjects"], d["class"]) for d in result["divergences"]]
    shown = cli("compare", case, *flags, "--fail-on", "divergence", code=1).stdout
    assert "B12 !" in shown
    assert "with p0=0 the program returns 970 and the schedule returns 1970" in shown


def test_reduce_writes_a_case_that_replays(tmp_path):
    small = tmp_path / "small [1].case"
    cli("reduce", write(tmp_path / "big.case", BIG), "--scheduler", "killset", "--out", small)
    assert "cause=any-kill-missed" in small.read_text()
    assert small.read_text().count(";\n") == 3
    assert "passed" in cli("replay", small).stdout
    assert schedfuzz.parse(cli("reduce", small).stdout) == schedfuzz.parse(small.read_text())


def test_reduce_takes_a_divergence_and_a_graph_and_refuses_a_clean_case(tmp_path):
    case = write(tmp_path / "a.case", "@b = 1; @a = 1; x = @a; if (p0) { @c = 1; } return x;")
    assert "divergence=quality" in cli("reduce", case, "--scheduler", "killset").stdout
    assert "nothing to reduce" in cli("reduce", case, "--scheduler", "reference", code=2).stderr
    graph = schedfuzz.float_reads(schedfuzz.lower(schedfuzz.parse(BIG)))
    file = write(tmp_path / "g.json", json.dumps(schedfuzz.graph_to_json(graph), indent=1))
    reduced = schedfuzz.graph_from_json(json.loads(cli("reduce", file, "--scheduler", "killset").stdout))
    assert len(reduced.nodes) <= 13 < len(graph.nodes)


def test_output_goes_through_a_link_or_into_a_pipe_and_never_over_a_folder(tmp_path):
    reduce = "reduce", write(tmp_path / "a.case", ANY_KILL_MISSED), "--out"
    (tmp_path / "link").symlink_to(write(tmp_path / "target", ""))
    cli(*reduce, tmp_path / "link")
    assert "return x;" in (tmp_path / "target").read_text()
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        cli(*reduce, tmp_path / "pipe")
        assert "return x;" in pipe.read()
    assert "Is a directory" in cli(*reduce, tmp_path, code=2).stderr


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_no_finding(flags):
    reader, writer = os.pipe()
    os.close(reader)
    unbuffered = {**os.environ, "PYTHONUNBUFFERED": "1"}
    assert subprocess.call([*SCHEDFUZZ, "subjects", *flags], stdout=writer, env=unbuffered) == 2
    os.close(writer)


def test_check_judges_each_record_and_a_bad_line_costs_no_other(tmp_path):
    lines = [json.dumps(record("killmap")), "", json.dumps(record("killset"))]
    file = write(tmp_path / "runs.jsonl", "\n".join(lines))
    write(tmp_path / "package.json", '{"name": "unrelated"}')
    cli("check", tmp_path / "package.json", code=2)
    right, wrong = json_lines(cli("check", "--json", tmp_path, code=1))
    assert right == {"source": f"{file}:1", "reads": 1, "unknown": 0, "violations": []}
    assert [(v["kind"], v["node"]) for v in wrong["violations"]] == [("stale-read", 2)]
    done = cli("check", "--json", write(file, f"{{oops\n{lines[0]}"), code=2)
    assert f"{file}:1: not JSON" in done.stderr
    assert len(json_lines(done)) == 1
    cli("check", write(file, "\n"), code=3)


def test_check_judges_a_phase(tmp_path):
    before = schedfuzz.lower(schedfuzz.parse("repeat (p0) { @a = 1; } return @a;"))
    request = json.dumps({"graph": schedfuzz.graph_to_json(before)})
    (answer,) = json_lines(cli("serve", "--phase", "nodewise", input=request))
    file = write(tmp_path / "p.json", json.dumps({"before": schedfuzz.graph_to_json(before), **answer}))
    assert "wrong-last-access" in cli("check", file, code=1).stdout


@pytest.mark.parametrize("command", ["check", "compare"])
def test_a_bad_graph_gets_the_node_and_the_cause(tmp_path, command):
    broken = record("killmap")
    next(node for node in broken["graph"]["nodes"] if node["op"] == "return")["inputs"] = [99]
    done = cli(command, write(tmp_path / "g.json", json.dumps(broken)), code=2)
    assert "node 13: `inputs` names 99" in done.stderr


def test_a_bad_case_gets_the_file_line_and_column(tmp_path):
    case = write(tmp_path / "bad.case", "x = @a;\nreturn x +;\n")
    for command in ("compare", "reduce", "replay"):
        assert f"{case}:2:11: expected a value" in cli(command, case, code=2).stderr


def test_files_as_people_save_them_give_the_same_result(tmp_path):
    header = "// schedfuzz-case: 1\n// expect: scheduler=killset outcome=stale-read cause=any-kill-missed\n"
    clean = cli("compare", "--json", write(tmp_path / "a.case", header + ANY_KILL_MISSED)).stdout
    saved = tmp_path / "mein Fall ü.case"
    text = f"\ufeff\n{header}// größer\n\n{ANY_KILL_MISSED}".replace("    ", "\t").replace("\n", " \r\n")
    saved.write_bytes(text.encode())
    assert cli("compare", "--json", saved).stdout == clean
    saved.write_bytes(text.encode("utf-16"))
    assert "save it as UTF-8" in cli("compare", saved, code=2).stderr
    pretty = tmp_path / "r.json"
    pretty.write_bytes(("\ufeff" + json.dumps(record("killset"), indent="\t")).replace("\n", "\r\n").encode())
    assert "stale-read" in cli("check", pretty, code=1).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scheduler", "kilset"], "did you mean 'killset'"),
        (["--scheduler", "killset+any-kill"], "did you mean 'any-kill-missed'"),
        (["--phase", "nodwise+all"], "did you mean 'nodewise'"),
        (["--strategy", "lastest"], "did you mean 'latest'"),
        (["--engine", "atherys"], "did you mean 'atheris'"),
        (["--scheduler", "exec:/no/such/program"], "names no program"),
        (["--scheduler", "no_such_module:f"], "No module named 'no_such_module'"),
        (["--time", "soon"], "not a duration"),
        (["--shard", "3/2"], "not a shard"),
        (["--known", "nowhere"], "no such file or folder"),
    ],
)
def test_bad_usage_is_explained_and_leaves_nothing_behind(tmp_path, arguments, message):
    assert message in cli("fuzz", *arguments, cwd=tmp_path, code=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_serve_answers_bad_requests_and_goes_on():
    good = json.dumps({"graph": schedfuzz.graph_to_json(GRAPH), "strategy": "latest"})
    requests = "\n".join(["nonsense", "[]", good.replace("latest", "lateish"), good])
    answers = json_lines(cli("serve", "--scheduler", "reference", input=requests))
    assert [list(answer) for answer in answers] == [["error"]] * 3 + [["schedule"]]


def test_the_version_is_shown_and_stored(tmp_path):
    shown = cli("--version").stdout
    assert re.fullmatch(r"schedfuzz \d+\.\d+\.\d+\n", shown)
    assert fuzz(tmp_path / "out", "--cases", 1, "--scheduler", "reference")["schedfuzz_version"] == shown.split()[1]


def test_subjects_lists_every_defect():
    shown = cli("subjects").stdout
    assert all(defect in shown for defect in Defect)
    (listed,) = json_lines(cli("subjects", "--json"))
    assert len(listed["subjects"]) == 14


@pytest.mark.parametrize(("suffix", "opening"), [("svg", b"<"), ("png", b"\x89PNG"), ("dot", b"digraph")])
def test_draw(tmp_path, suffix, opening):
    sources = {"svg": ("a.case", ANY_KILL_MISSED), "png": ("r.json", json.dumps(record("killset")))}
    name, text = sources.get(suffix, ("g.json", json.dumps(schedfuzz.graph_to_json(GRAPH))))
    cli("draw", write(tmp_path / name, text), "--out", tmp_path / f"p.{suffix}")
    assert opening in (tmp_path / f"p.{suffix}").read_bytes()[:30]


def test_colour_is_for_terminals_that_want_it():
    def coloured(**variables):
        return "\x1b[33m" in cli("subjects", env={"PATH": os.environ["PATH"], **variables}).stdout

    assert coloured(FORCE_COLOR="1")
    assert not coloured(FORCE_COLOR="1", NO_COLOR="1")
    assert not coloured()


def test_help_has_an_example_for_each_command_and_imports_little():
    from typer.main import get_command

    from schedfuzz._cli import app

    pending = list(get_command(app).commands.values())
    for command in pending:
        pending += getattr(command, "commands", {}).values()
        assert hasattr(command, "commands") or "schedfuzz " in command.help.partition("Example")[2], command.name
    heavy = {"harness.targets", "msgspec", "hypothesis", "lark", "pytest"}
    probe = f"import sys, schedfuzz._cli; print(*{heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == ""
