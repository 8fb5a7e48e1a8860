import sys

from harness.targets.jit.driver import Failed, Reproducer
from harness.targets.jit.reproducer import difference, with_reproducer
from harness.targets.process import Child


def explained(optimized, interpreted="pass"):
    def running(code):
        return Child([sys.executable, "-S", "-c", code]).finish

    reproducer = Reproducer(".x", "\n".join, "a VM", ["vm x"], "-int", running(optimized), running(interpreted))
    return with_reproducer(Failed("wrong-result", "it differs"), reproducer, "X", 60)


def test_a_long_wrong_line_fails_by_itself_and_keeps_its_values():
    state = "a = list(range(20_000)); a[19_998] = {}; print(f'{}digest(1) {}: result = 0; a = {{a}}')"
    failed = explained(
        state.format(7, "WRONG: ", "must be 1, but is 2") + "; exit(1)", state.format(19_998, "shown: ", "is 1")
    )
    assert failed.evidence["fails_alone"]
    assert failed.explanation == "digest(1) must leave a[19998] = 19998, but leaves a[19998] = 7"


def test_a_vm_that_does_not_start_has_not_shown_the_wrong_result():
    failed = explained("exit('Error: Could not create the Java Virtual Machine.')")
    assert not failed.evidence["fails_alone"]
    assert b"did not fail by itself" in failed.files[".x"]


def test_only_the_first_differences_are_shown():
    expected, got = difference("a = " + ",".join("0" * 20), "a = " + ",".join("1" * 20))
    assert (expected.count("= 0"), got.count("= 1"), got.endswith("and 12 more")) == (8, 8, True)
