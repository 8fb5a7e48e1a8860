"""The one driver of child processes: start, time limit, captured output, and death with the parent."""

import os
import selectors
import shutil
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Final, TypeVar

from msgspec import Struct

from oracles.errors import MAX_JSON_BYTES

_CHUNK: Final = 1 << 16
_KEPT_OUTPUT: Final = 16_000
# A process that the child started may hold its pipes open after it has gone, so its state is polled this often.
_POLL_SECONDS: Final = 0.25
# It leads the child's process group, and kills the group once its input closes. That is when we end, however we do.
_WATCHDOG: Final = ("/bin/sh", "-c", "read line; kill -s KILL 0")
# Likewise for a folder. The second try is for files that a dying child wrote during the first.
_CLEANER: Final = ("/bin/sh", "-c", 'read line; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }')
# No program gets these by a fault of its own. A shell or a JVM that gets one exits with 128 plus its number.
_SENT_FROM_OUTSIDE: Final = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_SIGNALS: Final = {-each: each.name for each in signal.Signals}
_TRIES: Final = 3

T = TypeVar("T")


class MachineFault(Exception):
    """Something outside the subject went wrong, so the same request may well succeed."""


class NoAnswer(Exception):
    """The child is gone by now. `output` is the last that it printed."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class Died(NoAnswer):
    pass


class Killed(Died, MachineFault):
    """By a signal from outside, such as that of a machine that is short of memory."""


class Hung(NoAnswer):
    pass


class Exit(Struct, frozen=True):
    #: None if it did not end in time.
    code: int | None
    output: str


def was_killed(code: int) -> bool:
    """Whether this exit code tells of a signal from outside."""
    return (-code if code < 0 else code - 128) in _SENT_FROM_OUTSIDE


def retrying(action: Callable[[], T]) -> T:
    """Tries again after a fault of the machine, a full disk among them. The last try may raise anything."""
    for _ in range(_TRIES - 1):
        with suppress(MachineFault, OSError):
            return action()
    return action()


class WorkFolder:
    """A temporary folder that is removed even if this process is killed."""

    def __init__(self, purpose: str) -> None:
        self.path, void = Path(mkdtemp(prefix=f"schedfuzz-{purpose}-")).absolute(), subprocess.DEVNULL
        command = [*_CLEANER, str(self.path)]
        self._cleaner = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=void, stderr=void, process_group=0)

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        with self._cleaner:
            self._cleaner.kill()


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
        self._seconds_left, self._kept, self._pauses = 0.0, _KEPT_OUTPUT, _TRIES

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
        self._seconds_left = seconds
        try:
            while not self._answers:
                if not self._exchange():
                    raise self._death()
                if len(self._partial) > MAX_JSON_BYTES:
                    raise Died(f"its answer is over {MAX_JSON_BYTES:,} bytes long", self.take_output())
                if not self._answers and self._is_late(seconds):
                    raise Hung(f"no answer within {seconds:g} s", self.take_output())
        except BaseException:
            self.stop()
            raise
        return self._answers.popleft()

    def start(self) -> None:
        """Raises `Died` if it cannot be started."""
        if self._process:
            return
        pipe, void, self._pauses = subprocess.PIPE, subprocess.DEVNULL, _TRIES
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

    def finish(self, seconds: float) -> Exit:
        """Runs it to its end with no input, and gives all that it printed. Raises `Died` if it cannot start."""
        self.start()
        assert self._process and self._process.stdin  # noqa: PT018
        self._process.stdin.close()
        self._seconds_left, self._kept = seconds, MAX_JSON_BYTES
        code, printed = None, bytearray()
        try:
            while code is None and not self._is_late(seconds) and len(printed) + len(self._partial) <= MAX_JSON_BYTES:
                code = None if self._exchange() else self._exit_code()
                while self._answers:
                    printed += self._answers.popleft() + b"\n"
            # Standard error comes first and whole, so that neither stream breaks a line of the other.
            errors = self.take_output()
            return Exit(code, errors + "\n" * bool(errors) + (printed + self._partial).decode(errors="replace"))
        finally:
            self.stop()

    def _is_late(self, seconds: float) -> bool:
        """A child that was paused meanwhile is continued, and gets its time again, but only so often."""
        assert self._process is not None
        if self._seconds_left <= 0 and hasattr(os, "waitid"):
            with suppress(ChildProcessError, ProcessLookupError):
                if os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WCONTINUED | os.WNOHANG) and self._pauses:
                    os.killpg(self._watchdog.pid, signal.SIGCONT)
                    self._seconds_left, self._pauses = seconds, self._pauses - 1
        return self._seconds_left <= 0

    def _exchange(self) -> bool:
        """Writes and reads what it can. False once there will be no more to read."""
        assert self._process is not None
        began = time.monotonic()
        if self._unsent:
            try:
                with suppress(BlockingIOError):
                    del self._unsent[: os.write(self._stdin, self._unsent[:_CHUNK])]
            except BrokenPipeError:
                self._unsent.clear()
        if unsent := bool(self._unsent):
            self._selector.register(self._stdin, selectors.EVENT_WRITE)
        ready = self._selector.select(max(0, min(self._seconds_left, _POLL_SECONDS)))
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
        # If this took much longer than the poll, then this process was paused, and that time does not count.
        self._seconds_left -= min(time.monotonic() - began, 2 * _POLL_SECONDS)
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
        del self._output[: -self._kept]

    def _exit_code(self) -> int | None:
        assert self._process is not None
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2 * _POLL_SECONDS)
        if self._selector.select(0):
            self._exchange()  # What it printed last.
        return self._process.returncode

    def _death(self) -> Died:
        code = self._exit_code()
        if code is None:
            return Died("it closed its output without answering", self.take_output())
        ending = f"died of {_SIGNALS.get(code, f'signal {-code}')}" if code < 0 else f"exited with code {code}"
        kind = Killed if was_killed(code) else Died
        return kind(f"it {ending} without answering", self.take_output())


class Server:
    """A VM that stays up between requests, and prints one answer of its own accord when it is ready.

    It is started on demand, and anew after `lifetime` requests. Its start does not count against a request's time.
    """

    _START_SECONDS: Final = 180

    def __init__(self, child: Child, lifetime: int | None = None) -> None:
        self._child, self._lifetime, self._requests = child, lifetime, 0
        #: Called each time that a new process is ready.
        self.on_start: Callable[[], None] = lambda: None

    def start(self) -> None:
        """Raises `MachineFault`: a VM that has passed its check and then does not start says nothing of a program."""
        if not self._child.is_running:
            try:
                self._child.start()
                self._child.receive(self._START_SECONDS)
            except NoAnswer as failure:
                raise MachineFault(f"the VM does not start: {failure}: {failure.output.strip()}") from None
            self._requests = 0
            with ExitStack() as on_error:
                on_error.callback(self.stop)
                self.on_start()
                on_error.pop_all()

    def ask(self, line: bytes, seconds: float) -> bytes:
        """Raises `NoAnswer` or `MachineFault`."""
        if self._requests == self._lifetime:
            self.stop()
        self.start()
        self._requests += 1
        self._child.take_output()
        return self._child.ask(line, seconds)

    def stop(self) -> None:
        self._child.stop()


def describe(failure: NoAnswer) -> str:
    """What happened, with the last line of a child that ended without an answer."""
    last = failure.output.strip().splitlines()[-1:] if type(failure) in (Died, Killed, Hung) else []
    return ": ".join([str(failure), *last])
