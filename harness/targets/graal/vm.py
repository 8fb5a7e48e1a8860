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
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.targets.jvm.jdk import Jdk, find_jdk
from oracles.errors import InputError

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

    def options_for(self, off: Sequence[str], classes: str, users: Sequence[str] = ()) -> list[str]:
        """For compiling `run` of the classes that match the pattern. The last setting of an option wins."""
        return [
            *("-XX:+UnlockExperimentalVMOptions", "-XX:+EnableJVMCI", "-XX:CompileCommand=quiet"),
            f"-XX:CompileCommand=dontinline,{classes}::call*",
            *self.spelt(*(f"{name}=false" for name in ("RemoveNeverExecutedCode", "PrintBackendCFG", *off))),
            # Between the two spellings of an option, the last need not win.
            *(_GRAAL_OPTION.sub(self.prefix, option) for option in users),
            *self.spelt(self.dump_to_files),
        ]


OPENJDK_11: Final = Dialect("jdk.internal.vm.compiler", "org.graalvm.compiler", "-Dgraal.", "PrintGraphFile=true")
UNTIL_23: Final = replace(OPENJDK_11, dump_to_files="PrintGraph=File")
FROM_24: Final = replace(UNTIL_23, module="jdk.graal.compiler", package="jdk.graal.compiler", prefix="-Djdk.graal.")


class GraalVm(Struct, frozen=True):
    jdk: Jdk
    dialect: Dialect
    #: Graal's own, and the JDK's if that differs.
    version: str
    #: The user's. They come after ours, and so win.
    options: tuple[str, ...] = ()

    def options_for(self, off: Sequence[str], classes: str) -> list[str]:
        return self.dialect.options_for(off, classes, self.options)

    def may_set(self, name: str) -> bool:
        return not any(_GRAAL_OPTION.sub("", option).startswith(f"{name}=") for option in self.options)


def find_graal(home: str | Path | None, options: Sequence[str] = ()) -> GraalVm:
    """The options may bring the Graal, on the upgrade module path. Raises `InputError`."""
    try:
        jdk = find_jdk(home)
    except InputError as error:
        raise InputError(f"{error}\n{_HOW_TO_GET_ONE}") from None
    paths = [option for option in options if option.startswith(_MODULE_OPTIONS)]
    is_graalvm = "GraalVM" in jdk.build or "jvmci" in jdk.build
    for dialect in (UNTIL_23 if is_graalvm or paths or jdk.release > 11 else OPENJDK_11, FROM_24):
        # A module's name proves nothing: OpenJDK 17 keeps Graal's module, but empty.
        module = jdk.ask(*paths, "--describe-module", dialect.module).output
        if f"{dialect.package}.hotspot" in module.split():
            return GraalVm(jdk, dialect, version_of(jdk, module), tuple(options))
    raise InputError(f"{jdk.java} has no Graal that can be driven. {_HOW_TO_GET_ONE}")


def version_of(jdk: Jdk, module: str) -> str:
    """`module` describes Graal's module. It begins with its name, any version, and its file unless it is built in."""
    release = Path(jdk.java).resolve().parents[1] / "release"
    if brought := re.match(r"[\w.]+(?:@(\S+))? file:\S*/([^/\s]+)", module):
        return f"{brought[1] or brought[2]} on JDK {jdk.version}"
    if release.exists() and (own := re.search(r'GRAALVM_VERSION="(.*)"', release.read_text(errors="replace"))):
        return f"{own[1]} on JDK {jdk.version}"
    return jdk.version
