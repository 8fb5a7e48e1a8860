"""The failures that Hypothesis keeps between runs, apart for each set of subjects."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from hypothesis.database import DirectoryBasedExampleDatabase, ExampleDatabase


class SavedFailures(ExampleDatabase):
    """Hypothesis's key is a digest of our test's source. It would not tell subjects apart, nor outlive an edit."""

    def __init__(self, cache: Path, subjects: Iterable[str]) -> None:
        super().__init__()
        self._own = DirectoryBasedExampleDatabase(cache / "failures")
        self._key = b"%08x" % zlib.crc32(repr(sorted(subjects)).encode())
        # Release 1.0.0 kept those of all subjects here. They are tried on each, and never dropped.
        self._shared = cache / "examples"
        #: Hypothesis saves the current example on any exception, and so on the one that ends a test in time.
        self.is_closed = False

    def fetch(self, key: bytes) -> Iterator[bytes]:
        yield from self._own.fetch(self._own_key(key))
        if self._own_key(key) == self._key:
            yield from (path.read_bytes() for path in sorted(self._shared.glob("[0-9a-f]*/*")))

    def save(self, key: bytes, value: bytes) -> None:
        if not self.is_closed:
            self._own.save(self._own_key(key), value)

    def delete(self, key: bytes, value: bytes) -> None:
        self._own.delete(self._own_key(key), value)

    def _own_key(self, key: bytes) -> bytes:
        return self._key + next((suffix for suffix in (b".secondary", b".pareto") if key.endswith(suffix)), b"")
