"""A compiler that runs nothing. With `+Hoist` it misses a store to what a loop reads, unless that is volatile.

`Vm` is a target in this process, and `wrong` and `statics_mended` are `run:` subjects with the same bug.
"""

from functools import partial

import schedfuzz
from harness.generate.terms import location_of
from harness.language import tree
from harness.targets.target import Failure, Observation, Result, Session, Target, Variant


def updated_in_loops(program):
    for loop in (each for each in tree.all_statements(program) if isinstance(each, tree.Loop)):
        inside = list(tree.statements(loop.body))
        loaded = {location_of(term) for each in inside for term in tree.terms(each)}
        yield from loaded & {location_of(each) for each in inside} - {None}


def is_static(location):
    return isinstance(location, tree.Read) or (isinstance(location, tree.LoadField) and location.object is None)


def is_volatile(location):
    return isinstance(location, tree.LoadField) and location.field.volatile


def miscompiles(bug, program):
    locations = [each for each in updated_in_loops(program) if not is_volatile(each)]
    return {
        "hoists": bool(locations),
        "statics mended": not all(map(is_static, locations)),
        "cells": any(isinstance(each, tree.Read) for each in locations),
        "none": False,
        "breaks volatiles": any(map(is_volatile, updated_in_loops(program))),
    }[bug]


class Vm(Target, frozen=True, kw_only=True):
    kind = "run"
    bug: str = "hoists"
    #: A second bug, which no flag hides.
    breaks_locks: bool = False
    #: Further flags that the first bug needs.
    needs: tuple[str, ...] = ()

    def open(self, in_process=False):
        return _Session(self)

    def variants(self, program, like):
        pairs = [("cold", "none"), ("warm", "+Hoist,Unroll=4"), ("osr", "Unroll=8")]
        return [Variant(self.name, (("entry", entry), ("flags", flags))) for entry, flags in pairs]

    def without_optimizations(self, variant):
        settings = dict(variant.settings)
        flags = settings["flags"].split(",")
        return {
            flag[1:]: Variant(self.name, tuple((settings | {"flags": ",".join(rest) or "none"}).items()))
            for flag in flags
            if flag != "none" and (rest := [each for each in flags if each != flag]) is not None
        }


class _Session(Session):
    def __init__(self, vm):
        self.vm = vm

    def run(self, jobs):
        vm = self.vm
        for job in jobs:
            variant = Variant(vm.name, job.variant.settings if job.variant else (("entry", "cold"), ("flags", "none")))
            settings = dict(variant.settings)
            is_wrong = "+Hoist" in settings["flags"] and settings.get("entry") != "osr"
            is_wrong = is_wrong and miscompiles(vm.bug, job.source)
            # The last of these only a `repeat` needs.
            is_repeat = any(isinstance(each, tree.Repeat) for each in tree.all_statements(job.source))
            is_wrong = is_wrong and all(f in settings["flags"] for f in vm.needs[: None if is_repeat else -1])
            has_lock = any(isinstance(each, tree.Synchronized) for each in tree.all_statements(job.source))
            seen = Observation(what=Failure(vm.name, "wrong-result"), variant=variant)
            yield Result("failed", [seen]) if is_wrong or (vm.breaks_locks and has_lock) else Result("passed")


def _digests(bug, program, inputs):
    return [schedfuzz.digest(program, row) ^ miscompiles(bug, program) for row in inputs]


wrong, statics_mended = partial(_digests, "hoists"), partial(_digests, "statics mended")
