"""The historical subjects against what Graal's own Java did.

A sample of its results lies beside this file. The whole set is checked too if `../shared/golden` exists.
"""

import gzip
import json
from itertools import islice
from pathlib import Path

import pytest

from harness.subjects.analysis.locations import with_calls_killing_any
from harness.subjects.catalogue import PHASES, SCHEDULERS, correctness_repairs
from harness.subjects.defects import Defect, Tripped
from oracles.checks import check_phase, check_schedule
from oracles.ops import FIXED
from oracles.serialization import graph_from_json
from tests.support import ROOT, cli

SAMPLE, WHOLE = Path(__file__).parent, ROOT.parent / "shared/golden"
SLICES = 4
needs_whole = pytest.mark.skipif(not WHOLE.is_dir(), reason="the whole golden set is not beside this checkout")
sources = pytest.mark.parametrize(
    ("folder", "start", "step"),
    [
        pytest.param(SAMPLE, 0, 1, id="sample"),
        *(pytest.param(WHOLE, n, SLICES, id=f"whole-{n}", marks=needs_whole) for n in range(SLICES)),
    ],
)
NO_REPAIRS = frozenset()
VERDICTS = {"stale": "wrong-last-access", "malformed": "malformed", "not-closed": "not-loop-closed"}


def records(path, start=0, step=1):
    with gzip.open(path) as lines:
        found = [json.loads(line) for line in islice(lines, start, None, step)]
    assert found
    return found


def places(graph, blocks):
    """Each node's block, and for a read how many fixed nodes precede it. No other order is specified."""
    found = {}
    for block, listed in blocks.items():
        fixed = 0
        for id in listed:
            op = graph.nodes[id].op
            fixed += op in FIXED
            found[id] = int(block), fixed if op in FIXED or op == "floating_read" else None
    return found


def last_accesses(graph):
    described = {}
    for read in graph.nodes.values():
        behind = [] if read.last_access is None or read.op != "floating_read" else [read.last_access]
        for id in behind:
            if graph.nodes[id].op.startswith("memory"):
                behind += [source for source in graph.nodes[id].inputs if source not in behind]
        access = graph.nodes[behind[0]] if behind else None
        names = access and {"memory_phi": f"phi:{access.merge}", "memory_proxy": f"proxy:{access.exit}"}
        for origin in read.replaces:
            described[str(origin)] = {
                "last_access": access and names.get(access.op, f"node:{access.id}"),
                "reaching": sorted({id for id in behind if graph.nodes[id].op in FIXED}),
            }
    return described


@sources
def test_schedulers_do_what_the_originals_did(folder, start, step):
    for record in records(folder / "schedules.jsonl.gz", start, step):
        graph = graph_from_json(record["graph"])
        for key, result in record["results"].items():
            name, strategy = key.split("/")
            repairs = NO_REPAIRS
            if "error" in result:
                with pytest.raises(Tripped, match="location-mismatch"):
                    SCHEDULERS[name](graph, strategy, repairs)
                result, repairs = result["without_assertions"], frozenset({Defect.LOCATION_MISMATCH})
            ours = SCHEDULERS[name](graph, strategy, repairs)
            assert places(graph, ours) == places(graph, result["blocks"]), (record["seed"], key)


@sources
def test_the_judge_names_exactly_the_stale_reads(folder, start, step):
    for record in records(folder / "schedules.jsonl.gz", start, step):
        graph = graph_from_json(record["graph"])
        for key, result in record["results"].items():
            result = result.get("without_assertions", result)
            violations = check_schedule(graph, {int(block): listed for block, listed in result["blocks"].items()})
            expected = [("stale-read", read) for read in sorted(result["stale_reads"])]
            assert sorted((v.kind, v.node) for v in violations) == expected, (record["seed"], key)


@sources
def test_phases_do_what_the_originals_did_and_get_their_verdicts(folder, start, step):
    verdicts = json.loads((folder / "floating-verdicts.json").read_text())
    for record in records(folder / "floating.jsonl.gz", start, step):
        graph = with_calls_killing_any(graph_from_json(record["graph"]))
        for name, result in record["results"].items():
            floated = PHASES[name](graph, NO_REPAIRS)
            assert last_accesses(floated) == result["reads"], (record["seed"], name)
            expected = {kind for word, kind in VERDICTS.items() if record["seed"] in verdicts[name].get(word, ())}
            found = {violation.kind for violation in check_phase(graph, floated)}
            if found - expected == {"wrong-last-access"} and "malformed" in expected:
                # The recorded verdict can stop at a malformed phi. The fault behind it must outlast that phi's repair.
                mended = PHASES[name](graph, frozenset({Defect.MERGE_OWN_PHI}))
                assert (name, record["seed"]) == ("nodewise", 1235)
                assert {violation.kind for violation in check_phase(graph, mended)} == {"wrong-last-access"}
            else:
                assert found == expected, (record["seed"], name)


def test_repaired_schedulers_are_clean_on_the_sample():
    for record in records(SAMPLE / "schedules.jsonl.gz"):
        graph = graph_from_json(record["graph"])
        for name, strategy in (key.split("/") for key in record["results"] if not key.startswith("unaware")):
            assert not check_schedule(graph, SCHEDULERS[name](graph, strategy, frozenset(correctness_repairs(name))))


def test_serve_gives_a_schedulers_results_and_errors():
    sample = records(SAMPLE / "schedules.jsonl.gz")
    requests = "".join(json.dumps({"graph": record["graph"], "strategy": "latest"}) + "\n" for record in sample)
    answers = map(json.loads, cli("serve", "--scheduler", "killset", input=requests).stdout.splitlines())
    for record, answer in zip(sample, answers, strict=True):
        graph, result = graph_from_json(record["graph"]), record["results"]["killset/latest"]
        assert ("error" in answer) == ("error" in result)
        if "blocks" in result:
            assert places(graph, answer["schedule"]["blocks"]) == places(graph, result["blocks"])


def test_serve_gives_a_phases_result_before_clean_up():
    sample = records(SAMPLE / "floating.jsonl.gz")
    requests = "".join(json.dumps({"graph": record["graph"]}) + "\n" for record in sample)
    answers = map(json.loads, cli("serve", "--phase", "nodewise", input=requests).stdout.splitlines())
    for record, answer in zip(sample, answers, strict=True):
        assert last_accesses(graph_from_json(answer["graph"])) == record["results"]["nodewise"]["reads"]
