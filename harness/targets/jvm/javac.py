"""javac in a JVM of its own, which stays warm. In a JVM under test it would be interpreted, and ten times as slow."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Final

from msgspec import Struct

from harness.targets.jvm.jdk import Jdk, java_environment
from harness.targets.process import Child, NoAnswer, describe
from oracles.errors import InputError

#: What our Java programs put before an answer, since a JVM writes to the same stream.
MARK: Final = b"@schedfuzz\t"
#: Without it, a JVM that is killed leaves a file in the system's temporary folder.
NO_PERF_DATA: Final = "-XX:-UsePerfData"

_PROGRAM: Final = Path(__file__).parent / "java" / "Javac.java"
# The top tier would cost more time than it saves.
_OPTIONS: Final = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmn192m", "-Xss16m", NO_PERF_DATA)
_PATIENCE_SECONDS: Final = 180


class Classes(Struct, frozen=True):
    #: Directly inside the work folder.
    folder: Path
    #: javac's first error in each source that it rejected, by name. All the others are compiled.
    errors: dict[str, str]


class Javac:
    """Started on demand. `work` is a folder of the caller's."""

    def __init__(self, jdk: Jdk, work: Path) -> None:
        self._jdk, self._work = jdk, work
        command = [jdk.java, *_OPTIONS, str(_PROGRAM), "."]
        self._child = Child(command, mark=MARK, environment=java_environment(), folder=work)

    def compile(self, sources: Mapping[str, str]) -> Classes:
        """`sources` maps the name of a class to its source. Raises `InputError` if javac itself breaks down."""
        folder = Path(mkdtemp(prefix="classes", dir=self._work))
        for name, source in sources.items():
            (folder / f"{name}.java").write_text(source, encoding="utf-8")
        try:
            answer = self._child.ask(folder.name.encode(), _PATIENCE_SECONDS)
        except NoAnswer as failure:
            raise InputError(f"the javac of {self._jdk.java} broke down: {describe(failure)}") from None
        _, *fields = answer.decode(errors="replace").split("\t")
        return Classes(folder, {Path(file).stem: error for file, error in zip(fields[::2], fields[1::2], strict=True)})

    @contextmanager
    def batch(self, sources: Mapping[str, str]) -> Iterator[Classes]:
        """`compile`, with the classes removed afterwards."""
        classes = self.compile(sources)
        try:
            yield classes
        finally:
            shutil.rmtree(classes.folder, ignore_errors=True)

    def close(self) -> None:
        self._child.stop()
