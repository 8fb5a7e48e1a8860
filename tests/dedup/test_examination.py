import pytest

from harness.dedup.constructs import constructs_of
from harness.dedup.examination import NotReproduced, Trial, examine, generalize, told_apart, without_accidents
from harness.dedup.signature import Signature
from harness.language import tree
from harness.language.syntax.parser import parse


def needing(*attributes, **fields):
    return Signature(needs=frozenset(attributes), **fields)


class Compiler:
    """It fails on the programs that have one of the attributes, and proves nothing on those that have `unproven`."""

    def __init__(self, *bugs, hidden_by=(), unproven=None):
        self.bugs, self.hidden_by, self.unproven = bugs, frozenset(hidden_by), unproven
        self.runs = 0

    def trial(self, program):
        constructs = constructs_of(program)
        if constructs.intersection(self.bugs):
            return Trial(program, (Signature(needs=constructs),))
        return Trial(program, controls=() if self.unproven in constructs else (constructs,))

    def trials(self, programs):
        self.runs += len(programs)
        return map(self.trial, programs)

    def hiding(self, program, among):
        assert self.trial(program).faults
        return self.hidden_by.intersection(among)

    def failing_without(self, programs, optimization):
        return set()


class Jit(Compiler):
    """Each bug is a set of constructs and of optimizations, which are single letters."""

    def fails(self, program, off=""):
        return any(constructs_of(program).union("PUVE").difference(off) >= set(bug) for bug in self.bugs)

    def trial(self, program):
        constructs = constructs_of(program)
        is_failing = self.fails(program)
        return Trial(program, (Signature(needs=constructs),)) if is_failing else Trial(program, controls=(constructs,))

    def hiding(self, program, among):
        return frozenset([name for name in among or "PUVE" if not self.fails(program, name)])

    def failing_without(self, programs, optimization):
        return {program for program in programs if self.fails(program, optimization)}

    def fault(self, program):
        hidden_by = self.hiding(program, None)
        return needing(*constructs_of(program), hidden_by=hidden_by, survives=frozenset("PUVE") - hidden_by)


CALL, WRITE = needing("Invoke in Loop"), needing("Write in If")
BOTH = parse("repeat (p0) { call(); } if (p0 < 1) { @a = 1; }")


def rest(compiler, *bugs, program=BOTH):
    return examine(compiler.trial(program), bugs, compiler).rest


def test_a_failure_is_known_if_it_vanishes_without_what_the_bug_needs_and_that_takes_few_runs():
    compiler = Compiler("Invoke in Loop")
    examined = examine(compiler.trial(BOTH), [CALL], compiler)
    assert (examined.rest, examined.faults, compiler.runs) == (None, compiler.trial(BOTH).faults, 2)


@pytest.mark.parametrize("bugs", [["Write in If"], ["Write in If", "Invoke in Loop"]])
def test_what_still_fails_is_another_bug_even_if_the_program_has_all_that_the_known_one_needs(bugs):
    assert rest(Compiler(*bugs), CALL).program == parse("repeat (p0) { } if (p0 < 1) { @a = 1; }")
    assert rest(Compiler(*bugs), CALL, WRITE) is None


def test_a_failure_that_fits_no_bug_costs_no_run():
    compiler = Compiler("Write in If")
    examined = examine(failure := compiler.trial(BOTH), [needing("Switch"), needing("Write", error="other")], compiler)
    assert (examined.rest, examined.faults, compiler.runs) == (failure, failure.faults, 0)


def test_an_edit_that_proves_nothing_is_no_evidence():
    assert rest(Compiler("Invoke in Loop", unproven="Loop"), CALL).program == BOTH


def test_an_edit_that_passes_does_not_speak_for_one_that_proves_nothing():
    class Unsure(Compiler):
        def trial(self, program):
            return super().trial(program) if "Write" in constructs_of(program) else Trial(program)

    assert rest(Unsure("Invoke"), needing("Invoke")) is None
    assert rest(Unsure("Invoke"), needing("Invoke", "Write")).program == BOTH


def test_an_edit_that_crashes_is_no_evidence():
    class Crashing(Compiler):
        def trial(self, program):
            return super().trial(program) if program == BOTH else Trial(program, (Signature("E", "f"),), True)

    assert rest(Crashing("Loop"), CALL).program == BOTH


def test_a_failure_that_does_not_happen_again_cannot_be_examined():
    failure = Compiler("Loop").trial(BOTH)
    for bug in (CALL, Signature(hidden_by=frozenset({"Peel"}))):
        with pytest.raises(NotReproduced):
            examine(failure, [bug], Compiler())


