"""A JVM that runs `java/Driver.java`. It stays up between requests, since Graal takes seconds to warm up."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from harness.targets.graal.dumps.check import DUMP_FILTER
from harness.targets.graal.jdk import java_environment
from harness.targets.process import Child, NoAnswer
from oracles.errors import InputError

# One answer, on a busy machine. Compiling a program takes a hundredth of this, and running it far less.
PATIENCE_SECONDS: Final = 60.0
_START_SECONDS: Final = 180.0
_MARK: Final = b"@schedfuzz\t"
_DRIVER: Final = Path(__file__).parent / "java" / "Driver.java"
_EXPORTS: Final = (
    *(f"jdk.internal.vm.ci/jdk.vm.ci.{name}" for name in ("code", "hotspot", "meta", "runtime")),
    *(
        f"jdk.internal.vm.compiler/org.graalvm.compiler.{name}"
        for name in ("bytecode", "core", "debug", "hotspot", "options")
    ),
    "jdk.internal.vm.compiler/jdk.internal.vm.compiler.collections",
)


class NotCompiled(Exception):
    """Graal or javac gave up, with this message. The JVM is still there."""


class Jvm:
    """Raises `InputError` if the JVM does not start. After any later death or hang it is of no more use."""

    def __init__(self, java: Path, options: Sequence[str], work: Path) -> None:
        command = [
            str(java),
            *("-XX:+UnlockExperimentalVMOptions", "-XX:+EnableJVMCI", "-Djvmci.Compiler=graal"),
            # The JVM's own JIT only runs Graal and javac. Its top tier would cost more time than it saves.
            "-XX:TieredStopAtLevel=1",
            *(f"-XX:ErrorFile={work / 'crash.log'}", "-XX:-CreateCoredumpOnCrash"),
            *options,
            "--add-modules=jdk.internal.vm.ci,jdk.internal.vm.compiler",
            *(f"--add-exports={package}=ALL-UNNAMED" for package in _EXPORTS),
            # The last setting wins, so no option of the user's can send a dump to the viewer's TCP port.
            "-Dgraal.PrintGraphFile=true",
            *(str(_DRIVER), str(work), DUMP_FILTER),
        ]
        self._child = Child(command, mark=_MARK, environment=java_environment())
        try:
            self._child.start()
            self._child.receive(_START_SECONDS)
        except NoAnswer as error:
            raise InputError(
                f"{java} did not start Graal. It must be OpenJDK 11 and accept every JVM option.\n{error.output}"
            ) from None

    def ask(self, *request: str, seconds: float = PATIENCE_SECONDS) -> list[str]:
        """The fields of the answer. Raises `NotCompiled` or `NoAnswer`."""
        self._child.take_output()
        status, *fields = self._child.ask("\t".join(request).encode(), seconds).decode(errors="replace").split("\t")
        if status != "ok":
            raise NotCompiled(*fields)
        return fields

    def close(self) -> None:
        self._child.stop()
