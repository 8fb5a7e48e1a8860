"""The variants of the `hotspot` target, and its reading of a JVM's last words. None of this needs a JDK."""

import pytest

from harness.dedup.signature import Signature
from harness.language.runs import Run
from harness.targets.hotspot.driver import outcome_of
from harness.targets.hotspot.flags import COLLECTORS, ENTRIES, NO_TRAPS, SEED, C2Setup
from harness.targets.hotspot.vm import C2Vm
from harness.targets.jit.driver import Failed, Unproven
from harness.targets.jvm.crashes import read_crash
from harness.targets.jvm.jdk import Jdk, find_jdk
from harness.targets.process import Died
from harness.targets.target import Variant
from oracles.errors import InputError

DRAWN = [C2Setup.drawn(number, True, {"UseCountedLoopSafepoints"}) for number in range(300)]
FLAGS = frozenset(name for setup in DRAWN for name, _ in setup.flags)
JDK = Jdk("java", "21.0.1", 21, "a build", FLAGS, frozenset())


def test_a_setup_is_read_back_from_its_variant():
    assert all(C2Setup.all_of(setup.variant("c2")) == [setup] for setup in DRAWN)


def test_each_entry_comes_with_traps_and_without():
    assert {(setup.entry, NO_TRAPS in setup.flags) for setup in DRAWN} == {
        (entry, traps) for entry in ENTRIES for traps in (True, False)
    }
    assert all(C2Setup.drawn(number, False, ()).entry != "osr" for number in range(100))


def test_a_seed_comes_only_with_stress():
    setups = [C2Vm(JDK).fit(simpler, FLAGS) for setup in DRAWN for simpler in (setup, *setup.simpler())]
    assert all((SEED in dict(setup.flags)) == setup.is_stressed for setup in setups)


def test_a_stress_flag_of_the_users_gets_a_seed_too():
    vm = C2Vm(JDK, ("-XX:+StressGCM",))
    assert len({dict(vm.fit(setup, vm.settable()).flags)[SEED] for setup in DRAWN}) > 250
    assert vm.fit(C2Setup("cold"), vm.settable()).options() == ["-XX:StressSeed=0"]


@pytest.mark.parametrize("is_default", [False, True])
def test_a_switch_is_drawn_as_the_opposite_of_the_builds_default(is_default):
    setups = [C2Setup.drawn(number, True, ["OptimizeFill"] * is_default) for number in range(100)]
    assert {value for setup in setups for name, value in setup.flags if name == "OptimizeFill"} == {not is_default}


@pytest.mark.parametrize("is_default", [False, True])
def test_most_programs_have_fills_optimized_whatever_the_builds_default(is_default):
    setups = [C2Setup.drawn(number, True, ["OptimizeFill"] * is_default) for number in range(300)]
    assert 240 < sum(dict(setup.flags).get("OptimizeFill", is_default) for setup in setups) < 290


def test_only_what_is_on_can_be_switched_off():
    setup = C2Setup("cold", (("LoopUnrollLimit", 0), ("StressGCM", True), ("LoopUnswitching", False)))
    off = setup.switched_off({"LoopUnswitching", "UseSuperWord"})
    assert off["StressGCM"] == setup.without(["StressGCM"])
    assert off["UseSuperWord"].options()[-1] == "-XX:-UseSuperWord"
    assert off.keys().isdisjoint({"LoopUnrollLimit", "LoopUnswitching", "StressLCM", "OptimizeFill"})


@pytest.mark.parametrize(
    ("bailout", "outcome"), [("late schedule failed: incorrect graph", Failed), ("out of nodes", Unproven)]
)
def test_only_a_bailout_for_a_failed_schedule_is_a_failure(bailout, outcome):
    assert type(outcome_of(f"ran\t9 0 0 0\t{bailout}", [Run((), 0)], "cold")) is outcome


def test_simplifying_ends_at_the_plainest_setup():
    for setup in DRAWN[:30]:
        for _ in range(30):
            setup = [setup, *setup.simpler()][-1]
        assert C2Vm(JDK).fit(setup, FLAGS) == C2Setup("cold")


