"""The variants of the `hotspot` target, and its reading of a JVM's last words. None of this needs a JDK."""

import pytest

from harness.targets.hotspot.flags import ENTRIES, NO_TRAPS, SEED, Setup, drawn, setups_of
from harness.targets.hotspot.jvm import Vm
from harness.targets.jvm.crashes import read_crash
from harness.targets.jvm.jdk import Jdk, find_jdk
from harness.targets.process import Died
from harness.targets.target import Variant
from oracles.errors import InputError

DRAWN = [drawn(number, has_loop=True) for number in range(300)]


def test_a_setup_is_read_back_from_its_variant():
    assert all(setups_of(setup.variant("c2"), has_loop=True) == [setup] for setup in DRAWN)


def test_each_entry_comes_with_traps_and_without():
    assert {(setup.entry, NO_TRAPS in setup.flags) for setup in DRAWN} == {
        (entry, traps) for entry in ENTRIES for traps in (True, False)
    }
    assert all(drawn(number, has_loop=False).entry != "osr" for number in range(100))


def test_a_seed_comes_only_with_stress():
    setups = [simpler for setup in DRAWN for simpler in (setup, *setup.simpler())]
    assert all((SEED in dict(setup.flags)) == setup.is_stressed for setup in setups)


def test_simplifying_ends_at_the_plainest_setup():
    for setup in DRAWN[:30]:
        for _ in range(30):
            setup = [setup, *setup.simpler()][-1]
        assert setup == Setup("cold")


@pytest.mark.parametrize(
    "settings",
    [
        {"flags": "OnError=1"},
        {"flags": "LoopMaxUnroll=a b"},
        {"flags": "StressGCM=1"},
        {"flags": "+LoopMaxUnroll"},
        {"flags": ""},
        {"entry": "hot"},
        {"strategy": "latest"},
    ],
)
def test_a_file_can_set_only_the_flags_that_are_varied(settings):
    with pytest.raises(InputError):
        setups_of(Variant("c2", tuple(settings.items())), has_loop=True)


def test_the_users_options_win():
    flags = frozenset({"StressGCM", "StressLCM", "LoopStripMiningIter"})
    jdk = Jdk("java", "21.0.1", 21, "a build", flags, frozenset())
    assert Vm(jdk).settable() == flags
    vm = Vm(jdk, ("-XX:-StressGCM", "-XX:+UseSerialGC"))
    assert vm.settable() == {"StressLCM"}
    assert [option for option in vm.options_for("cold", "A", []) if option.endswith("GC")] == ["-XX:+UseSerialGC"]


def test_a_crash_is_known_by_its_frames_and_not_by_its_addresses():
    def report(address):
        return (
            f"#  SIGSEGV (0xb) at pc={address}, pid=7, tid=8\n\nCurrent CompileTask:\nC2: 1 Case3::run\n"
            f"V  [libjvm.so+{address}]  Phase::inner(Node*)+0x1f\nV  [libjvm.so+0x2]  Phase::outer()+0x9\n"
        )

    first, second = (read_crash(report(address), Died("it died", "")) for address in ("0x1a", "0x2b"))
    assert first == second
    assert (first.kind, first.place) == ("compiler-crash", "SIGSEGV in Phase::inner from Phase::outer")
    assert read_crash("", Died("it died of signal 9", "")).kind == "jvm-crash"


def test_a_halt_in_compiled_code_is_known_by_its_message_and_not_by_the_frames_below():
    def place(message, *callers):
        lines = ["#  Internal Error (a.cpp:8), pid=1", f"#  fatal error: {message}"]
        lines += [f"V  [libjvm.so+0x1]  {frame}()+0x9" for frame in ("Assembler::stop", *callers)]
        return read_crash("\n".join(lines), Died("it died", "")).place

    assert place("unreachable") == place("unreachable", "Calls::helper") != place("out of range")


def test_a_folder_that_is_no_jdk_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no bin/java"):
        find_jdk(tmp_path)
