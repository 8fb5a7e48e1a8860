"""What users see of a violation: its kind, its words and its JSON."""

import json

import pytest
from msgspec.structs import replace

from oracles import violations as v

WITNESS = v.Witness(5, "a", 1, 3, (0, 2, 4))
EXAMPLES = [
    (v.Crash(None, "it died"), "crash", "it died"),
    (v.Timeout(None, 2.0), "timeout", "no answer within 2 s"),
    (v.BadShape(None, "no start"), "malformed", "no start"),
    (v.BadShape(0, "no next"), "malformed", "node 0: no next"),
    (v.PhiArity(5, 1, 2), "malformed", "node 5: the phi has 1 inputs, but its merge has 2 ends"),
    (v.Cycle(5), "malformed", "node 5: it depends on itself"),
    (v.InputDoesNotDominate(5, 6), "malformed", "node 5: its input 6 does not dominate"),
    (v.WrongAnchor(5, "it is late"), "malformed", "with each floating write at its anchor, it is late"),
    (
        v.WrongLastAccess(5, WITNESS),
        "wrong-last-access",
        "read 5 of @a the last access 1, but node 3 kills it later, on the path B0 > B2 > B4",
    ),
    (v.MissingProxy(5, 6, 7), "not-loop-closed", "node 5 uses 6 outside loop 7"),
    (v.Lost(5), "placement", "node 5 is needed"),
    (v.Doubled(5), "placement", "node 5 is listed more than once"),
    (v.Invented(5, "block"), "placement", "names 5, which is no block"),
    (v.Moved(5, 2), "placement", "node 5 has a fixed place, and is out of it in B2"),
    (v.AfterBlockEnd(5, 2), "placement", "node 5 is listed after control has left B2"),
    (v.BrokenChain(5, 1, 2, 3, 4), "dominance-chain", "upperbound B1 dom earliest B2 dom optimal B3 dom latest B4"),
    (v.InputAfterUse(5, 6), "order", "node 5 can run before its input 6"),
    (v.StoreMissed(5, 6), "wrong-store", "node 6 needs store 5, but can be reached without it"),
    (v.StaleStore(5, WITNESS), "wrong-store", "store 5 to @a must follow its last access 1, but runs after node 3"),
    (v.StoreRepeated(5, WITNESS), "wrong-store", "store 5 to @a must run once after its last access 1, but can run"),
    (v.StrayStore(3, WITNESS), "wrong-store", "node 5 must find @a as node 1 left it, but store 3 runs between them"),
    (
        v.StaleRead(5, WITNESS),
        "stale-read",
        "read 5 of @a must see its last access 1, but runs after node 3 has killed it, on the path B0 > B2 > B4",
    ),
    (v.BehaviourChanged(None, {"p0": 1}, "with p0=1 it differs"), "wrong-result", "with p0=1 it differs"),
    (v.WrongResult(None, {"p0": 1}, "it returns 2"), "wrong-result", "it returns 2, and no static oracle"),
]


@pytest.mark.parametrize(("violation", "kind", "words"), EXAMPLES, ids=[type(row[0]).__name__ for row in EXAMPLES])
def test_json_has_the_kind_the_node_the_words_and_a_witness_or_null(violation, kind, words):
    value = json.loads(json.dumps(violation.to_json()))
    assert (value["kind"], value["node"]) == (kind, violation.node)
    assert words in value["message"]
    assert (value["witness"] is None) == ("on the path B0 > B2 > B4" not in value["message"])


def test_a_run_is_filed_under_its_earliest_stage():
    in_stage_order = [violation for violation, _, _ in EXAMPLES]
    for n, first in enumerate(in_stage_order):
        assert v.leading(reversed(in_stage_order[n:])).kind == first.kind


def test_an_explanation_says_whether_inputs_were_found():
    assert v.StaleRead(5, WITNESS).explanation.endswith("B4; no inputs were found that show it")
    shown = replace(WITNESS, inputs={"p0": 1}, outcome="with p0=1 it differs")
    assert v.WrongLastAccess(5, shown).explanation.endswith("B4; with p0=1 it differs")
    assert v.Lost(5).explanation == v.Lost(5).message
