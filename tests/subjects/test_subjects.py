import pytest
from msgspec.structs import replace

from harness.replay.corpus import bundled, read_corpus
from harness.replay.expectations import Fails, ReadInBlock
from harness.subjects import catalogue
from harness.subjects.analysis.block_iterator import BlockIterator
from harness.subjects.defects import STORIES, Tripped
from harness.targets.pipeline.attribution import diagnose
from harness.targets.pipeline.comparison import read_rows
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.matrix import Selection, matrix
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, sides_of
from oracles.errors import MAX_NESTING, InputError
from oracles.graph import FORMS, STRATEGIES, Graph, Node
from tests.support import compilation_of, generated


def variant(index):
    return STRATEGIES[index % 3], FORMS[index // 3 % 3]


def test_every_repaired_pipeline_is_clean_and_leaves_its_graph_alone():
    for index, program in enumerate(generated(200, seed=2)):
        compilation = Compilation(program, Runner())
        before = dict(compilation.graph.nodes)
        for setup in matrix(Selection(cross=True), *variant(index), repaired=True).setups:
            assert compilation.run(setup).violations == [], (index, setup)
        assert compilation.graph.nodes == before


def test_repairs_of_quality_keep_subjects_correct():
    setups = [
        replace(Setup(), **{role: f"{name}+all+{defect}"})
        for role, names in catalogue.NAMES.items()
        for name in names
        for defect in catalogue.quality_repairs(name)
    ]
    for index, program in enumerate(generated(300, seed=3)):
        compilation, (strategy, form) = Compilation(program, Runner()), variant(index)
        assert not any(compilation.run(replace(setup, strategy=strategy, form=form)).violations for setup in setups)


def test_reference_always_takes_the_best_block():
    for index, program in enumerate(generated(600, seed=4)):
        rows = read_rows(Compilation(program, Runner()).run(Setup("reference", "reference", *variant(index))))
        assert [row.optimal for row in rows] == [row.best for row in rows]


def test_the_corpus_has_a_case_for_each_defect_of_each_subject():
    expectations = [each for case in read_corpus([bundled()]).values() for each in case.expectations]
    expectations = [each for each in expectations if each.variant.target == "pipeline"]
    shown = {(sides_of(each.variant)[0].name, *each.defects) for each in expectations if isinstance(each, Fails)}
    shown |= {
        tuple(sides_of(each.variant)[0].name.split("+")) for each in expectations if isinstance(each, ReadInBlock)
    }
    assert {(subject, defect) for defect, story in STORIES.items() for subject in story.subjects} <= shown


def test_names_have_one_spelling_and_misspellings_get_a_suggestion():
    assert catalogue.required("scheduler", "killmap+location-mismatch+sunk-into-killing-loop").name == "killmap+all"
    with pytest.raises(InputError, match="did you mean 'any-kill-missed'"):
        catalogue.required("scheduler", "killset+any-kill-mised")
    with pytest.raises(InputError, match="repair of killmap"):
        catalogue.required("scheduler", "killmap+any-kill-missed")


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("@a = p0; return @a;", 0),
        ("if (p0) { @a = 1; } else { @a = 2; } return @a;", 0),
        ("@a = 1; repeat (p0) { @a = @a + 1; }", 0),
        ("@a[1] = 1; return @a;", 1),
        ("if (p0) { @a = 1; } return @a;", 1),
        ("@a = 1; call[a](); return @a;", 1),
        ("@a = 1; repeat (p0) { @a = 2; } return @a;", 1),
    ],
)
def test_read_elimination(text, reads):
    compilation, setup = compilation_of(text), Setup(read_elimination=True)
    assert len(compilation.run(setup).reads) == reads
    assert diagnose(compilation, setup) is None


def test_a_one_hazardss_proxy_blocks_read_elimination():
    compilation = compilation_of("@a = 1; repeat (p0) { } return @a;")
    phases = "blockwise", "nodewise", "nodewise+needless-loop-state"
    assert [len(compilation.run(Setup(phase, read_elimination=True)).reads) for phase in phases] == [0, 1, 0]


UNUSED_READ = [
    Node(0, "start", next=(2,)),
    Node(1, "const", value=0),
    Node(2, "return", (1,)),
    Node(3, "floating_read", (1,), location="a", last_access=0),
]
SINGLE_END = [
    Node(0, "start", next=(4,)),
    Node(4, "end"),
    Node(5, "merge", next=(2,), ends=(4,)),
    Node(2, "return", (3,)),
    *UNUSED_READ[1::2],
]


@pytest.mark.parametrize(
    ("nodes", "error", "tripped"),
    [
        (UNUSED_READ, "unused-read", {"killmap", "killset", "locationset"}),
        (SINGLE_END, "single-end-merge", {"killmap", "conservative"}),
    ],
)
def test_assertions_on_graphs_that_lowering_never_makes(nodes, error, tripped):
    for name, schedule in catalogue.SCHEDULERS.items():
        if name in tripped:
            with pytest.raises(Tripped, match=error):
                schedule(Graph(nodes), "latest", frozenset())
        else:
            assert schedule(Graph(nodes), "latest", frozenset())[0][0] == 0


def nest(depth):
    return compilation_of(
        "x = @a; if (p0) {" + "repeat (p1) { @a = @a + 1; " * depth + "}" * depth + "} return x + @a;"
    )


def test_killmap_passes_over_a_loop_nest_polynomially_often(monkeypatch):
    passes = []
    original = BlockIterator.loop_pass
    monkeypatch.setattr(BlockIterator, "loop_pass", lambda *arguments: passes.append(1) or original(*arguments))
    counts = []
    for depth in (10, 20):
        passes.clear()
        assert nest(depth).run(Setup(scheduler="killmap")).violations == []
        counts.append(len(passes))
    assert counts[0] >= 20
    assert 2 * counts[0] <= counts[1] <= 4 * counts[0]


def test_the_deepest_nest_allowed_overflows_no_stack():
    compilation = nest(MAX_NESTING - 3)
    for setup in matrix(Selection(), "latest-out-of-loops", "closed", repaired=True).setups:
        assert compilation.run(setup).violations == []


def test_a_chain_of_100_000_nodes_overflows_no_stack():
    chain = [Node(id, "add", (id - 1, 1)) for id in range(4, 100_000)]
    read = Node(3, "read", (1,), next=(2,), location="a")
    graph = Graph([Node(0, "start", next=(3,)), Node(1, "const", value=1), Node(2, "return", (99_999,)), read, *chain])
    compilation = Compilation(graph, Runner())
    for scheduler in ("reference", "killset", "iterative"):
        assert compilation.run(Setup(scheduler=scheduler)).violations == []
