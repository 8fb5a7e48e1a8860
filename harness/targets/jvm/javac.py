"""javac in a JVM of its own, which stays warm. In a JVM under test it would be interpreted, and ten times as slow."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Final

from msgspec import Struct

from harness.targets.jvm.jdk import Jdk
from harness.targets.process import Killed, MachineFault, NoAnswer, describe
from oracles.errors import InputError

_PROGRAM: Final = Path(__file__).parent / "java" / "Javac.java"
# The top tier would cost more time than it saves.
_OPTIONS: Final = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmn192m", "-Xss16m")
_TIMEOUT: Final = 180


class Classes(Struct, frozen=True):
    #: Directly inside the work folder.
    folder: Path
    #: javac's first error in each source that it rejected, by name. All the others are compiled.
    errors: dict[str, str]


class Javac:
    """Started on demand. `work` is a folder of the caller's."""

    def __init__(self, jdk: Jdk, work: Path) -> None:
        self._jdk, self._work = jdk, work
        self._server = jdk.server([*_OPTIONS, str(_PROGRAM)], work)

    def compile(self, sources: Mapping[str, str], folder: Path) -> Classes:
        """`sources` maps the name of a class to its source. Raises `InputError` if javac itself breaks down."""
        for name, source in sources.items():
            (folder / f"{name}.java").write_text(source, encoding="utf-8")
        try:
            answer = self._server.ask(folder.name.encode(), _TIMEOUT)
        except Killed as killed:
            raise MachineFault(f"javac was killed: {killed}") from None
        except NoAnswer as failure:
            raise InputError(f"the javac of {self._jdk.java} broke down: {describe(failure)}") from None
        status, *fields = answer.decode(errors="replace").split("\t")
        if status != "ok":
            raise MachineFault("javac cannot write its classes")
        return Classes(folder, {Path(file).stem: error for file, error in zip(fields[::2], fields[1::2], strict=True)})

    @contextmanager
    def batch(self, sources: Mapping[str, str]) -> Iterator[Classes]:
        """`compile`, in a folder that is removed afterwards."""
        folder = Path(mkdtemp(prefix="classes", dir=self._work))
        try:
            yield self.compile(sources, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._server.stop()
