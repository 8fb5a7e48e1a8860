"""What libFuzzer calls. Inputs are case files and mutations work on their trees, so a corpus outlives the grammar."""

import math
import os
import time
import zlib
from contextlib import suppress
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import Any, Final

import atheris
import msgspec

from harness.campaign import pools, worker
from harness.campaign.examiner import Examiner
from harness.campaign.plan import Plan
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.generate.mutate import mutate
from harness.language.tree import Program
from harness.replay.case import Case, parse_case
from harness.subjects.catalogue import Role
from harness.targets.pipeline import protocol
from harness.targets.pipeline.attribution import Failure
from harness.targets.pipeline.matrix import card
from oracles.errors import InputError

_REPORT_SECONDS: Final = 0.5
# Mutation alone drifts towards what the corpus already holds.
_FRESH_ONE_IN: Final = 4


class Target:
    """Sends tallies down `pipe`, then None. `current` is shared memory that holds the input being run."""

    def __init__(self, plan: bytes, indices: range, skipped: set[bytes], current: Any, pipe: Connection) -> None:
        pools.prepare_process()
        self._plan = msgspec.json.decode(plan, type=Plan)
        self._indices, self._skipped, self._current, self._pipe = indices, skipped, current, pipe
        self._unused = iter(indices)
        self._examiner = Examiner(self._plan, worker.runner(self._plan, _instrumented_subjects(self._plan)))
        self._reported_at = time.time()
        self._reported: set[Failure] = set()
        self._latest: tuple[bytes, Program | None] = b"", None
        self._parsed = lru_cache(maxsize=4096)(self._parse)

    def fuzz(self) -> None:
        plan = self._plan
        flags = {
            "seed": zlib.crc32(f"{plan.seed}/{self._indices.start}".encode()) or 1,
            "max_len": len(self._current) - 1,
            "timeout": math.ceil(plan.timeout) + 1,
            "artifact_prefix": f"{plan.engine_cache}/",
            "mutate_depth": 2,
        }
        arguments = ["schedfuzz", str(plan.engine_cache / "corpus"), *(f"-{k}={v}" for k, v in flags.items())]
        atheris.Setup(arguments, self._run, custom_mutator=self._mutate, custom_crossover=self._cross)
        atheris.Fuzz()

    def _run(self, data: bytes) -> None:
        program = self._parsed(data)
        if program is None or data in self._skipped:
            return
        index = next(self._unused, None)
        if index is None or time.time() > self._plan.deadline:
            self._pipe.send(self._examiner.take())
            self._pipe.send(None)
            worker.stop_subjects()
            os._exit(0)  # libFuzzer never returns.
        self._current.value = data
        failures = self._examiner.examine(program, index, zlib.crc32(data))
        self._current.value = b""
        if failures - self._reported or time.time() > self._reported_at + _REPORT_SECONDS:
            self._pipe.send(self._examiner.take())
            self._reported |= failures
            self._reported_at = time.time()

    def _mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        pick, program = seeded(seed), self._parsed(data)
        return self._encode(mutate(program, pick) if program and pick(_FRESH_ONE_IN) else generate(pick), max_size)

    def _cross(self, one: bytes, other: bytes, max_size: int, seed: int) -> bytes:
        program = self._parsed(one) or Program(())
        return self._encode(mutate(program, seeded(seed), donor=self._parsed(other)), max_size)

    def _encode(self, program: Program, max_size: int) -> bytes:
        self._latest = Case(program).render().encode(), program
        return self._latest[0] if len(self._latest[0]) <= max_size else b"\n"

    def _parse(self, data: bytes) -> Program | None:
        if data == self._latest[0]:
            return self._latest[1]
        with suppress(InputError, UnicodeDecodeError):
            program = parse_case(data.decode(), "corpus").program
            return program if program.body else None
        return None


def _instrumented_subjects(plan: Plan) -> dict[tuple[Role, str], protocol.Subject]:
    functions = {}
    for setup in card(plan.lineup, "latest", "open").setups:
        for role, name in setup.outsiders:
            if not name.startswith("exec:"):
                module = name.partition(":")[0] if ":" in name else protocol.installed(role)[name].module
                with atheris.instrument_imports(include=[module.partition(".")[0]]):
                    functions[role, name] = protocol.load(role, name)
    return functions
