"""A `node` program: where it is, what its V8 knows, and how it is started."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

from msgspec import Struct

from harness.targets.process import Child, Died
from oracles.errors import InputError

OLDEST: Final = 8
_TIMEOUT: Final = 60
_FLAG: Final = re.compile(r"^  --([\w-]+) \(.*\n +type: \w+ +default: (\S*)", re.MULTILINE)
_VERSIONS: Final = re.compile(r"node (([0-9]+)\S*), V8 (\S+)")
_ASK_VERSIONS: Final = "`node ${process.versions.node}, V8 ${process.versions.v8}`"
# With these, TurboFan compiles `run` and nothing else, at once, and has feedback for all that it may inline.
_ALWAYS: Final = (
    "--allow-natives-syntax", "--turbo-filter=run", "--no-concurrent-recompilation", "--no-lazy-feedback-allocation",
    "--no-maglev",
)  # fmt: skip
# From node 22 on, machine lowering and all after it are Turboshaft's. This flag is still listed, but its phase is gone.
_TURBOSHAFT_FROM: Final = 22
_GONE_WITH_TURBOSHAFT: Final = "turbo-cf-optimization"
NO_OPTIMIZER: Final = "--no-opt"


class NodeJs(Struct, frozen=True):
    path: str
    major: int
    #: Its own and V8's.
    version: str
    #: For each of V8's flags, the word that gives it its default value.
    defaults: Mapping[str, str]
    #: The user's. They come last, and so win over ours.
    options: tuple[str, ...] = ()

    def arguments(self, flags: Sequence[str] = ()) -> list[str]:
        return [*filter(self.may_set, _ALWAYS), *flags, *self.options]

    def may_set(self, flag: str) -> bool:
        """Whether the flag changes anything in this V8, and the user has left it alone."""
        name = flag_name(flag)
        if self.defaults.get(name) == flag or (name == _GONE_WITH_TURBOSHAFT and self.major >= _TURBOSHAFT_FROM):
            return False
        return name in self.defaults and name not in map(flag_name, self.options)

    def child(self, arguments: Sequence[str], mark: bytes = b"") -> Child:
        return _child(self.path, arguments, mark)

    def check(self) -> None:
        _output(self.path, [*self.arguments(), "-e", "0"], "does not start with these options")


def find_node(argument: str | None, options: Sequence[str]) -> NodeJs:
    """`argument` is the program, or the folder that it was installed in. Without one, it is looked for on PATH."""
    where = Path(argument).expanduser() if argument else None
    if where and where.is_dir():
        path = shutil.which("node", path=os.pathsep.join([str(where / "bin"), str(where)]))
    else:
        path = shutil.which(os.path.expanduser(argument or "node"))  # noqa: PTH111  A `Path` would drop a leading ./
    if not path:
        raise InputError(f"{argument} is no node program" if argument else "there is no `node` on PATH; use v8:NODE")
    path = str(Path(path).absolute())
    versions = _VERSIONS.fullmatch(_output(path, ["-p", _ASK_VERSIONS], "is no node program").strip())
    if not versions:
        raise InputError(f"{path} is no node program: it does not tell its version")
    if int(versions[2]) < OLDEST:
        raise InputError(f"{path} is node {versions[1]}; TurboFan compiles all of JavaScript from node {OLDEST} on")
    return NodeJs(path, int(versions[2]), versions[0], _defaults(path), tuple(options))


def flag_name(flag: str) -> str:
    return re.sub(r"^--(no-?)?|=.*", "", flag.replace("_", "-"))


def _defaults(path: str) -> dict[str, str]:
    defaults = {}
    for name, value in _FLAG.findall(_output(path, ["--v8-options"], "is no node program")):
        name = name.replace("_", "-")
        older = {"true": f"--{name}", "false": f"--no-{name}"}.get(value, f"--{name}={value}")
        defaults[name] = value if value.startswith("--") else older
    return defaults


def _child(path: str, arguments: Sequence[str], mark: bytes = b"") -> Child:
    """A finding's command must be all that there is to know, so no option comes from the environment."""
    environment = {name: value for name, value in os.environ.items() if name != "NODE_OPTIONS"}
    return Child([path, *arguments], mark=mark, environment=environment)


def _output(path: str, arguments: Sequence[str], otherwise: str) -> str:
    try:
        ended = _child(path, arguments).finish(_TIMEOUT)
    except Died as failure:
        raise InputError(f"{path} {otherwise}: {failure}") from None
    if ended.code != 0:
        ending = f"it exited with code {ended.code}" if ended.code else f"it did not end within {_TIMEOUT} s"
        raise InputError(f"{path} {otherwise}: {' '.join(ended.output.split())[:400] or ending}")
    return ended.output
