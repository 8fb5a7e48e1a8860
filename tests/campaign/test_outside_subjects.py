import os

import pytest

from benchmarks import mutants
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.features import ALL
from harness.subjects.schedulers import reference
from harness.targets.connection import Supports
from harness.targets.pipeline.matrix import Selection
from harness.targets.pipeline.outside import ExternalSubject
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.session import PipelineSession
from harness.targets.target import Failure, Job
from tests.support import ROOT, SCHEDFUZZ, cli, fuzz, generated, mock, write


@pytest.mark.parametrize(
    ("subject", "kind", "words"),
    [
        ("tests.mock_subject:raising", "crash", "KeyError: '<b>call</b>' (mock_subject.py:"),
        ("tests.mock_subject:exiting", "crash", "exited with code 7"),
        (mock("die"), "crash", "exited with code 1 without answering: out of luck"),
        (mock("hang"), "timeout", "no answer within 0.5 s"),
        (mock("nonsense"), "crash", "answered nonsense"),
        (mock("empty"), "crash", "expected `schedule`"),
        (mock("error"), "crash", "first"),
        (mock("no-blocks"), "placement", "is in no block"),
    ],
    ids=["raises", "exits", "dies", "hangs", "nonsense", "empty", "error", "no-blocks"],
)
def test_a_misbehaving_scheduler_gives_a_new_finding_and_the_run_goes_on(tmp_path, subject, kind, words):
    summary = fuzz(tmp_path / "out", "--cases", 5, "--scheduler", subject, "--timeout", "500ms", code=1)
    (finding,) = summary["findings"]
    assert (finding["subject"], finding["kind"], finding["new"]) == (subject, kind, True)
    assert 0 < finding["count"] < summary["cases"] == 5
    assert words in finding["examples"][0]["explanation"]
    assert (tmp_path / "out" / finding["case"]).read_text().count("\n// expect:") == 1


@pytest.mark.parametrize(("behaviour", "kind"), [("dangling", "malformed"), ("subtracts", "wrong-result")])
def test_a_faulty_outside_phase(tmp_path, behaviour, kind):
    findings = fuzz(tmp_path / "out", "--cases", 3, "--phase", mock(behaviour), code=1)["findings"]
    assert (kind, 1) in [(finding["kind"], finding["statements"]) for finding in findings]
    # Wrong arithmetic may also reach a guard.
    assert {finding["kind"] for finding in findings} <= {kind, "wrong-check"}


def test_a_slow_answer_is_a_timeout_even_if_it_is_the_first(tmp_path):
    case = write(tmp_path / "a.case", "call();")
    flags = "--scheduler", mock("dawdle"), "--timeout", "300ms", "--strategy", "latest", "--form", "open"
    assert "no answer within 0.3 s" in cli("compare", case, *flags, code=1).stdout


def test_one_process_serves_a_worker_and_gets_all_three_forms(tmp_path):
    log = tmp_path / "log"
    assert not fuzz(tmp_path / "out", "--cases", 100, "--scheduler", mock("log", log))["findings"]
    lines = log.read_text().splitlines()
    assert lines.count("started") == 2  # Once to hear what it supports.
    assert {"", "memory_proxy", "memory_proxy proxy"} <= set(lines)


def test_a_served_historical_subject_is_new_like_any_outsider(tmp_path):
    subject = f"exec:{' '.join(SCHEDFUZZ)} serve --scheduler unaware"
    (finding,) = fuzz(tmp_path / "out", "--cases", 30, "--scheduler", subject, code=1)["findings"]
    assert (finding["kind"], finding["defects"], finding["statements"]) == ("stale-read", [], 3)


def test_an_entry_point_is_a_subject(tmp_path):
    write(tmp_path / "plug-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: plug\nVersion: 1.0\n")
    write(tmp_path / "plug-1.0.dist-info/entry_points.txt", "[schedfuzz.schedulers]\nmine = tests.mock_subject:right\n")
    environment = {**os.environ, "PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    assert "scheduler mine" in cli("subjects", env=environment).stdout
    assert (
        fuzz(tmp_path / "out", "--cases", 10, "--scheduler", "mine", env=environment)["scores"][0]["subject"] == "mine"
    )


@pytest.fixture(scope="module")
def programs():
    return generated(8000, seed=6)


def first_failure(function, programs):
    described = (ExternalSubject("scheduler", "m:mutant", "m:mutant", Supports(features=ALL)),)
    selection = Selection(schedulers=("m:mutant",), strategies=("latest", "latest-out-of-loops"), described=described)
    session = PipelineSession(selection, Runner(functions={("scheduler", "m:mutant"): function}))
    results = (session.result(Job(program, number=7 * n)) for n, program in enumerate(programs))
    return next((seen.what for each in results for seen in each.observations if isinstance(seen.what, Failure)), None)


@pytest.mark.parametrize("name", mutants.MUTANTS)
def test_each_mutant_of_reference_is_found(name, programs):
    out_of_bounds = {"hoisted_too_far", "guard_not_an_input", "anchor_not_an_input", "third_phi_input_misplaced"}
    out_of_order = {"state_inputs_unordered", "proxy_hides_its_value"}
    kinds = ("dominance-chain", "order") if name in out_of_bounds | out_of_order else ("stale-read",)
    assert first_failure(getattr(mutants, name), programs) in [Failure("m:mutant", kind) for kind in kinds]


@pytest.mark.parametrize(("feature", "name"), [(f, name) for f, names in mutants.OF_FEATURES.items() for name in names])
def test_each_mutant_that_mishandles_a_feature_is_found(feature, name):
    # Wide values are in memory only with fields or arrays.
    features = frozenset([feature, "objects"] if feature == "wide" else [feature])
    programs = (generate(seeded(6, index), features) for index in range(3000))
    kinds = ("dominance-chain", "order") if name in ("check_not_an_input", "class_field_unguarded") else ("stale-read",)
    assert first_failure(getattr(mutants, name), programs) in [Failure("m:mutant", kind) for kind in kinds]


def test_the_unmutated_copy_passes(programs, monkeypatch):
    line = "for other in between for"
    monkeypatch.setitem(mutants.MUTANTS, "unchanged", (reference.__name__, line, line))
    assert first_failure(mutants.unchanged, programs[:200]) is None
