"""The `atheris` engine: libFuzzer children that share a corpus, restarted when a subject takes one down."""

import ctypes
import multiprocessing
import sys
import time
import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from multiprocessing.connection import wait
from threading import Event
from typing import Final

import msgspec

from harness.campaign.examiner import Examiner
from harness.campaign.plan import Plan
from harness.campaign.summary import Part
from harness.campaign.tally import Tally
from harness.engines import atheris_child
from harness.replay.case import parse_case
from harness.targets.pipeline.runner import Runner
from oracles.errors import InputError

_MAX_INPUT_BYTES: Final = 16_000
# A child that dies this often without being inside a case cannot work at all.
_FAILED_STARTS: Final = 3


def check_installed() -> None:
    if find_spec("atheris") is None:
        raise InputError(
            "the atheris engine needs the atheris package, which is not installed. "
            "It has wheels for Linux on x86-64 only; the other engines work everywhere"
        )


class _Child:
    def __init__(self, plan: Plan, indices: range, skipped: set[bytes]) -> None:
        context = multiprocessing.get_context("spawn")
        self.indices = indices
        self.current = context.RawArray(ctypes.c_char, _MAX_INPUT_BYTES)
        self.pipe, theirs = context.Pipe(duplex=False)
        arguments = msgspec.json.encode(plan), indices, skipped, self.current, theirs
        self.process = context.Process(target=atheris_child.main, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(2)
        self.process.kill()


def run_atheris(plan: Plan, stop: Event, part: Part) -> Iterator[Tally]:
    corpus = plan.engine_cache / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    part.corpus_loaded = len(list(corpus.iterdir()))
    indices = range(plan.shard - 1, sys.maxsize if plan.cases is None else plan.cases, plan.shards)
    skipped: set[bytes] = set()
    children = [_Child(plan, indices[job :: plan.jobs], skipped) for job in range(plan.jobs)]
    failed_starts = 0
    part.ended = "time" if plan.cases is None else "cases"
    try:
        while children and not stop.is_set():
            ready = wait([child.pipe for child in children], timeout=0.2)
            yield Tally()
            for child in [child for child in children if child.pipe in ready]:
                try:
                    tally = child.pipe.recv()
                except (EOFError, OSError):
                    children.remove(child)
                    child.stop()
                    if stop.is_set():
                        break
                    part.incidents = [*part.incidents[:99], f"a libFuzzer process ended with {child.process.exitcode}"]
                    if (data := child.current.value) and child.indices:
                        skipped.add(data)
                        yield _retried(plan, data, child.indices.start)
                        child.indices = child.indices[1:]
                    elif (failed_starts := failed_starts + 1) >= _FAILED_STARTS:
                        part.ended = "workers-lost"
                        return
                    if time.time() < plan.deadline:
                        children.append(_Child(plan, child.indices, skipped))
                else:
                    if tally is None:
                        children.remove(child)
                    else:
                        child.indices = child.indices[tally.cases :]
                        yield tally
        if stop.is_set():
            part.ended = "interrupted"
    finally:
        for child in children:
            child.stop()
        part.corpus_saved = len(list(corpus.iterdir()))


def _retried(plan: Plan, data: bytes, index: int) -> Tally:
    """The case again, with the subject in a process of its own, where dying or hanging is just a finding."""
    with Runner(plan.timeout) as runner:
        examiner = Examiner(plan, runner)
        examiner.examine(parse_case(data.decode(), "corpus").program, index, zlib.crc32(data))
        return examiner.take()
