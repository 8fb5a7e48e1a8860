"""What a JVM's report of a fatal error says."""

import re
from typing import Final, Literal

from msgspec import Struct

from harness.targets.errors import error_outline
from harness.targets.process import Died, describe

_ERROR: Final = re.compile(r"^#  (SIG\w+|Internal Error \(.*?\)|Out of Memory Error)", re.MULTILINE)
_MESSAGE: Final = re.compile(r"^#  ((?:guarantee|assert|fatal error|Error:).*)", re.MULTILINE)
# A frame in the JVM itself: its function if the build has symbols, and else its offset.
_VM_FRAME: Final = re.compile(r"^V +\[[\w.]+\+(0x\w+)\](?: +([^(+\n]+))?", re.MULTILINE)


class Crash(Struct, frozen=True):
    kind: Literal["compiler-crash", "jvm-crash"]
    #: The same for each program that runs into the same fault.
    place: str
    explanation: str


def read_crash(report: str, died: Died) -> Crash:
    if not (error := _ERROR.search(report)):
        return Crash("jvm-crash", error_outline(str(died)), f"the JVM left no report, and {describe(died)}")
    is_compiling = "\nCurrent CompileTask:" in report
    frames = [name.strip() or offset for offset, name in _VM_FRAME.findall(report)]
    # A walk of the stack through compiled Java finds further frames only by luck.
    where = f"in {' from '.join(frames[: 2 if is_compiling else 1])}" if frames else "outside the JVM's own code"
    if "\n# J " in report:
        where = "in compiled code"
    place = f"{re.sub(r'[^( ]*/', '', error[1])} {where}"
    messages = _MESSAGE.findall(report)[:1]
    explanation = ": ".join([place, *messages])
    if is_compiling:
        return Crash("compiler-crash", place, explanation)
    # Compiled code stops in one function of the JVM, whatever the reason.
    return Crash("jvm-crash", ": ".join([place, *map(error_outline, messages)]), explanation)
