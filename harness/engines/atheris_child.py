"""The entry point of one libFuzzer process.

Only the subjects are instrumented, so they must be imported under the hook before anything else imports them.
That is why this module imports the rest of the harness late, and gets its plan as bytes.
"""

import importlib
import os
from pathlib import Path


def main(*arguments: object) -> None:
    import atheris

    with Path(os.devnull).open("w") as void:
        os.dup2(void.fileno(), 1)
        os.dup2(void.fileno(), 2)
    importlib.import_module("harness.subjects")
    with atheris.instrument_imports(include=["harness"]):
        importlib.import_module("harness.subjects.catalogue")
    importlib.import_module("harness.campaign.atheris_target").Target(*arguments).fuzz()
