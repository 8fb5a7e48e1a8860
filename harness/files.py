"""Reading users' files, and writing ours so that a reader never sees half of one."""

import os
import re
import shutil
from collections.abc import Iterable
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Final

from oracles.errors import InputError

_OPENING_BYTES: Final = 2**14


def read_text(path: Path, limit: int) -> str:
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path}: the file is longer than the limit of {limit:,} bytes")
    try:
        return as_text(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def as_text(data: bytes) -> str:
    try:
        return TextIOWrapper(BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8 text ({error.reason}); save it as UTF-8") from None


def check_output(path: Path | None, opening: bytes) -> None:
    """Refuses to overwrite a file unless its beginning matches `opening`, the pattern of the command's own output."""
    if path and path.is_file():
        with path.open("rb") as file:
            start = file.read(_OPENING_BYTES)
        if start and not re.match(opening, start, re.DOTALL):
            raise not_ours(path)


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} holds something that this command did not write; name another file, or delete it")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Keeps the mode, and writes through a link. A pipe or a device cannot be replaced, and is simply written to."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(data)
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        scratch.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def files_under(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """The given files, and those in the given folders whose names end in one of `suffixes`, sorted, each once."""
    found = []
    for path in paths:
        if path.is_dir():
            found += sorted(file for file in path.rglob("*") if file.name.lower().endswith(suffixes) and file.is_file())
        elif path.exists():
            found.append(path)
        else:
            raise InputError(f"{path}: no such file or folder")
    return list({file.resolve(): file for file in found}.values())
