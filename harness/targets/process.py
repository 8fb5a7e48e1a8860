"""The one driver of child processes: start, time limit, captured output, and death with the parent."""

import os
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from oracles.errors import MAX_JSON_BYTES

_CHUNK: Final = 1 << 16
_KEPT_OUTPUT: Final = 16_000
# A helper of the child's may hold its pipes open after it has gone, so silence is broken this often for a look.
_LOOK_SECONDS: Final = 0.25
# It leads the child's process group, and kills the group once its input closes. That is when we end, however we do.
_WATCHDOG: Final = ("/bin/sh", "-c", "read line; kill -s KILL 0")


class NoAnswer(Exception):
    """The child is gone by now. `output` is the last that it printed."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class Died(NoAnswer):
    pass


class Hung(NoAnswer):
    pass


class Child:
    """A process that answers in lines. `send` starts it, and starts it again after it has been stopped.

    With a `mark`, only the lines that begin with it are answers, and the rest is output, like standard error.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        mark: bytes = b"",
        environment: Mapping[str, str] | None = None,
        folder: Path | None = None,
    ) -> None:
        self._command, self._mark, self._environment, self._folder = command, mark, environment, folder
        self._process: subprocess.Popen[bytes] | None = None
        self._answers: deque[bytes] = deque()
        self._unsent, self._partial, self._output = bytearray(), bytearray(), bytearray()

    @property
    def is_running(self) -> bool:
        return self._process is not None

    @property
    def has_answer(self) -> bool:
        """Whether a line has arrived that nobody has received."""
        return bool(self._answers)

    def take_output(self) -> str:
        """What it has printed since the last call, or the end of that."""
        output, self._output = self._output, bytearray()
        return output.decode(errors="replace")

    def ask(self, line: bytes, seconds: float) -> bytes:
        self.send(line)
        return self.receive(seconds)

    def send(self, line: bytes) -> None:
        """Never blocks: the line goes out while `receive` waits."""
        self.start()
        self._unsent += line + b"\n"

    def receive(self, seconds: float) -> bytes:
        """The next answer, without mark or line end. Raises `Died` or `Hung`, and after any exception it is stopped."""
        deadline = time.monotonic() + seconds
        try:
            while not self._answers:
                if not self._exchange(deadline - time.monotonic()):
                    raise Died(f"it {self._ending()} without answering", self.take_output())
                if len(self._partial) > MAX_JSON_BYTES:
                    raise Died(f"its answer is over {MAX_JSON_BYTES:,} bytes long", self.take_output())
                if time.monotonic() > deadline and not self._answers:
                    raise Hung(f"no answer within {seconds:g} s", self.take_output())
        except BaseException:
            self.stop()
            raise
        return self._answers.popleft()

    def start(self) -> None:
        """Raises `Died` if it cannot be started."""
        if self._process:
            return
        pipe, void = subprocess.PIPE, subprocess.DEVNULL
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=pipe, stdout=void, stderr=void, process_group=0)
        try:
            self._process = process = subprocess.Popen(
                self._command, 0, stdin=pipe, stdout=pipe, stderr=pipe,
                env=self._environment, cwd=self._folder, process_group=self._watchdog.pid,
            )  # fmt: skip
        except OSError as error:
            self._watchdog.communicate()
            raise Died(f"it cannot be started: {error}", "") from None
        assert process.stdin and process.stdout and process.stderr  # noqa: PT018
        self._stdin, self._stderr = process.stdin.fileno(), process.stderr.fileno()
        os.set_blocking(self._stdin, False)
        self._selector = selectors.PollSelector()
        for stream in (process.stderr, process.stdout):
            self._selector.register(stream, selectors.EVENT_READ)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            # The whole group, in case the command is a script that started the real subject.
            with suppress(ProcessLookupError, PermissionError), self._watchdog, process:
                process.kill()
                os.killpg(self._watchdog.pid, signal.SIGKILL)
        for pending in (self._answers, self._unsent, self._partial):
            pending.clear()

    def finish(self, seconds: float) -> tuple[int, str]:
        """Runs it to its end with no input, and gives its exit code and all that it printed. Raises `NoAnswer`."""
        self.start()
        assert self._process and self._process.stdin  # noqa: PT018
        self._process.stdin.close()
        deadline = time.monotonic() + seconds
        try:
            while self._exchange(deadline - time.monotonic()) or self._exit_code() is None:
                while self._answers:
                    self._print(self._answers.popleft() + b"\n")
                if time.monotonic() > deadline or len(self._partial) > MAX_JSON_BYTES:
                    raise Hung(f"it did not end within {seconds:g} s", self.take_output())
            self._print(self._partial)
            return self._process.returncode, self.take_output()
        finally:
            self.stop()

    def _exchange(self, seconds: float) -> bool:
        """Writes and reads what it can. False once there will be no more to read."""
        assert self._process is not None
        if self._unsent:
            try:
                with suppress(BlockingIOError):
                    del self._unsent[: os.write(self._stdin, self._unsent[:_CHUNK])]
            except BrokenPipeError:
                self._unsent.clear()
        if unsent := bool(self._unsent):
            self._selector.register(self._stdin, selectors.EVENT_WRITE)
        ready = self._selector.select(min(seconds, _LOOK_SECONDS))
        if unsent:
            self._selector.unregister(self._stdin)
        is_open = bool(ready) or self._process.poll() is None
        for fd in [key.fd for key, _ in ready if key.events == selectors.EVENT_READ]:
            if not (chunk := os.read(fd, _CHUNK)):
                self._selector.unregister(fd)
                is_open = is_open and fd == self._stderr
            elif fd == self._stderr:
                self._print(chunk)
            else:
                self._take_lines(chunk)
        return is_open

    def _take_lines(self, chunk: bytes) -> None:
        self._partial += chunk
        if b"\n" in chunk:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                if line.startswith(self._mark):
                    self._answers.append(bytes(line[len(self._mark) :]))
                elif line:
                    self._print(line + b"\n")

    def _print(self, text: bytes | bytearray) -> None:
        self._output += text
        del self._output[:-_KEPT_OUTPUT]

    def _exit_code(self) -> int | None:
        assert self._process is not None
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2 * _LOOK_SECONDS)
        self._exchange(0)  # Its last words.
        return self._process.returncode

    def _ending(self) -> str:
        code = self._exit_code()
        if code is None:
            return "closed its output"
        return f"died of signal {-code}" if code < 0 else f"exited with code {code}"


def describe(failure: NoAnswer) -> str:
    """What happened, with the child's last line."""
    return ": ".join([str(failure), *failure.output.strip().splitlines()[-1:]])
