"""The configuration file, and a night's budget."""

import json
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from harness.campaign import nightly
from oracles.errors import InputError
from schedfuzz._cli import app, fuzz
from tests.support import cli, plan_of, write


class Planned(Exception):
    pass


@pytest.fixture
def options_of(tmp_path, monkeypatch):
    """The options that a command would plan its run from."""

    def plan(run, time, around=None, **search):
        raise Planned({**vars(run), "time": time, **search})

    def of(*arguments):
        with pytest.raises(Planned) as planned:
            CliRunner().invoke(app, arguments, catch_exceptions=False)
        return planned.value.args[0]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fuzz._Run, "plan", plan)
    return of


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("schedfuzz.toml", b'time = "5m"\nknown = "bugs"\nfeatures = "arrays,copy"\nseed = 3'),
        (
            "schedfuzz.toml",
            b'\xef\xbb\xbftime = "5m"\r\nknown = ["bugs"]\r\nfeatures = ["arrays", "copy"]\r\nseed = "3"',
        ),
        ("pyproject.toml", b'[project]\n[tool.schedfuzz]\ntime="5m"\nknown="bugs"\nfeatures="arrays,copy"\nseed=3'),
    ],
)
def test_a_file_is_found_and_the_command_line_wins(options_of, name, content):
    Path(name).write_bytes(content)
    found = options_of("nightly", "--seed", "4")
    assert [found[key] for key in ("time", "known", "features", "seed")] == ["5m", [Path("bugs")], "arrays,copy", 4]
    assert options_of("fuzz", "--known", "other")["known"] == [Path("other")]


def test_a_broken_pyproject_that_is_not_about_us_is_left_alone(options_of):
    Path("pyproject.toml").write_bytes(b'dependencies = ["schedfuzz"\n\xff')
    assert options_of("fuzz")["time"] == "30s"


@pytest.mark.parametrize(
    "line",
    [
        'target = "hotspot"', 'target = ["pipeline", "run:./x"]', 'scheduler = "mine=exec:./x"', 'phase = "entry"',
        'baseline = "a:b"', 'fixed-by = "a=v8:node"', 'cluster = "nowhere"', 'target-option = "-agentpath:x"',
        'scheduler = "killset+all:x"',
    ],
)  # fmt: skip
def test_only_a_file_that_is_named_starts_a_program(options_of, line):
    write(Path("schedfuzz.toml"), line)
    with pytest.raises(InputError, match=r"add --config schedfuzz\.toml"):
        options_of("fuzz")
    assert options_of("fuzz", "--config", "schedfuzz.toml")[line.split()[0].replace("-", "_")]


def test_built_in_subjects_need_no_trust_and_a_subject_on_the_command_line_replaces_all(options_of):
    write(Path("schedfuzz.toml"), 'scheduler = ["killset+all", "killmap"]\nfixed-by = "a=killset+all"')
    assert options_of("fuzz")["scheduler"] == ["killset+all", "killmap"]
    write(Path("schedfuzz.toml"), 'target = "hotspot"')
    assert options_of("fuzz", "--scheduler", "killset")["target"] is None


def test_the_files_flags_for_a_vm_go_with_its_last_target(options_of):
    write(Path("a.toml"), 'target = "hotspot"\ntarget-option = "-Xss1m"')
    typed = ("--scheduler", "killset"), ("--target", "hotspot:other")
    assert [options_of("fuzz", "--config", "a.toml", *each)["target_option"] for each in typed] == [None, ["-Xss1m"]]


def test_around_takes_the_place_of_the_files_engine(options_of):
    write(Path("schedfuzz.toml"), 'engine = "hypothesis"')
    assert [options_of("fuzz", *more)["engine"] for more in ((), ("--around", "a.case"))] == ["hypothesis", "around"]


def test_paths_are_relative_to_the_file(options_of, tmp_path):
    write(Path("ci/a.toml"), 'target = ["x=hotspot:jdk", "hotspot:/jdk", "v8:node", "v8:./node"]\nknown = "bugs"')
    found = options_of("fuzz", "--config", "ci/a.toml", "--out", "o")
    assert found["target"] == ["x=hotspot:ci/jdk", "hotspot:/jdk", "v8:node", "v8:ci/node"]
    assert (found["known"], found["out"], Path.cwd()) == ([Path("ci/bugs")], Path("o"), tmp_path)
    write(Path("ci/a.toml"), 'target = "run:python mine.py"\nknown = "bugs"')
    found = options_of("fuzz", "--config", "ci/a.toml", "--out", "o", "--baseline", "hotspot:jdk")
    assert (found["known"], found["out"], Path.cwd()) == ([Path("bugs")], tmp_path / "o", tmp_path / "ci")
    assert found["baseline"] == f"hotspot:{tmp_path}/jdk"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('targets = ["hotspot"]', "unknown key 'targets'; did you mean 'target'"),
        ("fixed_by = []", "did you mean 'fixed-by'"),
        ("[nightly]\ntime = 1", r"\[nightly\] is a table"),
        ("[tool.other]", r"no table \[tool.schedfuzz\]"),
        ('cwd = "/"', "belongs on the command line"),
        ('time =\u00a0"5m"', r"not TOML.*time =\\xa0"),
        ("time = 10m", "not TOML.*line 1"),
        ('time = "ten minutes"', "`time`: 'ten minutes' is not a duration"),
        ("time = 01:30:00", "`time` takes one value"),
        ("jobs = 0", "`jobs`: 0 is not in the range"),
        ("cases = 1.5", "`cases`: '1.5' is not a valid int"),
        ("seed = true", "`seed` takes one value"),
        ('verbose = "no"', "true or false"),
        ("known = [1]", "`known` takes a string or a list"),
        ('out = ["a", "b"]', "`out` takes a string"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(options_of, text, message):
    Path("schedfuzz.toml").write_bytes(text.encode())
    with pytest.raises(InputError, match=f"^schedfuzz.toml: .*{message}"):
        options_of("nightly")


def test_a_night_takes_its_cases_from_the_file_and_other_commands_its_subjects(tmp_path):
    write(tmp_path / "known/a.case", "return @a;")
    write(tmp_path / "schedfuzz.toml", 'scheduler = "reference"\ncases = 2\njobs = 1\nknown = "known"\nout = "n"')
    assert "Using schedfuzz.toml" in cli("nightly", cwd=tmp_path).stderr
    assert json.loads((tmp_path / "n/summary.json").read_text())["cases"] == 2
    compared = cli("compare", "known/a.case", "--config", "schedfuzz.toml", "--json", cwd=tmp_path).stdout
    assert {run["scheduler"] for run in json.loads(compared)["runs"]} == {"reference"}


def test_a_night_shares_out_what_is_left_of_its_time_and_cases(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "time", lambda: now[0])
    plan = nightly.begun(plan_of("reference", seconds=6000, cases=101))
    now[0] += 1000  # The replay.
    turns = []
    for _, turn in nightly._turns(plan, {"random": 2, "hypothesis": 1, "exhaustive": 1}):
        turns.append((round(turn.seconds), turn.cases))
        now[0] += turn.seconds + 600
    assert turns == [(2050, 50), (940, 26), (648, 25)]
    now[0] = 5700
    assert turn.step_seconds == 300
