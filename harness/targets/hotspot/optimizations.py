"""Which optimizations fired, by C2's own word. A product build gives it in three files, each read as it grows.

The compiler thread's log names eliminated allocations and locks, and intrinsics. The JVM's log names the objects that
it rebuilds at a trap. Flight Recorder names each phase that C2 enters, and a loop's transformations are phases.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Final

from msgspec import Struct

# Each pattern opens with a literal, which makes the search quick.
_IN_COMPILATION_LOG: Final = {
    "scalar replacement": re.compile(rb"<eliminate_allocation "),
    "lock elision": re.compile(rb"<eliminate_lock [^>]*kind='NonEscObj'"),
    "lock coarsening": re.compile(rb"<eliminate_lock [^>]*kind='Coarsened'"),
    "nested lock elimination": re.compile(rb"<eliminate_lock [^>]*kind='Nested'"),
    "copy intrinsics": re.compile(rb"<intrinsic id='_(?:arraycopy|clone|copyOf)"),
    "array and string intrinsics": re.compile(rb"<intrinsic id='_(?:vectorized|equals|indexOf|compress|inflate)"),
    "unsafe access intrinsics": re.compile(
        rb"<intrinsic id='_(?:get|put)(?:Byte|Short|Char|Int|Long|Float|Double)['U]"
    ),
}
_PHASES: Final = {
    "vectorization": rb"AutoVectorization \d, [aA]fter Apply|Super[wW]ord \d, After Output",
    "range check elimination": rb"After Range Check Elimination",
    "loop predication": rb"After Loop Predication [IR]C",
    "loop unswitching": rb"After Loop Unswitching",
    "loop peeling": rb"After Loop Peeling",
    "partial peeling": rb"After Partial Peeling",
    "loop unrolling": rb"After Loop Unrolling",
    "split if": rb"After Split-If",
}
_REMATERIALIZED: Final = b"REALLOC OBJECTS"
_THREAD_LOG: Final = re.compile(rb"<thread_logfile [^>]*filename='([^']+)'")
_QUEUED: Final = re.compile(rb"<task_queued compile_id=('\d+')")
_TASK: Final = b"<task compile_id="
_CODE: Final = re.compile(rb"<nmethod [^>]*compiler='[cC]2'[^>]* insts_offset='(\d+)' stub_offset='(\d+)'")

# A recording is a header and then events, of which each opens with its size and type. Integers are in LEB128.
_HEADER_BYTES: Final = 68
_INTEGER: Final = rb"[\x80-\xff]*[\x00-\x7f]"
# A constant: its number, the code for UTF-8, its length and its text.
_CONSTANT: Final = re.compile(rb"(?=([\x00-\x7f])\x03([\x01-\x7f])([A-Z][ -~]+))")


class Report(Struct, frozen=True):
    #: Each optimization that this JVM can tell of, and whether it fired.
    fired: dict[str, bool]
    code_bytes: int


class Recording:
    """What `PhaseRecorder.java` writes."""

    def __init__(self, file: BinaryIO, event_type: int) -> None:
        self._file, self._event_type = file, event_type
        #: The optimization that each phase stands for, by its number.
        self.optimizations: dict[int, str] = {}
        # After the size and the type come the start, the duration and the thread.
        self._phase = re.compile(rb"(?:%b){5}([\x00-\x7f])" % _INTEGER)
        file.seek(_HEADER_BYTES)

    def fired(self) -> dict[str, bool]:
        """Since the last call."""
        data = self._file.read()
        self.optimizations = self.optimizations or dict(_named_phases(data))
        entered, at = set(), 0
        while at < len(data):
            size, after = _integer(data, at)
            if _integer(data, after)[0] == self._event_type and (event := self._phase.match(data, at)):
                entered.add(self.optimizations.get(event[1][0]))
            at += size or len(data)
        return {name: name in entered for name in self.optimizations.values()}


def _named_phases(data: bytes) -> Iterator[tuple[int, str]]:
    for number, length, text in _CONSTANT.findall(data):
        yield from ((number[0], name) for name, phase in _PHASES.items() if re.fullmatch(phase, text[: length[0]]))


def _integer(data: bytes, at: int) -> tuple[int, int]:
    """Its value and its end. A file that is cut short, as on a full disk, ends it."""
    value = shift = 0
    while at < len(data):
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            break
    return value, at


class Logs:
    """Those of one JVM, from when it is ready."""

    def __init__(self, log: Path, tells_of_traps: bool, recording: tuple[Path, int] | None) -> None:
        self._files, self._folder, self._tells_of_traps = ExitStack(), log.parent, tells_of_traps
        self._log = self._open(log)
        self._recording = recording and Recording(self._open(recording[0]), recording[1])
        self._threads: list[BinaryIO] = []
        self._read_log()

    def close(self) -> None:
        self._files.close()

    def report(self) -> Report:
        """On the trial that has just ended."""
        log = self._read_log()
        traps, queued = {"rematerialization": _REMATERIALIZED in log}, tuple(_QUEUED.findall(log))
        # A thread flushes its log after a compilation only if 2,000 bytes are waiting. What comes late is passed over.
        tasks = [task for file in self._threads for task in file.read().split(_TASK)[1:]]
        compiled = b"".join([task for task in tasks if task.startswith(queued)])
        fired = {name: bool(pattern.search(compiled)) for name, pattern in _IN_COMPILATION_LOG.items() if self._threads}
        fired |= (traps if self._tells_of_traps else {}) | (self._recording.fired() if self._recording else {})
        return Report(fired, sum([int(end) - int(start) for start, end in _CODE.findall(log)]))

    def _read_log(self) -> bytes:
        text = self._log.read()
        # A compiler thread's log is in /tmp whatever the flags say, and a JVM that is killed would leave it there.
        for name in _THREAD_LOG.findall(text):
            self._threads.append(self._open(path := self._folder / name.decode()))
            path.unlink()
        return text

    def _open(self, path: Path) -> BinaryIO:
        return self._files.enter_context(path.open("rb", buffering=0))
