"""Finds a JDK's `java`, and makes sure that it has Graal."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Final

from oracles.errors import InputError

_HOW_TO_GET_ONE: Final = """\
OpenJDK 11 includes Graal. Install it with
    micromamba create -y -p DIR -c conda-forge openjdk=11
and pass --java-home DIR."""
_NEEDED_MODULES: Final = {"jdk.internal.vm.compiler": "Graal", "jdk.compiler": "Java compiler"}
_PATIENCE_SECONDS: Final = 60
# The JVM takes options from these too, and those of `_JAVA_OPTIONS` would win over the command line.
_OPTION_VARIABLES: Final = ("_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")


def java_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OPTION_VARIABLES}


def find_java(java_home: Path | None) -> Path:
    if java_home is None:
        raise InputError(f"no JDK was named. {_HOW_TO_GET_ONE}")
    java = shutil.which("java", path=java_home / "bin")
    if java is None:
        raise InputError(f"{java_home} is no JDK with Graal: it has no bin/java. {_HOW_TO_GET_ONE}")
    try:
        listing = subprocess.run(
            [java, "--list-modules"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            env=java_environment(),
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{java} does not run: {error}. {_HOW_TO_GET_ONE}") from None
    modules = {line.partition("@")[0] for line in listing.decode(errors="replace").split()}
    for module, what in _NEEDED_MODULES.items():
        if module not in modules:
            raise InputError(f"{java_home} has no {what} (module {module}). {_HOW_TO_GET_ONE}")
    return Path(java)
