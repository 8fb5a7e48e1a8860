"""A JDK with Graal, and how to speak to the Graal that it has.

| since | what changed |
|---|---|
| GraalVM 19 | `PrintGraph=File` sends dumps to files. From 24.2, OpenJDK 11's `PrintGraphFile` is fatal |
| GraalVM 24.0 | the module and its packages are `jdk.graal.compiler`, and options begin with `-Djdk.graal.` |

`java/Driver.java` deals with the rest.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from harness.targets.jvm.jdk import Jdk, find_jdk
from oracles.errors import InputError

#: With `few`, a program's loops, calls and reads reach FloatingReadPhase much as they were written.
Optimizations = Literal["few", "default"]
OPTIMIZATIONS: Final[tuple[Optimizations, ...]] = get_args(Optimizations)

_RESHAPING: Final = (
    *("Inline", "InlineDuringParsing", "OptReadElimination", "PartialEscapeAnalysis"),
    *("LoopPeeling", "LoopUnswitch", "FullUnroll", "PartialUnroll"),
)
_GRAAL_OPTION: Final = re.compile(r"^-D(jdk\.)?graal\.")
_MODULE_OPTIONS: Final = ("--upgrade-module-path=", "--module-path=")
_HOW_TO_GET_ONE: Final = """\
OpenJDK 11 includes Graal, and so does GraalVM. To install one, whose home is then DIR/lib/jvm:
    micromamba create -y -p DIR -c conda-forge openjdk=11
    micromamba create -y -p DIR -c conda-forge --no-deps graalpy=23.0.0"""


class Dialect(Struct, frozen=True):
    module: str
    package: str
    prefix: str
    #: Without it, OpenJDK 11 sends dumps to a viewer's TCP port.
    dump_to_files: str

    def spelt(self, *settings: str) -> list[str]:
        return [self.prefix + setting for setting in settings]

    def options_for(self, optimizations: Optimizations, classes: str, users: Sequence[str] = ()) -> list[str]:
        """For compiling `run` of the classes that match the pattern. The last setting of an option wins."""
        off = ["RemoveNeverExecutedCode", "PrintBackendCFG", *(_RESHAPING if optimizations == "few" else ())]
        return [
            *("-XX:+UnlockExperimentalVMOptions", "-XX:+EnableJVMCI", "-XX:CompileCommand=quiet"),
            f"-XX:CompileCommand=dontinline,{classes}::call*",
            *self.spelt(*(f"{name}=false" for name in off)),
            # Between the two spellings of an option, the last need not win.
            *(_GRAAL_OPTION.sub(self.prefix, option) for option in users),
            *self.spelt(self.dump_to_files),
        ]


OPENJDK_11: Final = Dialect("jdk.internal.vm.compiler", "org.graalvm.compiler", "-Dgraal.", "PrintGraphFile=true")
UNTIL_23: Final = replace(OPENJDK_11, dump_to_files="PrintGraph=File")
FROM_24: Final = replace(UNTIL_23, module="jdk.graal.compiler", package="jdk.graal.compiler", prefix="-Djdk.graal.")


class Vm(Struct, frozen=True):
    jdk: Jdk
    dialect: Dialect
    #: The user's. They come after ours, and so win.
    options: tuple[str, ...] = ()

    def options_for(self, optimizations: Optimizations, classes: str) -> list[str]:
        return self.dialect.options_for(optimizations, classes, self.options)


def find_graal(home: str | Path | None, options: Sequence[str] = ()) -> Vm:
    """The options may bring the Graal, on the upgrade module path. Raises `InputError`."""
    try:
        jdk = find_jdk(home)
    except InputError as error:
        raise InputError(f"{error}\n{_HOW_TO_GET_ONE}") from None
    paths = [option for option in options if option.startswith(_MODULE_OPTIONS)]
    is_graalvm = "GraalVM" in jdk.build or "jvmci" in jdk.build
    for dialect in (UNTIL_23 if is_graalvm or paths or jdk.release > 11 else OPENJDK_11, FROM_24):
        if jdk.has_package(dialect.module, f"{dialect.package}.hotspot", *paths):
            return Vm(jdk, dialect, tuple(options))
    raise InputError(f"{jdk.java} has no Graal that can be driven. {_HOW_TO_GET_ONE}")
