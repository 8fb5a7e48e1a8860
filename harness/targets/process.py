"""An outside subject as one long-lived process that answers a line with a line."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from oracles.errors import MAX_JSON_BYTES
from oracles.violations import Crash, Timeout, Violation

# A JVM or a large import is no hang, so a new process first gets a trivial request, and this much longer for it.
STARTUP_SECONDS: Final = 5.0
_CHUNK: Final = 1 << 16


class SubjectFailed(Exception):
    def __init__(self, violation: Violation) -> None:
        super().__init__(violation.message)
        self.violation = violation


class LineProcess:
    """Started on demand, and again after it has died or been stopped."""

    def __init__(self, command: Sequence[str], timeout: float, greeting: bytes) -> None:
        self._command = command
        self._greeting = greeting
        self._timeout = timeout
        self._startup = STARTUP_SECONDS
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr_tail = b""

    def ask(self, line: bytes) -> bytes:
        """Raises `SubjectFailed` if no single line comes back in time."""
        try:
            if self._process is None:
                self._process = self._start()
                # A subject that never answers is given the allowance only once.
                allowance, self._startup = self._startup, 0
                self._exchange(self._process, self._greeting, self._timeout + allowance)
                self._startup = STARTUP_SECONDS
            return self._exchange(self._process, line, self._timeout)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            # The whole group, in case the command is a script that started the real subject.
            with suppress(ProcessLookupError, PermissionError), process:
                os.killpg(process.pid, signal.SIGKILL)

    def _start(self) -> "subprocess.Popen[bytes]":
        pipe, self._stderr_tail = subprocess.PIPE, b""
        try:
            return subprocess.Popen(self._command, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except OSError as error:
            raise SubjectFailed(Crash(None, f"it cannot be started: {error}")) from None

    def _exchange(self, process: "subprocess.Popen[bytes]", line: bytes, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        assert process.stdin and process.stdout and process.stderr  # noqa: PT018
        os.set_blocking(process.stdin.fileno(), False)
        unsent, answer = memoryview(line + b"\n"), bytearray()
        with selectors.PollSelector() as selector:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stderr, selectors.EVENT_READ)
            selector.register(process.stdout, selectors.EVENT_READ)
            while (remaining := deadline - time.monotonic()) > 0:
                for key, _ in selector.select(remaining):
                    if key.fileobj is process.stdin:
                        try:
                            unsent = unsent[os.write(key.fd, unsent[:_CHUNK]) :]
                        except BrokenPipeError:
                            unsent = unsent[:0]
                        if not unsent:
                            selector.unregister(key.fileobj)
                    elif key.fileobj is process.stderr:
                        chunk = os.read(key.fd, _CHUNK)
                        self._stderr_tail = (self._stderr_tail + chunk)[-2000:]
                        if not chunk:
                            selector.unregister(key.fileobj)
                    else:
                        chunk = os.read(key.fd, _CHUNK)
                        answer += chunk
                        if not chunk:
                            raise self._death(process)
                        if len(answer) > MAX_JSON_BYTES:
                            raise SubjectFailed(Crash(None, f"its answer is over {MAX_JSON_BYTES:,} bytes long"))
                        if b"\n" in chunk:
                            return bytes(answer)
        raise SubjectFailed(Timeout(None, self._timeout))

    def _death(self, process: "subprocess.Popen[bytes]") -> SubjectFailed:
        try:
            code = process.wait(timeout=0.5)
            how = f"died of signal {-code}" if code < 0 else f"exited with code {code}"
        except subprocess.TimeoutExpired:
            how = "closed its output"
        last_words = self._stderr_tail.decode(errors="replace").strip().splitlines()[-1:]
        return SubjectFailed(Crash(None, ": ".join([f"it {how} without answering", *last_words])))