@pytest.mark.parametrize(
    "settings",
    [
        {"flags": "OnError=1"},
        {"flags": "LoopMaxUnroll=a b"},
        {"flags": "StressGCM=1"},
        {"flags": "+LoopMaxUnroll"},
        {"flags": ""},
        {"flags": "+UseZGC,+UseSerialGC"},
        {"collections": "-1"},
        {"entry": "hot"},
        {"strategy": "latest"},
    ],
)
def test_a_file_can_set_only_the_flags_that_are_varied(settings):
    with pytest.raises(InputError):
        C2Setup.all_of(Variant("c2", tuple(settings.items())))


def test_the_users_options_win():
    flags = frozenset({"StressGCM", "StressLCM", "LoopStripMiningIter"})
    jdk = Jdk("java", "21.0.1", 21, "a build", flags, frozenset())
    assert C2Vm(jdk).settable() == flags
    vm = C2Vm(jdk, ("-XX:-StressGCM", "-XX:+UseSerialGC"))
    assert vm.settable() == {"StressLCM"}
    assert [option for option in vm.options_for("cold", "A", []) if option.endswith("GC")] == ["-XX:+UseSerialGC"]


def crash(error, *frames, is_compiling=False):
    lines = [*(f"#  {line}" for line in error), "", *["Current CompileTask:"] * is_compiling, "Native frames: (J=Java)"]
    return read_crash("\n".join([*lines, *frames]), Died("it died", ""))


def test_a_crash_is_known_by_its_function_and_not_by_an_address():
    first, second = (
        crash([f"SIGSEGV (0xb) at pc={at}"], f"V  [libjvm.so+{at}]  Phase::inner(Node*)+{at}", is_compiling=True)
        for at in ("0x1a", "0x2b")
    )
    assert (first.kind, first.signature) == ("compiler-crash", Signature("SIGSEGV", "Phase::inner"))
    assert first.signature == second.signature
    assert crash(["SIGSEGV (0xb)"], "V  [libjvm.so+0x1a]", is_compiling=True).signature == Signature("SIGSEGV")
    assert read_crash("", Died("it died of SIGBUS without answering", "")).signature == Signature("SIGBUS")


def test_a_crash_is_known_neither_by_its_line_nor_by_the_frames_that_report_it():
    def signature(line, message, *functions):
        error = [f"Internal Error (src/share/a.cpp:{line}), pid=1", f"fatal error: {message}"]
        return crash(error, *(f"V  [libjvm.so+0x1]  {function}()+0x9" for function in functions)).signature

    reported = signature(829, "node 7 is dead", "VMError::report_and_die", "report_fatal", "Phase::check", "main")
    assert reported == signature(864, "node 12 is dead", "Phase::check")
    assert reported == Signature("Internal Error: fatal error: node _ is dead", "Phase::check")
    halts = [signature(1, message, "MacroAssembler::debug64", "Calls::by_luck") for message in ("one", "other")]
    assert halts[0] != halts[1]
    assert halts[0].frame == ""


def test_a_folder_that_is_no_jdk_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no bin/java"):
        find_jdk(tmp_path)


def test_a_series_needs_one_jvm_more_and_the_first_needs_none():
    starts = [{setup.in_series(series, {"UseTLAB"}).start for setup in DRAWN[:40]} for series in range(60)]
    assert [start for start in starts[0] if start.flags] == []
    assert {sum(bool(start.flags) for start in each) for each in starts} == {0, 1}
    drawn = {name for each in starts for start in each for name, _ in start.flags}
    assert drawn == {name for setup in C2Setup.all_of(Variant("c2")) for name, _ in setup.start.flags} > {*COLLECTORS}


def test_a_collector_without_safepoints_in_loops_mines_no_strips():
    assert C2Setup("cold").changed({"LoopStripMiningIter": 10, "UseSerialGC": 1}).options() == ["-XX:+UseSerialGC"]
