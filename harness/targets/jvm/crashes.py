"""What a JVM's report of a fatal error says."""

import re
from typing import Final

from harness.dedup.signature import Signature
from harness.targets.errors import crash_signature
from harness.targets.jit.driver import Failed
from harness.targets.process import Died, describe

_ERROR: Final = re.compile(
    r"^#  (SIG\w+|Internal Error|Out of Memory Error)(?: \((?:.*/)?([\w.]+:\d+)\))?", re.MULTILINE
)
_MESSAGE: Final = re.compile(r"^#  ((?:guarantee|assert|fatal error|Error:).*)", re.MULTILINE)
# A frame of a native stack: V is the JVM's own code, C a library's, and J compiled Java. A build may lack symbols.
_FRAME: Final = re.compile(r"^([VC] +\[.*?\]|[Jjv] )(?: +([^(+\n]+))?", re.MULTILINE)
# These only report an error that was found elsewhere.
_REPORTING: Final = re.compile(r"VMError::|report_\w+")
_NUMBER: Final = re.compile(r"(?<![A-Za-z_])(0x[0-9a-f]+|\d+)")


def read_crash(report: str, died: Died) -> Failed:
    """A JVM that cannot write its report still prints the top of it."""
    files, report = {".hs_err.log": report.encode()} if report else {}, report or died.output
    if not (error := _ERROR.search(report)):
        explanation = f"the JVM left no report, and {describe(died)}"
        return Failed("jvm-crash", explanation, crash_signature(describe(died), died.output))
    is_compiling = "\nCurrent CompileTask:" in report
    function = _innermost_function(report.partition("\nNative frames:")[2])
    message = _MESSAGE.search(report)
    where = f" in {function}" if function else " in compiled code" if "\n# J " in report else ""
    explanation = error[1] + (f" ({error[2]})" if error[2] else "") + where + (f": {message[1]}" if message else "")
    # The file's name stands in for the function only where there is none, since code moves between files.
    words = [error[1], *(error[2].split(":")[:1] if error[2] and is_compiling and not function else ())]
    signature = Signature(": ".join([*words, *([_NUMBER.sub("_", message[1])] if message else ())]), function)
    return Failed("compiler-crash" if is_compiling else "jvm-crash", explanation, signature, files=files)


def _innermost_function(stack: str) -> str:
    """Empty in compiled code, which halts through `debug64`. A walk of the stack finds its callers only by luck."""
    for origin, function in _FRAME.findall(stack.partition("\n\n")[0]):
        if "MacroAssembler::debug" in function or origin[0] not in "VC":
            break
        if origin[0] == "V" and not _REPORTING.match(function):
            return str(function).strip()
    return ""
