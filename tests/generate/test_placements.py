from itertools import product

from harness.campaign.coverage import Coverage
from harness.generate import placements
from harness.generate.skeleton import Filling
from harness.language import edits, tree
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render
from harness.language.validity import validate


def bodies(size, loops):
    """The alphabet again, as text and by brute force."""
    if size == 0:
        return [""]
    firsts = range(1, size + 1)
    return [a + b for first in firsts for a, b in product(constructs(first - 1, loops), bodies(size - first, loops))]


def constructs(inner, loops):
    def arms(count):
        shares = [share for share in product(range(inner + 1), repeat=count) if sum(share) == inner]
        return [each for share in shares for each in product(*(bodies(size, loops) for size in share))]

    jumps = ["return 0;", *(f"{word} l{depth};" for word in ("break", "continue") for depth in range(loops))]
    endings = [("", ""), *product(jumps, [""]), *product([""], jumps)]
    found = [f"if (p0 < 1) {{{a}{x}}} else {{{b}{y}}}" for (a, b), (x, y) in product(arms(2), endings)]
    found += [f"switch (p0) {{case 0 {{{a}}} case 1 {{{b}}} default {{{c}}}}}" for a, b, c in arms(3)]
    for body in bodies(inner, loops + 1):
        found.append(f"l{loops}: repeat (p0) {{{body}}}")
        found.append(f"l{loops}: do {{i{loops} = i{loops} + 1; {body}}} while (i{loops} < p0);")
    return found


def test_every_skeleton_comes_once():
    def text(skeleton):
        bare = tree.Program(Filling().into(skeleton.body))
        return render(edits.map_program(bare, lambda node: tree.Param(0) if isinstance(node, tree.Param) else node))

    for size in (0, 1, 2):
        listed = [text(placements.skeleton_of(size, rank)) for rank in range(placements.skeletons(size))]
        assert sorted(listed) == sorted(render(parse(f"{body} return 0;")) for body in bodies(size, 0))
    assert placements.skeletons(3) == len(bodies(3, 0))


def test_each_hole_gets_each_kill_and_each_pair_of_positions_a_read():
    programs = list(filter(None, (placements.program_of(1, rank) for rank in range(placements.indices(1)))))
    assert len(set(programs)) == 3 * sum(len(placements.skeleton_of(1, rank).holes) for rank in range(6))
    for program in programs:
        validate(program)
    expected = """
        x0_0 = @a; x0_1 = @a[1]; x0_2 = @a[2]; x0_3 = @a[3]; x0_4 = @a[4]; call[](x0_0);
        if (p0 < 1) {
            x1_1 = @a[1]; x1_2 = @a[2]; call[](x0_1, x1_1);
            call();
            x2_2 = @a[2]; call[](x0_2, x1_2, x2_2);
        } else {
            x3_3 = @a[3]; call[](x0_3, x3_3);
        }
        x4_4 = @a[4]; call[](x0_4, x4_4);
        return 0;
    """
    assert parse(expected) in programs


def test_the_count_of_contexts_levels_off_once_few_were_met_in_one_case_only():
    cases = {number.to_bytes(4): 5 for number in range(200)}
    assert not Coverage.of(cases | {b"once": 1}).rising
    rising = Coverage.of(cases | {b"one ": 1, b"two ": 1, b"tri ": 1})
    assert (rising.reached, rising.met_once, rising.rising) == (203, 3, True)
    assert Coverage.of(rising.cases()) == rising
