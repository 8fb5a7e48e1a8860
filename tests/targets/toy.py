"""A whole target: a "compiler" that reads `a - b` as `b - a` inside loops."""

from typing import ClassVar

from harness.language import edits, tree
from harness.language.evaluator import evaluate
from harness.targets.target import Failure, Observation, Result, Session, Target, Variant
from oracles.machine import Inconclusive, Machine


def swapped(node):
    is_difference = isinstance(node, tree.Binary) and node.op == "sub"
    return tree.Binary("sub", node.right, node.left) if is_difference else node


def compiled(node):
    if not isinstance(node, tree.Repeat):
        return node
    return tree.Repeat(node.count, edits.map_program(tree.Program(node.body), swapped).body, node.label)


def outcome(program):
    return evaluate(program, dict.fromkeys(tree.parameters(program), 1), Machine(tree.locations(program)))


class ToySession(Session):
    def run(self, jobs):
        for job in jobs:
            try:
                is_right = outcome(job.source) == outcome(edits.map_program(job.source, compiled))
            except Inconclusive:
                yield Result("inconclusive", reason="it does not end")
                continue
            wrong = Observation(what=Failure("toy", "wrong-result"), variant=Variant("toy"), explanation="it differs")
            yield Result("passed") if is_right else Result("failed", [wrong])


class Toy(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = "toy"

    def open(self, in_process=False):
        return ToySession()
