"""The part of a driver that is the same for every compiler in a JVM: a work folder, classes, and crash reports."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language.emit.java import java_class
from harness.language.emit.jtreg import JavaTest, Rounds
from harness.language.runs import NO_RUN_ENDS
from harness.language.tree import Program
from harness.targets.errors import describe_error
from harness.targets.jit.driver import AnySetup, Declined, Driver, Failed, Rejected, Reproducer, Unit
from harness.targets.jvm.crashes import read_crash
from harness.targets.jvm.javac import Javac
from harness.targets.jvm.jdk import Jdk
from harness.targets.jvm.regression import (
    CLASS,
    COMPILING,
    jtreg_source,
    options_of,
    trimmed,
    with_options,
    wrong_value,
)
from harness.targets.process import Died, Exit, WorkFolder
from oracles.errors import InputError

#: The classes of a search, as a pattern for `CompileCommand`, and the standalone class.
CASES: Final = "Case*"
STANDALONE: Final = CLASS
_REPORT: Final = "crash.log"
_REPLAY: Final = "replay.log"


class Bytecode(Struct, frozen=True):
    #: Directly inside the work folder.
    folder: Path
    name: str


class JvmDriver(Driver[Bytecode, AnySetup]):
    #: Whether the JVM starts quickly enough for the dozen runs that trim a test.
    trims_tests: ClassVar[bool] = True

    def __init__(self, jdk: Jdk, timeout: float) -> None:
        super().__init__(timeout)
        self._jdk = jdk
        #: Whose javac compiles the programs.
        self._javac_jdk = jdk
        self._closers: list[Callable[[], None]] = []

    @cached_property
    def work(self) -> Path:
        folder = WorkFolder(self.compiler.lower())
        self._closers.append(folder.close)
        return folder.path

    @cached_property
    def javac(self) -> Javac:
        javac = Javac(self._javac_jdk, self.work)
        self._closers.append(javac.close)
        return javac

    def close(self) -> None:
        while self._closers:
            self._closers.pop()()

    @contextmanager
    def prepare(self, programs: Sequence[Program]) -> Iterator[dict[Program, Bytecode | Rejected]]:
        """They share one run of javac, which costs little more for a hundred than for one."""
        prepared: dict[Program, Bytecode | Rejected] = {}
        names, sources = {program: f"Case{number}" for number, program in enumerate(programs)}, {}
        for program, name in names.items():
            try:
                sources[name] = java_class(program, name)
            except InputError:
                prepared[program] = Declined("it cannot be written as a Java method")
            except Exception as error:  # Raised from here, it would be blamed on the first program of the batch.
                prepared[program] = Failed("crash", describe_error(error), is_ours=True)
        with self.javac.batch(sources) as classes:
            for program, name in names.items():
                if "too large" in (complaint := classes.errors.get(name, "")):
                    prepared[program] = Declined("it cannot be written as a Java method")
                elif complaint:
                    prepared[program] = Failed("crash", f"javac rejects our Java: {complaint}", is_ours=True)
                elif name in sources:
                    prepared[program] = Bytecode(classes.folder, name)
            yield prepared

    def crashed(self, died: Died) -> Failed:
        report, replay = self._take_crash_files()
        if 'Exception in thread "main"' in died.output and not report:
            return Failed("crash", f"our driver failed: {died.output[-500:]}", is_ours=True)
        crash = read_crash(report.decode(errors="replace"), died)
        crash.files.update({".replay.log": replay} if replay else {})
        return crash

    def _take_crash_files(self) -> list[bytes]:
        """The JVM's report and its replay file, either of which may be empty."""
        files = [self.work / name for name in (_REPORT, _REPLAY)]
        contents = [file.read_bytes() if file.exists() else b"" for file in files]
        for file in files:
            file.unlink(missing_ok=True)
        return contents

    def _standalone(
        self,
        unit: Unit[Bytecode],
        options: Sequence[str],
        *,
        warm_up: int = 0,
        rounds: int,
        collections: int = 0,
        message: str | None = None,
        inspect: Callable[[Path], str] = lambda folder: "",
    ) -> Reproducer:
        """`inspect` gets the folder in which the class has run, and adds to its output."""
        warming, rows = (tuple([run.arguments for run in runs]) for runs in (unit.warm_up, unit.runs))
        loops = tuple([each for each in (Rounds(warm_up, warming), Rounds(rounds, rows, collections)) if each.rows])
        if not loops:
            raise InputError(NO_RUN_ENDS)

        def run(test: JavaTest, seconds: float) -> Exit:
            with self.javac.batch({STANDALONE: jtreg_source(test, [])}) as classes:
                ended = self._jdk.child(["-cp", ".", *options_of(test), STANDALONE], classes.folder).finish(seconds)
                return Exit(ended.code, ended.output + inspect(classes.folder))

        def reproducer(test: JavaTest) -> Reproducer:
            def trim(output: str, fails: Callable[[Reproducer], bool]) -> Reproducer:
                return reproducer(trimmed(test, output, lambda candidate: fails(reproducer(candidate))))

            once = tuple([replace(loop, count=1) for loop in test.loops])
            return Reproducer(
                suffix=".java",
                source=partial(jtreg_source, test),
                vm=self._jdk.build,
                commands=[COMPILING, shlex.join(["java", *options_of(test), STANDALONE])],
                unoptimized="-Xint",
                run=partial(run, test),
                interpret=partial(run, replace(test, loops=once, options=("-Xint",))),
                message=message,
                wrong_value=partial(wrong_value, test),
                trimmed=trim if self.trims_tests else None,
            )

        return reproducer(with_options(JavaTest(unit.program, loops), options))


def crash_options(work: Path) -> list[str]:
    """With these, a JVM leaves its reports where `crashed` looks. In their paths a percent sign is special."""
    folder = str(work).replace("%", "%%")
    return [f"-XX:ErrorFile={folder}/{_REPORT}", f"-XX:ReplayDataFile={folder}/{_REPLAY}"]
