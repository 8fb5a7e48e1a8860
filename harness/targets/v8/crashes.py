"""What node prints as it dies."""

import re
from typing import Final

from harness.targets.process import Died

# V8's own checks print the first form, and node the second.
_MESSAGE: Final = re.compile(r"^# Fatal (?:error in .*\n# )?(.+)|^FATAL ERROR: (.+)", re.MULTILINE)
_FRAME: Final = re.compile(r"^ ?[0-9]+: 0x\w+ (?:\w+ )?v8::internal::([\w:]+)", re.MULTILINE)
_FRAMES: Final = 2


def crash_place(died: Died) -> str:
    """The same for each program that runs into the same fault."""
    message = _MESSAGE.search(died.output)
    what = re.sub(r"\b(0x[0-9a-f]+|[0-9]+)\b", "_", message[1] or message[2])[:200] if message else str(died)
    frames = " from ".join(_FRAME.findall(died.output)[:_FRAMES])
    return f"{what.rstrip('.')} in {frames}" if frames else what
