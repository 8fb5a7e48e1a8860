"""The failures that Hypothesis keeps between runs, apart for each set of subjects."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from hypothesis.database import DirectoryBasedExampleDatabase, ExampleDatabase

# Under this key, a database in a folder lists its other keys.
_LIST_OF_KEYS: Final = b".hypothesis-keys"


class SavedFailures(ExampleDatabase):
    """Hypothesis's key is a digest of our test's source. It would not tell subjects apart, nor outlive an edit."""

    def __init__(self, cache: Path, subjects: Iterable[str]) -> None:
        super().__init__()
        self._own = DirectoryBasedExampleDatabase(cache / "failures")
        self._key = b"%08x" % zlib.crc32(repr(sorted(subjects)).encode())
        # Release 1.0.0 kept those of all subjects here. They are tried on each, and never dropped.
        self._shared = DirectoryBasedExampleDatabase(cache / "examples")
        #: Hypothesis saves the current example on any exception, and so on the one that ends a test in time.
        self.is_closed = False

    def fetch(self, key: bytes) -> Iterator[bytes]:
        yield from self._own.fetch(self._own_key(key))
        for other in sorted(self._shared.fetch(_LIST_OF_KEYS)):
            if self._own_key(other) == self._own_key(key) == self._key and other != _LIST_OF_KEYS:
                yield from self._shared.fetch(other)

    def save(self, key: bytes, value: bytes) -> None:
        if not self.is_closed:
            self._own.save(self._own_key(key), value)

    def delete(self, key: bytes, value: bytes) -> None:
        self._own.delete(self._own_key(key), value)

    def _own_key(self, key: bytes) -> bytes:
        return self._key + next((suffix for suffix in (b".secondary", b".pareto") if key.endswith(suffix)), b"")
