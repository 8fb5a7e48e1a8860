"""A JVM that runs `java/Driver.java`. It stays up between requests, since Graal takes seconds to warm up.

    run        FOLDER  CLASS  INPUT ...    ok  DEOPTIMIZED  DIGEST ...
    interpret  FOLDER  CLASS  INPUT ...    ok  DIGEST ...
    library    CLASS  LIMIT                ok  METHOD ...

Fields are joined by tabs. If Graal makes no code, the answer is `failed` and its message.
"""

from pathlib import Path
from typing import Final

from harness.targets.graal.vm import OPENJDK_11, Optimizations, Vm
from harness.targets.jvm.javac import MARK, NO_PERF_DATA
from harness.targets.jvm.jdk import java_environment
from harness.targets.process import Child, NoAnswer
from oracles.errors import InputError

_START_SECONDS: Final = 180.0
_DRIVER: Final = Path(__file__).parent / "java" / "Driver.java"
# FloatingReadPhase, and the two schedules that last: those from which guards and reads are pinned.
_DUMP_FILTER: Final = "*GuardLoweringPhase.*SchedulePhase:3,*FixReadsPhase.*SchedulePhase:3,FloatingReadPhase:4"
_JVMCI: Final = "jdk.internal.vm.ci"


class NotCompiled(Exception):
    """Graal gave up, with this message. The JVM is still there."""


class Jvm:
    """Started on demand, and again after a death or a hang. `work` is a folder of the caller's."""

    def __init__(self, vm: Vm, optimizations: Optimizations, work: Path) -> None:
        self._java, dialect = vm.jdk.java, vm.dialect
        self.dumps, self._crash_report = work / "dumps", work / f"{optimizations}.crash"
        driver = work / _DRIVER.name
        driver.write_text(_DRIVER.read_text().replace(OPENJDK_11.package, dialect.package))
        exported = [f"{_JVMCI}/jdk.vm.ci.{name}" for name in ("code", "hotspot", "meta", "runtime")]
        exported += [
            f"{dialect.module}/{dialect.package}.{name}" for name in ("bytecode", "debug", "hotspot", "options")
        ]
        if dialect == OPENJDK_11:
            exported.append(f"{dialect.module}/{dialect.module}.collections")
        command = [
            vm.jdk.java,
            # The JVM's own JIT only runs Graal. Its top tier would cost more time than it saves.
            *("-XX:TieredStopAtLevel=1", "-Djvmci.Compiler=graal", NO_PERF_DATA),
            *(f"-XX:ErrorFile={self._crash_report}", "-XX:-CreateCoredumpOnCrash"),
            *dialect.spelt("ShowDumpFiles=false", "CompilationFailureAction=Silent"),
            *vm.options_for(optimizations, "Case*"),
            # Or else the JVM's own JIT would put its code of `run` into `digest`.
            "-XX:CompileCommand=dontinline,Case*::run",
            f"--add-modules={_JVMCI},{dialect.module}",
            *(f"--add-exports={package}=ALL-UNNAMED" for package in exported),
            *(str(driver), _DUMP_FILTER, str(self.dumps)),
        ]
        self._child = Child(command, mark=MARK, environment=java_environment())

    def start(self) -> None:
        """Raises `InputError`."""
        if self._child.is_running:
            return
        self._crash_report.unlink(missing_ok=True)
        try:
            self._child.start()
            self._child.receive(_START_SECONDS)
        except NoAnswer as error:
            raise InputError(f"{self._java} did not start Graal: {error}.\n{error.output.strip()}") from None

    def ask(self, *request: str, seconds: float) -> list[str]:
        """The fields of the answer. Raises `NotCompiled` or `NoAnswer`."""
        self.start()
        self._child.take_output()
        status, *fields = self._child.ask("\t".join(request).encode(), seconds).decode(errors="replace").split("\t")
        if status != "ok":
            raise NotCompiled(*fields)
        return fields

    def crash_report(self) -> str:
        """What the JVM wrote as it died, if anything."""
        return self._crash_report.read_text(encoding="utf-8", errors="replace") if self._crash_report.exists() else ""

    def close(self) -> None:
        self._child.stop()
