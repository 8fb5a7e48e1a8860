"""One-line faults in the `reference` scheduler, each an outside subject: `benchmarks.mutants:NAME`."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.language.features import FEATURES, Feature

_SCHEDULER = "harness.subjects.schedulers.reference"
_CFG, _KILLS, _FLOW = (f"harness.subjects.analysis.{name}" for name in ("cfg", "kills", "dataflow"))
_EARLY = "harness.subjects.schedulers.classic_order"

# The module, a piece of one line, and what it becomes.
MUTANTS = {
    "third_end_unseen": (_CFG, "_reaching(block.forward_preds, ends,", "_reaching(block.forward_preds[:2], ends,"),
    "fourth_end_unseen": (_CFG, "_reaching(block.forward_preds, ends,", "_reaching(block.forward_preds[:3], ends,"),
    "second_back_edge_unseen": (_CFG, "_reaching(header.preds[1:],", "_reaching(header.preds[1:2],"),
    "first_back_edge_unseen": (_CFG, "_reaching(header.preds[1:],", "_reaching(header.preds[-1:],"),
    "inner_loop_unseen": (_CFG, "{header}, back_edges=True)", "{header}, back_edges=False)"),
    "loop_in_branch_unseen": (_SCHEDULER, "blocks_between(block) if", "blocks_between(block, back_edges=False) if"),
    "nested_merge_one_armed": (_CFG, "stack += current.preds if", "stack += current.preds[-2:] if"),
    "exit_block_unseen": (_SCHEDULER, "for other in between for", "for other in between if other.op != 'loop_exit' for"),
    "merge_block_unseen": (_SCHEDULER, "for other in between for", "for other in between if other.op != 'merge' for"),
    "header_unseen": (_SCHEDULER, "for other in between for", "for other in between if other.op != 'loop_begin' for"),
    "deep_loop_unseen": (_SCHEDULER, "for other in between for", "for other in between if other.loop_depth < 3 for"),
    "inner_header_open": (_SCHEDULER, 'if block.op == "loop_begin":', 'if block.op == "loop_begin" and block.loop_depth < 2:'),
    "second_listed_kill_unseen": (_KILLS, "killed.update(killed_by(killer))", "killed.update(killed_by(killer)[:1])"),
    "third_listed_kill_unseen": (_KILLS, "killed.update(killed_by(killer))", "killed.update(killed_by(killer)[:2])"),
    "only_last_two_killers": (_KILLS, "for killer in killers:", "for killer in killers[-2:]:"),
    "stateful_kill_unseen": (_KILLS, "if node.op in KILLERS]", "if node.op in KILLERS and node.state is None]"),
    "any_beside_others_unseen": (_KILLS, "or ANY in killed)", "or set(killed) == {ANY})"),
    "first_step_unchecked": (_SCHEDULER, "if matches(self.passed_on_entry(first), read.location):", "if False:"),
    "exit_not_a_barrier": (_SCHEDULER, "passes = matches(", "passes = above.op != 'loop_exit' and matches("),
    "switch_not_a_barrier": (_SCHEDULER, "passes = matches(", "passes = len(above.succs) < 3 and matches("),
    "adjacent_kill_skipped": (_SCHEDULER, "bisect_right(positions, after)", "bisect_right(positions, after + (after > 0))"),
    "last_kill_not_first": (_SCHEDULER, "return positions[following] if", "return positions[-1] if"),
    "guarded_read_free": (_SCHEDULER, "if block is not earliest and is_m", "if self.nodes[id].guard is None and block is not earliest and is_m"),
    "state_inputs_unordered": (_SCHEDULER, ", *flow.kept.get(user, ())):", ",):"),
    "proxy_hides_its_value": (_SCHEDULER, 'while nodes[source].op == "proxy":', "while False:"),
    "hoisted_too_far": (_SCHEDULER, "shallower.depth >= earliest.depth:", "shallower.depth >= earliest.depth - 1:"),
    "guard_not_an_input": (_FLOW, "inputs += (node.guard,)", "pass"),
    "anchor_not_an_input": (_FLOW, "inputs += (node.anchor,)", "pass"),
    "third_phi_input_misplaced": (_FLOW, "(source,), predecessor)", "(source,), block.preds[min(1, block.preds.index(predecessor))])"),
}  # fmt: skip

_KILLER, _ADDRESS = "if node.op in KILLERS]", "graph.nodes[node.inputs[0]]"
_BASE = f"graph.nodes[{_ADDRESS}.inputs[-1]].op"
_TEST = "self.nodes[self.cfg.fixed[block][-1].inputs[0]]"


def _unseen(killer: str) -> tuple[str, str, str]:
    return _KILLS, _KILLER, f"if node.op in KILLERS and not ({killer})]"


# Those that mishandle a feature. Counted loops and helpers have no op of their own, so theirs go by shape.
OF_FEATURES: dict[Feature, dict[str, tuple[str, str, str]]] = {
    "objects": {"parameters_never_alias": _unseen(f"node.op == 'write' and {_ADDRESS}.op == 'field_address' and {_BASE} == 'param'")},
    "allocation": {"new_object_is_private": _unseen(f"node.op == 'write' and {_ADDRESS}.op == 'field_address' and {_BASE} == 'new'")},
    "arrays": {"computed_index_unseen": _unseen(f"node.op == 'write' and {_ADDRESS}.op == 'element_address' and {_BASE} != 'const'")},
    "copy": {
        "copy_unseen": _unseen("node.op == 'copy'"),
        "overlap_unseen": (_KILLS, "update(killed_by(killer))", "update([killer.location] if killer.op == 'fill' else killed_by(killer))"),
    },
    "volatile": {"volatile_read_unseen": _unseen("node.op == 'volatile_read'")},
    "monitors": {"lock_unseen": _unseen("node.op == 'monitor_enter'")},
    "exceptions": {"throwing_call_unseen": _unseen("node.op == 'invoke'")},
    "checks": {"check_not_an_input": (_FLOW, "if node.guard is not None:", "if node.guard is not None and nodes[node.guard].op != 'check':")},
    "counted": {
        "constant_bounds_open": (_SCHEDULER, 'if block.op == "loop_begin":', f"if block.op == 'loop_begin' and not (self.cfg.fixed[block][-1].op == 'if' and (self.nodes[{_TEST}.inputs[-1]].value or 0) > 9):"),
    },
    "helpers": {
        "second_return_unseen": (_SCHEDULER, "blocks_between(block) if", "blocks_between(block) - {block.preds[1] if any(j.op == 'phi' for j in self.cfg.joins.get(block, ())) else None} if"),
    },
    "wide": {"wide_store_unseen": _unseen(f"node.op == 'write' and ({_ADDRESS}.type or node.location).startswith(('long', 'float', 'double'))")},
    "references": {"reference_element_unseen": _unseen("node.op == 'write' and node.location.startswith('object[')")},
    "classes": {
        "constructed_object_is_private": _unseen(f"node.op == 'write' and {_ADDRESS}.op == 'field_address' and {_BASE} == 'construct'"),
        "class_field_unguarded": (_FLOW, "if node.guard is not None:", "if node.guard is not None and nodes[inputs[0]].name not in [f.name for c in nodes[cfg.start.id].classes for f in c.fields]:"),
    },
    "views": {"other_width_unseen": (_KILLS, "update(killed_by(killer))", "update([killer.location] if ':' in str(killer.location) else killed_by(killer))")},
    "intrinsics": {"intrinsic_reads_nothing": (_SCHEDULER, "if is_mutable_read(nodes[id]) and (kill", "if is_mutable_read(nodes[id]) and nodes[nodes[id].inputs[0]].op != 'operation_address' and (kill")},
}  # fmt: skip
_OF_ANY_FEATURE = {name: change for mutants in OF_FEATURES.values() for name, change in mutants.items()}


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in _OF_ANY_FEATURE | MUTANTS:
        raise AttributeError(name)
    return planted(name)


def planted(*names: str) -> Callable[..., Any]:
    """Loads private copies of the scheduler's modules, so that the harness's own stay as they are."""
    changes = {name: (_OF_ANY_FEATURE | MUTANTS)[name] for name in names}
    copied = (_CFG, _KILLS, _FLOW, _EARLY, _SCHEDULER)
    originals = {module: sys.modules.get(module) for module in copied}
    try:
        for module in copied:
            spec = find_spec(module)
            assert spec and spec.origin  # noqa: PT018
            source = Path(spec.origin).read_text()
            for name, (target, old, new) in changes.items():
                if module == target:
                    assert source.count(old) == 1, f"{name} does not apply"
                    source = source.replace(old, new)
            sys.modules[module] = copy = ModuleType(module)
            exec(compile(source, spec.origin, "exec"), copy.__dict__)
        copy.schedule.supports = {"features": FEATURES}
        return copy.schedule  # type: ignore[no-any-return]
    finally:
        for module, original in originals.items():
            if original:
                sys.modules[module] = original
            else:
                sys.modules.pop(module, None)
