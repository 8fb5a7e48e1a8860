"""One libFuzzer process. The modules under test must be imported under the hook before anything else imports them."""

import sys
from importlib import import_module
from pathlib import Path

import atheris

# The hook takes whole top-level packages, and in the wheel the oracles share one with the subjects.
import oracles.graph  # noqa: F401

if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    for module in sys.argv[1:]:
        with atheris.instrument_imports(include=[module.partition(".")[0]]):
            import_module(module)
    import_module(f"{__package__}.atheris_target").FuzzTarget().fuzz()
