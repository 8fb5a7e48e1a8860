"""A JVM that runs `java/Driver.java`. It stays up between requests, since Graal takes seconds to warm up."""

import subprocess
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Final

from harness.targets.graal.dumps.check import DUMP_FILTER
from harness.targets.graal.jdk import java_environment
from oracles.errors import InputError

# One answer, on a busy machine. Compiling a program takes a hundredth of this, and running it far less.
PATIENCE_SECONDS: Final = 60.0
_START_SECONDS: Final = 180.0
_MARK: Final = "@schedfuzz\t"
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


class JvmDied(Exception):
    """With the last that it printed."""


class JvmHung(Exception):
    pass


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
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=java_environment(),
        )
        self._answers: SimpleQueue[str | None] = SimpleQueue()
        self._printed: deque[str] = deque(maxlen=30)
        self._listener = Thread(target=self._listen, args=(self._process.stdout,), daemon=True)
        self._listener.start()
        try:
            (self.version,) = self._answer(_START_SECONDS)
        except BaseException as error:
            self.close()
            if isinstance(error, (JvmDied, JvmHung)):
                raise InputError(
                    f"{java} did not start Graal. It must be OpenJDK 11 and accept every JVM option.\n{error}"
                ) from None
            raise

    def ask(self, *request: str, seconds: float = PATIENCE_SECONDS) -> list[str]:
        """The fields of the answer. Raises `NotCompiled`, `JvmDied` or `JvmHung`."""
        assert self._process.stdin is not None
        self._printed.clear()
        with suppress(BrokenPipeError):  # The listener reports the death.
            print(*request, sep="\t", file=self._process.stdin, flush=True)
        return self._answer(seconds)

    def close(self) -> None:
        assert self._process.stdin is not None
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def _answer(self, seconds: float) -> list[str]:
        try:
            answer = self._answers.get(timeout=seconds)
        except Empty:
            raise JvmHung(f"no answer within {seconds:g} s") from None
        if answer is None:
            raise JvmDied("\n".join(self._printed))
        status, *fields = answer.split("\t")
        if status != "ok":
            raise NotCompiled(*fields)
        return fields

    def _listen(self, output: IO[str]) -> None:
        with output:
            for line in output:
                if line.startswith(_MARK):
                    self._answers.put(line.removeprefix(_MARK).rstrip("\n"))
                elif line.strip("# \n"):
                    self._printed.append(line.rstrip()[:300])
        self._answers.put(None)
