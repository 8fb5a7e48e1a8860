"""Finding dumps: by name or content, in archives, and under compression. Nothing is unpacked ahead of the reader."""

import bz2
import gzip
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any, Final, Self, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from msgspec import Struct

from oracles.errors import InputError

MAGIC: Final = b"BIGV"
_IGV_OPENING: Final = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<graphDocument\b")
_NO_DUMP: Final = "it holds no BGV dump, and no XML of the Ideal Graph Visualizer"
#: What reading raises where packed data is cut off or corrupt.
UNPACKING_ERRORS: Final = (EOFError, OSError, zlib.error, lzma.LZMAError, BadZipFile, tarfile.TarError)
_DECOMPRESSORS: Final[dict[bytes, Callable[[BufferedReader], Any]]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_DUMP_NAME: Final = re.compile(r"\.bgv(\.(gz|bz2|xz))*$", re.IGNORECASE)
_XML_NAME: Final = re.compile(r"\.xml(\.(gz|bz2|xz))*$", re.IGNORECASE)
_ZIP_NAME: Final = re.compile(r"\.zip$", re.IGNORECASE)
_TAR_NAME: Final = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|tbz2|txz)$", re.IGNORECASE)
_UNREAD_NAME: Final = re.compile(r"\.(zstd?|lz4?|lzma|br|7z|rar)$", re.IGNORECASE)
_SUSPECT_NAME: Final = re.compile(r"\.bgv|\.(xml|gz|bz2|xz)$", re.IGNORECASE)
# macOS saves the attributes of `x.bgv` as `._x.bgv`, in archives and on foreign disks.
_APPLE_DOUBLE: Final = b"\x00\x05\x16\x07"
# The tar module holds a header in memory whole. Real ones are a path and a few attributes.
_MAX_TAR_HEADER_BYTES: Final = 2**20


class Dump(Struct, frozen=True):
    #: The path, and for a member of an archive its name there.
    source: str
    size: int
    #: Open until the next dump is asked for.
    file: BufferedReader
    #: Whether it is C2's, and not Graal's.
    is_igv: bool = False


class NoDump(InputError):
    """A file that might have been a dump, or held one, and does not."""


def unpacked(file: BufferedReader) -> BufferedReader:
    head = file.peek(8)
    for magic, decompressor in _DECOMPRESSORS.items():
        if head.startswith(magic):
            return cast(BufferedReader, decompressor(file))
    return file


def is_igv(plain: BufferedReader) -> bool:
    return _IGV_OPENING.match(plain.peek(256)) is not None


def _starts_as_dump(plain: BufferedReader) -> bool:
    return plain.peek(4).startswith(MAGIC) or is_igv(plain)


def is_dump(path: Path) -> bool:
    """Whether the file is named as a dump or an archive, or starts as a dump does."""
    if any(name.search(path.name) for name in (_DUMP_NAME, _XML_NAME, _ZIP_NAME, _TAR_NAME, _UNREAD_NAME)):
        return True
    try:
        if not path.is_file():  # Looking into a pipe would use it up.
            return False
        with path.open("rb") as file:
            return _starts_as_dump(unpacked(file))
    except UNPACKING_ERRORS:
        return False


def may_be_dump(path: Path) -> bool:
    """Whether a user could take the file for one that `check` reads, so that passing it over must be said."""
    return bool(_SUSPECT_NAME.search(path.name)) or is_dump(path)


def dumps_in(path: Path) -> Iterator[Dump | InputError]:
    """The file itself, or the dumps in an archive. An error takes the place of what it concerns."""
    found = False
    try:
        with path.open("rb") as file:
            if _ZIP_NAME.search(path.name):
                dumps = _zipped(path, file)
            elif _TAR_NAME.search(path.name):
                dumps = _tarred(path, file)
            else:
                dumps = _dump(str(path), path.stat().st_size, file)
            for dump in dumps:
                found = True
                yield dump
    except (*UNPACKING_ERRORS, NotImplementedError, UnicodeDecodeError) as error:
        yield InputError(f"{path}: {getattr(error, 'strerror', None) or f'the archive is damaged ({error})'}")
        return
    if not found:
        # An archive that is named for a dump and has none is not some unrelated file.
        yield (InputError if ".bgv" in path.name.lower() else NoDump)(f"{path}: {_NO_DUMP}")


def _dump(source: str, size: int, file: BufferedReader) -> Iterator[Dump | InputError]:
    """Nothing, for a file that has neither the name of a dump nor its first bytes."""
    try:
        head = file.peek(4)
        if head.startswith(_APPLE_DOUBLE):
            yield NoDump(f"{source}: it holds only the file attributes of macOS")
        elif _ZIP_NAME.search(source) or _TAR_NAME.search(source):
            yield InputError(f"{source}: an archive inside an archive is not read; unpack the outer one")
        elif (packing := _UNREAD_NAME.search(source)) and not head.startswith(MAGIC):
            kind = InputError if ".bgv" in Path(source).name.lower() else NoDump
            yield kind(f"{source}: {packing[0]} is not read, only .gz, .bz2, .xz, .zip and .tar; unpack it")
        elif _DUMP_NAME.search(source):
            yield Dump(source, size, file)
        elif _starts_as_dump(plain := unpacked(file)):
            yield Dump(source, size, plain, is_igv(plain))
        elif _SUSPECT_NAME.search(Path(source).name):
            yield NoDump(f"{source}: {_NO_DUMP}")
    except UNPACKING_ERRORS as error:
        yield InputError(f"{source}: it is cut off or corrupt ({error})")


def _zipped(path: Path, file: BufferedReader) -> Iterator[Dump | InputError]:
    with ZipFile(file) as archive:
        for member in archive.infolist():
            source = f"{path}/{member.filename}"
            if member.is_dir():
                continue
            if why := _why_unreadable(member):
                yield InputError(f"{source}: {why}; unpack the archive")
                continue
            try:
                with archive.open(member) as opened:
                    yield from _dump(source, member.compress_size, cast(BufferedReader, opened))
            except BadZipFile as error:
                yield InputError(f"{source}: it is cut off or corrupt ({error})")


def _why_unreadable(member: ZipInfo) -> str | None:
    if member.flag_bits & 1:
        return "it is encrypted"
    # The zip module unpacks the other methods with no bound on memory.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        return "of zip's methods only deflate is read"
    return None


class _StrictHeader(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        try:
            header = super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if buf == bytes(tarfile.BLOCKSIZE):
                raise
            # The tar module would take this for the end of the archive.
            raise tarfile.ReadError(error) from None
        if not header.isreg() and header.size > _MAX_TAR_HEADER_BYTES:
            raise tarfile.ReadError(f"a header exceeds the limit of {_MAX_TAR_HEADER_BYTES:,} bytes")
        return header


def _tarred(path: Path, file: BufferedReader) -> Iterator[Dump | InputError]:
    with tarfile.open(fileobj=unpacked(file), mode="r:", tarinfo=_StrictHeader) as archive:
        for member in archive:
            source = f"{path}/{member.name}"
            if member.isreg():
                yield from _dump(source, member.size, cast(BufferedReader, archive.extractfile(member)))
            elif not member.isdir() and _DUMP_NAME.search(source):
                yield InputError(f"{source}: a link inside an archive is not followed; unpack the archive")
