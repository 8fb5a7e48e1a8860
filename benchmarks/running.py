"""`schedfuzz fuzz` as a user runs it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCHEDFUZZ = [sys.executable, "-m", "schedfuzz"]


def fuzz(*flags: object) -> dict[str, Any]:
    """The summary of a run with a cold cache."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*SCHEDFUZZ, "fuzz", "--out", f"{scratch}/out", "--cache", f"{scratch}/cache", *map(str, flags)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode > 1:
            sys.exit(done.stdout + done.stderr)
        summary: dict[str, Any] = json.loads(Path(scratch, "out/summary.json").read_text())
        return summary
