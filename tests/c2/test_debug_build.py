"""The `hotspot` target on a debug build. The live tests need one in SCHEDFUZZ_DEBUG_JDK, which CI cannot have."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from harness.engines.engine import Search
from harness.engines.random import Random
from harness.generate.steering import steered
from harness.language import tree
from harness.language.features import ALL
from harness.language.syntax.parser import parse
from harness.language.validity import validate
from harness.replay.case import read_case
from harness.targets.hotspot import target as hotspot
from harness.targets.hotspot.debug import Dumps
from harness.targets.hotspot.flags import C2Setup
from harness.targets.hotspot.target import HotSpot
from harness.targets.hotspot.vm import NO_DUMPS
from harness.targets.jvm.jdk import Jdk
from harness.targets.target import Job, Options, Variant
from oracles.errors import InputError
from tests.c2.samples import checked, sample_bytes

HAZARD = parse("x = $s; $s = p1; if (p0 == 3) { @e = x; $s = 2; } return 0;")
SHORT_FILL = parse("x = short[]#0[1]; fill(short[]#0, p0 & 1, 6 + (p2 & 1), p1); if (p3 == 3) { @e = x; } return 0;")


def test_a_dump_is_deleted_as_it_is_taken_while_its_jvm_writes_on(tmp_path):
    first, second = (sample_bytes(name) for name in ("load-below-store", "load-below-release"))
    dumps = Dumps(tmp_path, "cold.graphs")
    with (path := tmp_path / "cold.graphs.xml").open("wb", buffering=0) as jvm:
        jvm.write(first.removesuffix(b"</graphDocument>\n"))
        assert (dumps.take(), path.stat().st_size) == (first, 0)
        jvm.write(second.removeprefix(b"<graphDocument>\n").removesuffix(b"</graphDocument>\n"))
        assert dumps.take() == second
        assert checked(dumps.take())[0].counts.graphs == 0
    dumps.delete()
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def described(monkeypatch):
    """A target on a JDK that is never started. Its home is its release, with a `d` for a debug build."""

    def find_jdk(home):
        flags = frozenset({"LoopOptsCount", "VerifyIterativeGVN"})
        return Jdk(home, f"{home[:2]}.0.1", int(home[:2]), "VM", flags, frozenset(), is_debug=home.endswith("d"))

    monkeypatch.setattr(hotspot, "find_jdk", find_jdk)
    monkeypatch.delenv("SCHEDFUZZ_JAVAC_HOME", raising=False)
    return lambda home, *options: HotSpot.from_options(home, Options(target_options=options))


def test_a_debug_build_says_so_and_is_judged_unless_its_dumps_are_off(described):
    assert (described("17d").version, described("17").version) == ("17.0.1 (debug build)", "17.0.1")
    targets = described("17d"), described("17"), described("17d", NO_DUMPS)
    assert [target.judges_schedules for target in targets] == [True, False, False]
    assert ["VerifyIterativeGVN" in described(home).vm.settable() for home in ("17d", "21d")] == [True, False]


@pytest.mark.parametrize(
    "option", ["-XX:PrintIdealGraphLevel=2", "-XX:+PrintIdealGraph", "-XX:CompileCommand=IGVPrintLevel,*::*,1"]
)
def test_an_option_that_could_send_graphs_elsewhere_is_refused(described, option):
    with pytest.raises(InputError, match="leave out"):
        described("17d", option)


def test_only_a_debug_build_takes_another_javac_and_never_a_newer_one(described, monkeypatch):
    monkeypatch.setenv("SCHEDFUZZ_JAVAC_HOME", "21")
    assert (described("25d").vm.javac.release, described("25").vm.javac) == (21, None)
    with pytest.raises(InputError, match="names JDK 21, whose classes JDK 17 cannot load"):
        described("17d")


def test_a_search_of_schedules_puts_most_uses_in_cold_branches():
    class OfSchedules(Search, frozen=True):
        from_source = judges_schedules = True

    def is_cold(statement):
        return isinstance(statement, tree.If) and statement.condition.op == "equal" and len(statement.then) == 1

    programs = [Random.job_at(OfSchedules(features=ALL), index).source for index in range(20)]
    cold = [steered(0, number, ALL, ("vm", "schedules"), ("cold uses",)) for number in range(20)]
    for program in cold:
        validate(program)
    assert len(set(programs) & set(cold)) > len(programs) / 2
    assert sum(any(map(is_cold, tree.all_statements(program))) for program in cold) > len(cold) / 2


@pytest.fixture(scope="module")
def live():
    home = os.environ.get("SCHEDFUZZ_DEBUG_JDK") or pytest.skip("set SCHEDFUZZ_DEBUG_JDK to a debug build's home")
    target = HotSpot.from_options(home, Options())
    with closing(target.open()) as session:
        yield target, session


@pytest.mark.parametrize("entry", ["cold", "warm"])
def test_each_trial_has_its_own_compilations_judged_and_leaves_no_dump(live, entry):
    target, session = live
    job = Job(HAZARD, C2Setup(entry, (("PerMethodTrapLimit", 0),)).variant(target.name))
    for result in session.run([job, job]):
        assert (result.status, result.counts["incomplete_dumps"]) == ("passed", 0)
        assert [result.counts[f"schedule_check.{key}"] for key in ("graphs", "stores", "unknown")] == [1, 3, 0]
        assert [context.killer for context in result.graphs.contexts] == ["store"]
    assert {path.stat().st_size for path in session.driver.work.glob("*.xml")} == {0}


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("findings/*.case")), ids=lambda path: path.stem)
def test_what_only_a_debug_build_shows_fails_there_by_itself(live, path):
    target, session = live
    (expected,) = (case := read_case(path)).expectations
    if target.name != expected.variant.target:
        pytest.skip("only 17 is known to have this bug")
    (seen,) = session.result(Job(case.program, expected.variant, explain=True)).observations
    assert (seen.what.kind, seen.evidence["fails_alone"]) == (expected.kind, True)


def test_a_wrong_schedule_that_changes_no_result_is_found_and_kept(live):
    """In 17, the loop that becomes a fill of shorts claims to write chars."""
    target, session = live
    if target.vm.jdk.release != 17:
        pytest.skip("only 17 is known to have this bug")
    settings = ("entry", "cold"), ("flags", "PerMethodTrapLimit=0,+OptimizeFill"), ("inputs", "0,5,0,0")
    (seen,) = session.result(Job(SHORT_FILL, Variant(target.name, settings), explain=True)).observations
    assert (seen.what.kind, seen.evidence["ran_wrong"], seen.evidence["fails_alone"]) == ("stale-read", False, True)
    assert [found.kind for found in checked(seen.files[".xml"])[0].violations] == ["stale-read"]
    assert b"\ncompile Reproducer run " in seen.files[".replay.log"]
    assert "-XX:PrintIdealGraphFile=" in seen.evidence["command"]
