"""A whole target: a "compiler" that goes round each `repeat` loop once too often."""

from typing import ClassVar

from harness.language import edits, mentions, tree
from harness.language.evaluator import evaluate
from harness.targets.target import Failure, Observation, Result, Session, Target, Variant
from oracles.machine import Inconclusive


def compiled(node):
    if not isinstance(node, tree.Repeat):
        return node
    return tree.map_operands(node, lambda count: tree.Binary("add", count, tree.Const(1)))


def outcome(program):
    return evaluate(program, dict.fromkeys(mentions.parameters(program), 1))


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
