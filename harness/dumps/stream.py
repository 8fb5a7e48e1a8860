"""The bytes of a dump, compressed or not, read forwards through a small window."""

import struct
from io import BufferedReader
from typing import Any, Final

from harness.dumps.packing import UNPACKING_ERRORS, unpacked
from oracles.errors import InputError

# Bounds the memory and time that one graph takes. A graph of 100,000 nodes is about 20 MiB.
MAX_RECORD_BYTES: Final = 128 * 2**20
_CHUNK: Final = 2**18
_U16: Final = struct.Struct(">H")
I32: Final = struct.Struct(">i")


class DamagedDump(InputError):
    """The rest of a dump cannot be read. The offset counts uncompressed bytes."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(f"offset {offset}: {cause}")


class Stream:
    """`data[position:]` is what has been fetched and not yet used. Hot loops may use it directly."""

    def __init__(self, file: BufferedReader) -> None:
        self._file = unpacked(file)
        self._dropped = 0
        self._record_start = 0
        self.data = b""
        self.position = 0

    @property
    def offset(self) -> int:
        return self._dropped + self.position

    def damage(self, cause: str, back: int = 0) -> DamagedDump:
        """An error about the field that began `back` bytes ago."""
        return DamagedDump(self.offset - back, cause)

    def next_record(self) -> bool:
        """Starts the count towards `MAX_RECORD_BYTES` again. False at the end of the file."""
        self._record_start = self.offset
        return self.position < len(self.data) or self._fetch(1)

    def take(self, count: int) -> bytes:
        if self.position + count > len(self.data):
            self._need(count)
        self.position += count
        return self.data[self.position - count : self.position]

    def through(self, marker: bytes) -> bytes | None:
        """All up to the end of the next marker. None if the file ends first."""
        parts = []
        while (found := self.data.find(marker, self.position)) < 0:
            # The marker may have begun in the last few bytes.
            parts.append(self.take(max(0, len(self.data) - self.position - len(marker))))
            if not self._fetch(len(self.data) - self.position + 1):
                self.position = len(self.data)
                return None
        return b"".join([*parts, self.take(found + len(marker) - self.position)])

    def unpack(self, layout: struct.Struct) -> tuple[Any, ...]:
        try:
            values = layout.unpack_from(self.data, self.position)
        except struct.error:
            self._need(layout.size)
            values = layout.unpack_from(self.data)
        self.position += layout.size
        return values

    def byte(self) -> int:
        if self.position == len(self.data):
            self._need(1)
        self.position += 1
        return self.data[self.position - 1]

    def u16(self) -> int:
        value: int = self.unpack(_U16)[0]
        return value

    def i32(self) -> int:
        value: int = self.unpack(I32)[0]
        return value

    def count(self, what: str, limit: int, least: int = 0) -> int:
        count = self.i32()
        if not least <= count <= limit:
            raise self.damage(f"a count of {count:,} {what} is outside the limits of 0 to {limit:,}", back=4)
        return count

    def _need(self, count: int) -> None:
        if not self._fetch(count):
            raise DamagedDump(self._dropped + len(self.data), "the dump is cut off inside a record")

    def _fetch(self, count: int) -> bool:
        self._dropped += self.position
        parts = [self.data[self.position :]]
        have, self.position = len(parts[0]), 0
        if self._dropped + count - self._record_start > MAX_RECORD_BYTES:
            raise DamagedDump(self._record_start, f"a record exceeds the limit of {MAX_RECORD_BYTES:,} bytes")
        try:
            # Unlike `read`, `read1` hands over all that precedes a break in the compressed data.
            while have < count and (part := self._file.read1(_CHUNK)):
                parts.append(part)
                have += len(part)
        except UNPACKING_ERRORS as error:
            raise DamagedDump(self._dropped + have, f"the dump is cut off or corrupt ({error})") from None
        self.data = b"".join(parts)
        return have >= count
