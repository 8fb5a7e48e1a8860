"""A `run:` subject with the bugs that an attribute's name lists, as in `faulty_compiler:loop_rare`."""

import os
import signal
from functools import partial
from itertools import count

import schedfuzz
from schedfuzz import tree

requests = count(1)


def inside(program, outer, inner):
    around = [each for each in tree.statements(program.body) if isinstance(each, outer)]
    return any(isinstance(each, inner) for one in around for each in [*tree.statements((one,))][1:])


def call_in_loop(program):
    return inside(program, tree.Loop, tree.Invoke)


def write_in_switch(program):
    return inside(program, tree.Switch, tree.Write)


def call_beside_loop(program):
    has_loop = any(isinstance(each, tree.Loop) for each in tree.statements(program.body))
    return has_loop and any(isinstance(each, tree.Invoke) for each in program.body)


def lower_loops(program):
    assert not call_in_loop(program)


def allocate_registers(program):
    assert not write_in_switch(program)


MISCOMPILES = {
    "loop": call_in_loop,
    "switch": write_in_switch,
    "rare": lambda program: inside(program, tree.Switch, tree.Switch),
    "after": call_beside_loop,
}
CRASHES = {
    "asserta": lower_loops,
    "assertb": allocate_registers,
    "segv": lambda program: call_in_loop(program) and os.kill(os.getpid(), signal.SIGSEGV),
    "abort": lambda program: write_in_switch(program) and os.abort(),
    # As a corrupted heap would.
    "flaky": lambda program: next(requests) == 15 and os.kill(os.getpid(), signal.SIGSEGV),
}


def digests(bugs, program, inputs):
    for bug in bugs & CRASHES.keys():
        CRASHES[bug](program)
    spoilt = sum(1 << n for n, (bug, applies) in enumerate(MISCOMPILES.items()) if bug in bugs and applies(program))
    return [0 if "zero" in bugs else schedfuzz.digest(program, row) ^ spoilt for row in inputs]


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return partial(digests, set(name.split("_")))
