"""What libFuzzer calls. Inputs are case files and mutations work on their trees, so a corpus outlives the grammar."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Final

import atheris

from harness.collector import collect_rarely
from harness.engines.atheris import MARK, decode, encode
from harness.engines.engine import SLICE_SECONDS, Tried
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.generate.mutate import mutate
from harness.language.tree import Program
from harness.replay.case import Case, parse_case
from harness.targets.sessions import Sessions
from harness.targets.target import Job
from oracles.errors import InputError

_MAX_INPUT_BYTES: Final = 16_000
# Mutation alone drifts towards what the corpus already holds.
_FRESH_ONE_IN: Final = 4


class FuzzTarget:
    def __init__(self) -> None:
        # A subject in this process may read or print, and must not touch the worker's messages.
        self._requests, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._search, targets, self._fatal, self._first = decode(self._requests.readline())
        self._sessions = Sessions(targets, in_process=True)
        self._indices = self._requested_indices()
        self._latest: tuple[bytes, Program | None] = b"", None
        self._parsed = lru_cache(maxsize=4096)(self._parse)

    def fuzz(self) -> None:
        collect_rarely()
        flags = {
            "seed": zlib.crc32(f"{self._search.seed}/{self._first}".encode()) or 1,
            "max_len": _MAX_INPUT_BYTES,
            "timeout": 10**6,  # The worker keeps the time.
            "artifact_prefix": f"{self._search.engine_cache}/",
            "mutate_depth": 2,
        }
        words = ["schedfuzz", self._search.engine_cache / "corpus", *(f"-{k}={v}" for k, v in flags.items())]
        atheris.Setup([*map(os.fsencode, words)], self._run, custom_mutator=self._mutate, custom_crossover=self._cross)
        self._send(None)
        atheris.Fuzz()

    def _requested_indices(self) -> Iterator[int]:
        for line in self._requests:
            until = min(self._search.deadline, time.time() + SLICE_SECONDS)
            for index in decode(line):
                yield index
                if time.time() > until:
                    break
            self._send(None)
        os._exit(0)  # libFuzzer never returns.

    def _send(self, message: object) -> None:
        self._answers.write(MARK + encode(message) + b"\n")
        self._answers.flush()

    def _run(self, data: bytes) -> None:
        if (program := self._parsed(data)) and data not in self._fatal:
            index = next(self._indices)
            self._send(data)
            self._send(Tried(index, program, next(self._sessions.run([Job(program, number=zlib.crc32(data))]))))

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
