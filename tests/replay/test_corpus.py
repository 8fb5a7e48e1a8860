import shutil

import pytest

from harness.replay.accepted import accepted_bugs
from harness.replay.case import parse_case
from harness.replay.corpus import bundled, read_corpus
from harness.targets.target import Failure, Observation, Variant
from oracles.errors import InputError
from tests.support import ANY_KILL_MISSED, ROOT, cli, fuzz, mock, write

HEADER = "// schedfuzz-case: 1\n"


def case(expectation, program=ANY_KILL_MISSED):
    return f"{HEADER}// expect: {expectation}\n{program}"


def test_headers_survive_reading_and_writing():
    for path, read in read_corpus([bundled()]).items():
        assert read.render() == path.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// schedfuzz-case: 9\n", "1:20: the case has version '9'"),
        ("// expect: outcome=clean\n", "1:12: a header must begin with"),
        (f"{HEADER}// expcet: outcome=clean\n", "2:12: unknown directive 'expcet'"),
        (case("schedular=killset outcome=clean"), "2:12: unknown key 'schedular'; did you mean 'scheduler'"),
        (case("scheduler=kilset outcome=clean"), "did you mean 'killset'"),
        (case("scheduler=killset outcome=stale"), "did you mean 'stale-read'"),
        (case("scheduler=killset outcome=crash cause=location-mismach"), "did you mean 'location-mismatch'"),
        (case("scheduler=killset"), "needs `outcome=`"),
        (case("scheduler='killset outcome=clean"), "no closing quotation"),
        (case("read=x block=B1"), "`read=` needs a node id"),
    ],
)
def test_a_bad_header_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_case(text, "f.case")


@pytest.mark.parametrize(
    ("expectation", "observed"),
    [
        ("scheduler=killset outcome=clean", "with p0=0 the program returns 970"),
        ("scheduler=killmap outcome=stale-read", "observed: scheduler=killmap outcome=clean"),
        ("scheduler=killset outcome=stale-read cause=loop-body-unseen", "cause=any-kill-missed"),
        ("scheduler=killmap read=2 block=B12", "block=B0"),
        ("scheduler=killmap other-scheduler=killset divergence=quality", "divergence=miscompile"),
    ],
    ids=["starts-failing", "stops-failing", "other-cause", "other-block", "other-class"],
)  # fmt: skip
def test_a_case_that_changes_fails_the_replay_until_it_is_updated(tmp_path, expectation, observed):
    file = write(tmp_path / "a.case", case(expectation, f"// mine\n{ANY_KILL_MISSED}"))
    assert observed in cli("replay", tmp_path, code=1).stdout
    assert f"-// expect: {expectation.split()[0]}" in cli("corpus", "update", tmp_path).stdout
    assert file.read_text().endswith(f"// mine\n{ANY_KILL_MISSED}")
    cli("replay", tmp_path)


def test_a_header_never_starts_an_outside_subject(tmp_path):
    subject = mock("log", tmp_path / "log")
    file = write(tmp_path / "a.case", case(f"scheduler='{subject}' outcome=stale-read"))
    assert "1 skipped" in cli("replay", file).stdout
    cli("compare", file)
    cli("corpus", "update", file)
    cli("corpus", "prune", file)
    assert "only if you name it" in cli("reduce", file, code=2).stderr
    assert not (tmp_path / "log").exists()
    cli("replay", file, "--scheduler", subject, code=1)
    assert (tmp_path / "log").exists()


def test_an_empty_corpus_is_not_trusted(tmp_path):
    cli("replay", tmp_path, code=3)


def test_add_records_behaviour_once_and_prune_drops_what_adds_nothing(tmp_path):
    write(tmp_path / "new/a.case", ANY_KILL_MISSED)
    write(tmp_path / "new/b.case", f"unused = 1;\n{ANY_KILL_MISSED}")
    write(tmp_path / "new/c.case", "call[a, b](); return @a;")
    assert cli("corpus", "add", "new", "--scheduler", "killset", cwd=tmp_path).stdout.count("added") == 3
    assert "cause=any-kill-missed" in (tmp_path / "corpus/a.case").read_text()
    assert "added" not in cli("corpus", "add", "new", "--scheduler", "killset", cwd=tmp_path).stdout
    assert "would delete corpus/b.case" in cli("corpus", "prune", "--dry-run", cwd=tmp_path).stdout
    assert len(list(tmp_path.glob("corpus/*"))) == 3
    cli("corpus", "prune", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("corpus/*")) == ["a.case", "c.case"]


def test_a_case_concerns_only_its_subject_and_kind(tmp_path):
    write(tmp_path / "a.case", case("scheduler=m:s outcome=stale-read"))
    (bug,) = accepted_bugs([tmp_path])

    def concerns(subject, kind):
        return bug.concerns(Observation(what=Failure(subject, kind), variant=Variant("pipeline")))

    assert concerns("m:s", "stale-read")
    assert not concerns("m:s", "order")
    assert not concerns("m:other", "stale-read")
    assert not concerns("reference", "stale-read")


def test_an_accepted_crash_hides_no_other_crash_on_the_same_program(tmp_path):
    subject = """
import schedfuzz
def f(graph, strategy):
    if any(node.op == "loop_begin" for node in graph.nodes.values()):
        assert strategy != "latest-out-of-loops", "no hoisting yet"
        {}
    return schedfuzz.schedule(graph, strategy)
"""
    flags = "--scheduler", "mine:f", "--cases", 40
    write(tmp_path / "mine.py", subject.format("pass"))
    fuzz(tmp_path / "first", *flags, cwd=tmp_path, code=1)
    fuzz(tmp_path / "second", *flags, "--known", "first/findings", cwd=tmp_path)
    write(tmp_path / "mine.py", subject.format("raise KeyError(3)"))
    fuzz(tmp_path / "third", *flags, "--known", "first/findings", cwd=tmp_path, code=1)


def test_a_fixed_case_guards_every_strategy(tmp_path):
    file = write(tmp_path / "a.case", case("scheduler=killmap strategy=latest outcome=stale-read"))
    cli("corpus", "update", file)
    assert "// expect: scheduler=killmap outcome=clean\n" in file.read_text()


def test_a_case_that_is_named_twice_is_not_its_own_twin(tmp_path):
    file = write(tmp_path / "k/a.case", ANY_KILL_MISSED)
    assert "1 of 1 cases stay" in cli("corpus", "prune", "k", file, cwd=tmp_path).stdout


def test_an_accepted_finding_is_known_and_hides_no_second_bug(tmp_path):
    source = (ROOT / "examples/python_scheduler.py").read_text()
    shutil.copy(ROOT / "examples/python_scheduler.py", tmp_path / "mine.py")
    subject = "--scheduler", "mine:schedule"
    flags = *subject, "--cases", 200
    fuzz(tmp_path / "first", *flags, cwd=tmp_path, code=1)
    cli("corpus", "add", "first/findings", cwd=tmp_path)
    cli("replay", "corpus", *subject, cwd=tmp_path)
    (finding,) = fuzz(tmp_path / "second", *flags, "--known", "corpus", cwd=tmp_path)["findings"]
    assert finding["accepted_by"].startswith("corpus/")

    write(tmp_path / "mine.py", source.replace(' or "any" in node.kills', ""))
    fuzz(tmp_path / "third", *flags, "--known", "corpus", cwd=tmp_path, code=1)
