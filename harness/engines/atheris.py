"""The `atheris` engine. Each worker keeps a libFuzzer process, and all of them share a corpus."""

import pickle
import sys
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Final

from harness.engines.engine import BATCH_SECONDS, Engine, Search, Tried
from harness.replay.case import parse_case
from harness.targets.process import Child, Hung, NoAnswer, describe
from harness.targets.sessions import Sessions, lost
from harness.targets.target import HARNESS, Failure, Job, Result

MARK: Final = b"@schedfuzz "
# Instrumenting a large subject takes this long.
_START_SECONDS: Final = 60.0


def encode(message: object) -> bytes:
    return b64encode(pickle.dumps(message))


def decode(line: bytes) -> Any:
    return pickle.loads(b64decode(line))


class Atheris(Engine):
    is_guided = True
    runs_on_clusters = False

    def __init__(self, search: Search, sessions: Sessions) -> None:
        super().__init__(search, sessions)
        self._targets = list(sessions.targets.values())
        modules = [module for target in self._targets for module in target.modules]
        self._child = Child([sys.executable, "-P", "-m", f"{__package__}.atheris_child", *modules], mark=MARK)
        #: The inputs that have taken a process down.
        self._fatal: set[bytes] = set()

    @classmethod
    def obstacle(cls) -> str | None:
        return (
            None if find_spec("atheris") else "the atheris package is not installed; it has wheels for Linux on x86-64"
        )

    @classmethod
    def corpus_size(cls, search: Search) -> int:
        (search.engine_cache / "corpus").mkdir(parents=True, exist_ok=True)
        return len(list((search.engine_cache / "corpus").iterdir()))

    def explore(self, indices: range) -> Iterator[Tried]:
        """The process sends each input before it runs it, then its `Tried`, and at the end None."""
        timeout = BATCH_SECONDS + sum(target.hang_seconds for target in self._targets)
        if not self._child.is_running:
            self._child.ask(encode((self.search, self._targets, self._fatal, indices.start)), _START_SECONDS)
        self._child.send(encode(indices))
        for index in [*indices, -1]:
            if (data := decode(self._child.receive(timeout))) is None:
                return
            try:
                yield decode(self._child.receive(timeout))
            except NoAnswer as failure:
                self._fatal.add(data)
                yield self._retried(data, index, failure)
                return

    def _retried(self, data: bytes, index: int, death: NoAnswer) -> Tried:
        """The case again, with each subject in a process of its own. If it passes there, the death is the finding."""
        program = parse_case(data.decode(), "corpus").program
        (results,) = self.sessions.run([Job(program, None, zlib.crc32(data), self.search.series(index))])
        kind = "timeout" if isinstance(death, Hung) else "crash"
        if not any(
            isinstance(seen.what, Failure) and seen.what.kind == kind for r in results for seen in r.observations
        ):
            suspects = [subject for target in self._targets for subject in target.subjects if subject.outside]
            name = suspects[0].name if len(suspects) == 1 else HARNESS
            variant = (suspects or self._targets[0].subjects)[0].variant
            died = lost(Failure(name, kind), variant, f"under libFuzzer, {describe(death)}")
            results = (Result("failed", [*died.observations, *results[0].observations]), *results[1:])
        return Tried(index, program, results)

    def close(self) -> None:
        self._child.stop()
        super().close()