def test_a_bug_that_needs_nothing_explains_every_failure_of_its_error():
    assert examine(Compiler("Loop").trial(BOTH), [Signature()], Compiler()).rest is None


def test_each_optimization_that_hides_the_bug_must_hide_the_failure():
    bug = needing("Loop", hidden_by=frozenset({"Peel", "Unroll"}))
    compiler = Compiler("Loop", hidden_by={"Peel", "Unroll", "Inline"})
    examined = examine(compiler.trial(BOTH), [bug], compiler)
    assert (examined.rest, examined.faults[0].hidden_by) == (None, bug.hidden_by)
    assert rest(Compiler("Loop", hidden_by={"Peel"}), bug).program == BOTH
    other = Compiler("Write", hidden_by=bug.hidden_by)
    assert (rest(other, bug) is not None, rest(other, bug, needing("Write", hidden_by=frozenset({"Peel"})))) == (
        True,
        None,
    )


@pytest.mark.parametrize(
    ("large", "small", "hidden_by", "is_known"),
    [("P", None, "P", True), ("PU", "PI", "P", True), ("PU", "PU", "PU", False), ("U", None, "U", False)],
)
def test_a_failure_that_a_further_optimization_hides_is_reduced_and_tried_again(large, small, hidden_by, is_known):
    class Reducing(Compiler):
        def hiding(self, program, among):
            return frozenset({BOTH: large, loop: small}[program]).intersection(among)

        def hiding_reduced(self, program, among):
            return self.hiding({BOTH: loop}[program], among)

    loop, compiler = parse("repeat (p0) { }"), Reducing("Loop")
    bug = needing("Loop", hidden_by=frozenset("P"), survives=frozenset("UI"))
    examined = examine(compiler.trial(BOTH), [bug], compiler)
    assert (examined.faults[0].hidden_by, examined.rest is None) == (frozenset(hidden_by), is_known)


LOOP = parse("repeat (p0) { @a = 1; }")


@pytest.mark.parametrize(
    ("bugs", "needed"),
    [
        ([["Loop", "P", "U"]], "PU"),
        ([["Loop", "P", "U"], ["While", "U"]], "U"),
        ([["Loop", "P", "U"], ["While", "U"], ["DoWhile", "P"]], "PU"),
        ([["Loop", "P"], ["While"]], "P"),
        ([["Loop", "P", "U"], ["While"]], "PU"),
    ],
)
def test_an_optimization_is_needed_unless_a_variation_of_the_same_bug_fails_without_it(bugs, needed):
    jit = Jit(*bugs)
    assert without_accidents(LOOP, jit.fault(LOOP), (), jit)[0].hidden_by == set(needed)


def test_a_variation_that_fits_a_known_bug_takes_no_optimization_away():
    jit, known = Jit(["Loop", "P", "U"], ["While", "U"]), needing("While", hidden_by=frozenset("U"))
    assert without_accidents(LOOP, jit.fault(LOOP), [known], jit)[0].hidden_by == set("PU")


def test_a_bug_of_a_jit_that_needs_no_family_of_construct_keeps_what_it_does_need():
    jit, program = Jit(["rem"]), parse("return p0 % 3;")
    assert generalize(*without_accidents(program, jit.fault(program), (), jit), ()).needs == {"rem"}


def test_a_variation_that_meets_another_bug_takes_no_construct_away():
    jit = Jit(["Store in Loop", "P", "U"], ["Invoke"])
    assert "Store in Loop" in without_accidents(LOOP, jit.fault(LOOP), (), jit)[0].needs


@pytest.mark.parametrize(("hidden_by", "is_needed"), [("U", False), ("", True)])
def test_a_construct_of_a_jit_goes_if_a_variation_can_do_without_it(hidden_by, is_needed):
    program = parse("repeat (p0) { @a = 1; call(); }")
    jit = Jit(["Store in Loop", "Invoke in Loop", "U"], ["Write in While", "U"])
    fault = needing(*constructs_of(program), hidden_by=frozenset(hidden_by))
    assert ("Call" in without_accidents(program, fault, (), jit)[0].needs) == is_needed


def test_a_jit_gets_each_variation_once_and_a_bounded_number_in_a_round():
    class Counting(Jit):
        rounds = ()

        def trials(self, programs):
            self.rounds += (programs,)
            return super().trials(programs)

    program, jit = (
        parse("repeat (p0) { " + "@a = p1; if (p2 < 1) { @b = @c + @d; call(p3); }" * 2 + "}"),
        Counting(["Loop"]),
    )
    trials = without_accidents(program, jit.fault(program), (), jit)[1]
    assert (len(jit.rounds), max(map(len, jit.rounds[1:]))) == (3, 300)
    assert len({trial.program for trial in trials}) == len(trials)


