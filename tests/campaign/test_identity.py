from harness.campaign.identity import traits_of_reduced
from harness.language.parser import parse
from harness.targets.target import Failure, Observation, Variant

SEEN = Observation(what=Failure("vm", "wrong-result"), variant=Variant("vm"), explanation="", outline="plain")


def test_the_spelling_of_a_loop_makes_no_other_bug():
    loops = "repeat (9) { @a = 1; }", "do { @a = 1; } while (p0 < 1);", "for (i = 0; i < 9; i += 1) { @a = 1; }"
    assert {traits_of_reduced(parse(loop), SEEN) for loop in loops} == {frozenset({"needs Loop, Write", "plain"})}
    assert traits_of_reduced(parse("if (p0 < 1) { @a = 1; }"), SEEN) == {"needs If, Write", "plain"}
