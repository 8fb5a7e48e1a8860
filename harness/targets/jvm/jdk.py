"""Finds a JDK, asks it what it is, and starts its JVMs."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from msgspec import Struct

from harness.targets.process import Child, Died, Exit, Server
from oracles.errors import InputError

OLDEST_RELEASE: Final = 11
UNLOCK: Final = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions")
# What our Java programs put before an answer, since a JVM writes to the same stream.
_MARK: Final = b"@schedfuzz\t"
# Without these, a JVM that is killed or crashes leaves files outside its own folder.
_TIDY: Final = ("-XX:-UsePerfData", "-XX:-CreateCoredumpOnCrash")
_HOW_TO_GET_ONE: Final = "To install one: micromamba create -y -p DIR -c conda-forge openjdk"
_HOME_VARIABLES: Final = ("SCHEDFUZZ_JAVA_HOME", "JAVA_HOME")
# The JVM takes options from these too, and those of `_JAVA_OPTIONS` would win over the command line.
_OPTION_VARIABLES: Final = ("_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")
_TIMEOUT: Final = 60
_FLAG: Final = re.compile(r"^ *\w+ (\w+) +:?= (\S*)", re.MULTILINE)
_PROPERTY: Final = re.compile(r"^ +([\w.]+) = (.*)$", re.MULTILINE)


class Jdk(Struct, frozen=True):
    java: str
    #: As in "21.0.10".
    version: str
    #: As in 21.
    release: int
    #: The VM's name and build, as a bug report wants them.
    build: str
    #: The names of the `-XX` flags that it takes, and of those that are on by default.
    flags: frozenset[str]
    enabled: frozenset[str]
    #: Whether its JVM has assertions, and the flags for developers.
    is_debug: bool = False

    def child(self, arguments: Sequence[str], folder: Path | None = None) -> Child:
        return _child(self.java, arguments, folder)

    def server(self, arguments: Sequence[str], folder: Path | None, lifetime: int | None = None) -> Server:
        return Server(_child(self.java, arguments, folder, _MARK), lifetime)

    def ask(self, *arguments: str, folder: Path | None = None) -> Exit:
        """For a JVM that only prints something and exits. Raises `InputError`."""
        return _ask(self.java, arguments, folder)


def find_jdk(home: str | Path | None = None) -> Jdk:
    """The JDK in `home`, or else in SCHEDFUZZ_JAVA_HOME, in JAVA_HOME, or on PATH. Raises `InputError`."""
    home = home or next(filter(None, map(os.environ.get, _HOME_VARIABLES)), None)
    java = shutil.which("java", path=Path(home).expanduser() / "bin" if home else None)
    if java is None and home:
        raise InputError(f"{home} is no JDK: it has no bin/java. {_HOW_TO_GET_ONE}")
    if java is None:
        raise InputError(f"no JDK was named, JAVA_HOME is not set, and there is no java on PATH. {_HOW_TO_GET_ONE}")
    return _describe(str(Path(java).absolute()))


def _describe(java: str) -> Jdk:
    output = _ask(java, [*UNLOCK, "-XX:+PrintFlagsFinal", "-XshowSettings:properties", "--list-modules"]).output
    properties = dict(_PROPERTY.findall(output))
    release = properties.get("java.specification.version", "")
    if not release.isdecimal() or int(release) < OLDEST_RELEASE:
        said = output.strip().partition("\n")[0]
        raise InputError(f"{java} is not of JDK {OLDEST_RELEASE} or later. It said: {said!r}. {_HOW_TO_GET_ONE}")
    if not re.search(r"^jdk\.compiler\b", output, re.MULTILINE):
        raise InputError(f"{java} has no javac: it is a runtime, and no JDK. {_HOW_TO_GET_ONE}")
    flags = dict(_FLAG.findall(output))
    is_debug = "PrintIdealGraphFile" in flags
    version = properties["java.vm.version"] + " (debug)" * is_debug
    return Jdk(
        java=java,
        version=properties["java.version"].removesuffix("-internal"),
        release=int(release),
        build=f"{properties['java.vm.name']} {version}, {properties['os.arch']}",
        flags=frozenset(flags),
        enabled=frozenset(name for name, value in flags.items() if value == "true"),
        is_debug=is_debug,
    )


def _child(java: str, arguments: Sequence[str], folder: Path | None, mark: bytes = b"") -> Child:
    environment = {name: value for name, value in os.environ.items() if name not in _OPTION_VARIABLES}
    # A JVM decodes paths by its locale, so in the locale C it cannot open one that is not ASCII.
    return Child([java, *_TIDY, *arguments], mark=mark, environment=environment | {"LC_ALL": "C.UTF-8"}, folder=folder)


def _ask(java: str, arguments: Sequence[str], folder: Path | None = None) -> Exit:
    try:
        ended = _child(java, arguments, folder).finish(_TIMEOUT)
    except Died as error:
        raise InputError(f"{java} does not run: {error}. {_HOW_TO_GET_ONE}") from None
    if ended.code is None:
        raise InputError(f"{java} does not run: it did not end within {_TIMEOUT} s. {_HOW_TO_GET_ONE}")
    return ended
