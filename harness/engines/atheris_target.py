"""What libFuzzer calls. Inputs are case files and mutations work on their trees, so a corpus outlives the generator.

An input is kept if it reaches new code of an instrumented subject, or a new context. Contexts need no sight of the
subject, so they guide the search of an outside program too.
"""

import os
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Final

import atheris

from harness.analysis.hazards import Context, ControlContext, contexts, mark
from harness.collector import collect_rarely
from harness.engines.atheris import MARK, decode, encode
from harness.engines.engine import SLICE_SECONDS, Tried
from harness.generate.breeding import offspring
from harness.generate.choices import seeded
from harness.generate.mutate import MAX_STATEMENTS, mutate
from harness.language.features import features_of
from harness.language.lowering import lower
from harness.language.tree import Program, size
from harness.replay.case import Case, parse_case
from harness.subjects.analysis.cleanup import clean_up
from harness.subjects.phases.reference import float_reads
from harness.targets.sessions import Sessions
from harness.targets.target import Job, Result
from oracles.errors import InputError

_MAX_INPUT_BYTES: Final = 64_000
# Contexts share this many of libFuzzer's counters. Version 1 of the language has some tens of thousands.
_COUNTERS: Final = 1 << 17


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
        # atheris has no public way to report coverage. These two are what its instrumented code calls.
        self._counters = [atheris._reserve_counter() for _ in range(_COUNTERS)]
        self._seen: Counter[ControlContext] = Counter()

    def fuzz(self) -> None:
        collect_rarely()
        # atheris takes only paths that are UTF-8.
        cache = f"/proc/self/fd/{os.open(self._search.engine_cache, os.O_RDONLY)}"
        flags = {
            "seed": zlib.crc32(f"{self._search.seed}/{self._first}".encode()) or 1,
            "max_len": _MAX_INPUT_BYTES,
            "timeout": 10**6,  # The worker keeps the time.
            "artifact_prefix": f"{cache}/",
            "mutate_depth": 2,
        }
        words = ["schedfuzz", f"{cache}/corpus", *(f"-{k}={v}" for k, v in flags.items())]
        atheris.Setup(words, self._run, custom_mutator=self._mutate, custom_crossover=self._cross)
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
            (results,) = self._sessions.run([Job(program, None, zlib.crc32(data), self._search.series(index))])
            self._send(Tried(index, program, results))
            for context in _contexts(program, results):
                self._seen[context.control] += 1
                atheris._trace_branch(self._counters[int.from_bytes(mark(context)) % _COUNTERS])

    def _mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        search, pick = self._search, seeded(seed)
        child = offspring(self._parsed(data), pick, search.features, self._seen, search.policy)
        return self._encode(child, max_size)

    def _cross(self, one: bytes, other: bytes, max_size: int, seed: int) -> bytes:
        program = self._parsed(one)
        if program is None or size(program) >= MAX_STATEMENTS:
            return self._mutate(one, max_size, seed)
        return self._encode(mutate(program, seeded(seed), self._parsed(other), self._search.features), max_size)

    def _encode(self, program: Program, max_size: int) -> bytes:
        self._latest = Case(program).render().encode(), program
        return self._latest[0] if len(self._latest[0]) <= max_size else b"\n"

    def _parse(self, data: bytes) -> Program | None:
        if data == self._latest[0]:
            return self._latest[1]
        with suppress(InputError, UnicodeDecodeError):
            program = parse_case(data.decode(), "corpus").program
            # Runs with other features may share the corpus.
            return program if program.body and features_of(program) <= self._search.features else None
        return None


def _contexts(program: Program, results: Sequence[Result]) -> frozenset[Context]:
    """A target without graphs reports none."""
    reported = next(filter(None, (result.graphs.contexts for result in results)), None)
    return reported or frozenset(contexts(clean_up(float_reads(lower(program)))))
