"""Finds a JDK's `java`, and makes sure that it has Graal."""

import os
import re
import shutil
from pathlib import Path
from typing import Final

from harness.targets.process import Child, NoAnswer
from oracles.errors import InputError

_HOW_TO_GET_ONE: Final = """\
OpenJDK 11 includes Graal. Install it with
    micromamba create -y -p DIR -c conda-forge openjdk=11
and pass --target graal:DIR."""
# A module's name proves nothing: OpenJDK 17 keeps Graal's module, but empty.
_NEEDED: Final = (
    ("Graal", "jdk.internal.vm.compiler", "org.graalvm.compiler.hotspot"),
    ("javac", "jdk.compiler", "com.sun.tools.javac"),
)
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
    for what, module, package in _NEEDED:
        if package not in _ask(java, "--describe-module", module).split():
            raise InputError(f"{java_home} has no {what} that can be driven. {_HOW_TO_GET_ONE}")
    return Path(java)


def version_of(java: Path) -> str:
    return "".join(re.findall(r"java.version = (.*)", _ask(str(java), "-XshowSettings:properties", "-version"))[:1])


def _ask(java: str, *arguments: str) -> str:
    try:
        return Child([java, *arguments], environment=java_environment()).finish(_PATIENCE_SECONDS)[1]
    except NoAnswer as error:
        raise InputError(f"{java} does not run: {error}. {_HOW_TO_GET_ONE}") from None