def test_of_a_bug_that_optimizations_hide_only_families_of_construct_count():
    compiler, program = Compiler("Write after Repeat"), parse("x = @a; repeat (p0) { } @a = x;")
    fault = needing(*constructs_of(program), hidden_by=frozenset({"Peel"}))
    assert without_accidents(program, fault, (), compiler)[0].needs == {"Loop", "Store", "Store after Loop"}


def test_each_located_fault_must_match():
    first, second = needing("a", "b"), needing("a", "c")
    failure = Trial(BOTH, (first, second), is_located=True)
    examined = examine(failure, [needing("b")], None)
    assert (examined.faults, examined.rest) == (failure.faults, Trial(BOTH, (second,), is_located=True))
    assert examine(failure, [needing("b"), needing("c")], None).rest is None


@pytest.mark.parametrize(
    ("reduced", "bug"),
    [
        ("repeat (p0) { call(); }", "Invoke in Loop"),
        ("repeat (p0) { @a = 0; }", "Effect in Repeat"),
        ("@a = 0 - 1;", "sub"),
        ("@a = 0; @a = 1;", "Write right after Write"),
    ],
)
def test_the_accidents_of_a_reduced_case_are_not_needed(reduced, bug):
    compiler, program = Compiler(bug), parse(reduced)
    fault, trials = without_accidents(program, compiler.trial(program).faults[0], (), compiler)
    assert not {"Param", "Const", "Loop at the top level", "Write at the top level"} & fault.needs
    assert len(trials) == compiler.runs
    assert generalize(fault, trials, ()) == needing(bug)


def test_an_operand_that_stands_twice_is_lost_in_two_rounds():
    class Picky(Compiler):
        def trial(self, program):
            is_alike = len(program.body) == 2 and all(isinstance(each, tree.Write) for each in program.body)
            is_alike = is_alike and all(
                isinstance(each.value, tree.Read) or each.value == tree.Const(3) for each in program.body
            )
            return Compiler("Write" if is_alike and "Param" not in constructs_of(program) else "").trial(program)

    program = parse("@a = @a; @b = @b;")
    assert "Read" not in without_accidents(program, Picky().trial(program).faults[0], (), Picky())[0].needs


def test_a_construct_that_can_be_taken_out_is_not_needed():
    compiler, program = Compiler("Invoke"), parse("l: { call(); }")
    assert "Block" not in without_accidents(program, compiler.trial(program).faults[0], (), compiler)[0].needs


def test_a_case_none_of_whose_variations_fail_keeps_all_that_it_has():
    fault = Compiler("Loop").trial(BOTH).faults[0]
    assert without_accidents(BOTH, fault, (), Compiler())[0] == fault


def test_passes_where_a_known_bug_strikes_say_nothing():
    trials = [Trial(BOTH, controls=(frozenset("b"), frozenset("ax")))]
    assert generalize(needing("a", "b"), trials, ()) == needing("a", "b")
    assert generalize(needing("a", "b"), trials, [needing("x")]) == needing("a")
    assert generalize(needing("a", "b", error="E"), trials, [needing("x", error="E")]) == needing("a", error="E")


def test_faults_of_known_bugs_and_other_errors_say_nothing():
    passes = [Trial(BOTH, controls=(frozenset("a"), frozenset("b"), frozenset("b")))]
    others = [Trial(BOTH, (needing("a", "x"),))] * 9
    assert generalize(needing("a", "b"), passes + others, ()) == needing("a")
    assert generalize(needing("a", "b"), passes + others, [needing("x")]) == needing("a", "b")
    assert generalize(needing("a", "b", error="E"), passes + others, ()) == needing("a", "b", error="E")


def test_a_bug_of_a_jit_needs_each_operation_that_no_variation_has_lost():
    trials, constructs = [Trial(BOTH, controls=(frozenset(),))], ("Copying", "Equals", "Load", "Store")
    assert generalize(needing(*constructs, survives=frozenset("P")), trials, ()).needs == {"Copying", "Equals", "Load"}
    assert generalize(needing(*constructs), trials, ()).needs == {"Load"}


def test_a_bug_is_told_apart_from_a_fault_unless_it_fits_whatever_hides_that():
    plain, hidden, other = needing("Loop"), needing("Loop", hidden_by=frozenset("P")), needing("If")
    assert told_apart([plain, hidden, other], needing("Loop", hidden_by=frozenset("P"))) == [hidden, other]
