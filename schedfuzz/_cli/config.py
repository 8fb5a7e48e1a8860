"""The configuration file. Its keys are the options of `fuzz` and `nightly`, and the command line wins over it."""

import os
import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Final

from typer import BadParameter, Context
from typer.models import TyperPath

from harness.files import read_text
from oracles.errors import InputError, unknown_name
from schedfuzz._cli import options

_OWN: Final = Path("schedfuzz.toml")
_PYPROJECT: Final = Path("pyproject.toml")
_MAX_BYTES: Final = 2**20
_RUNS: Final = ("fuzz", "nightly")
_ONLY_TYPED: Final = ("config", "cwd", "around")
# Each group says one thing, so any of it on the command line replaces all of it.
_SEARCH: Final = frozenset({"engine", "around"})
_UNDER_TEST: Final = frozenset({"target", "scheduler", "phase"})
_PROGRAMS: Final = _UNDER_TEST | {"also", "baseline", "fixed_by"}
_CHECKS: Final[dict[str, Callable[[str], object]]] = {
    "time": options.parse_duration,
    "timeout": options.parse_timeout,
    "shard": options.parse_shard,
    "fail_on": options.fails_on_divergence,
}
# A VM's place. That of node may also be a name on PATH.
_VM: Final = re.compile(r"((?:[\w.+-]+=)?(?:hotspot|graal|v8))(?::(.*))?", re.DOTALL)


def configure(context: Context, given: dict[str, Any], subjects: Collection[str]) -> None:
    """Fills in the options that the command line left out. A command that makes no run takes only `subjects`."""
    from harness.terminal import say

    here, is_run = given["cwd"] or Path(), context.command.name in _RUNS
    if not (file := here / given["config"] if given["config"] else _found(here) if is_run else None):
        return
    typed = {name for name in given if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"}
    overruled = typed.union(*(group for group in (_UNDER_TEST, _SEARCH) if typed & group))
    if "target" in overruled - typed:  # No VM is left to take the file's flags.
        overruled.add("target_option")
    taken = {name for name in given if is_run or name in subjects} - overruled
    values = {name: value for name, value in _read(file, context).items() if name in taken}
    outside = [(name, each) for name, value in values.items() for each in _outside(name, value)]
    if not given["config"]:
        if outside:
            name, spec = outside[0]
            raise InputError(
                f"{file}: `{name.replace('_', '-')}` names {spec!r}, which a file that is only found may not start; "
                f"if you trust the file, add --config {file.name}"
            )
        say(f"Using {file}.", stderr=True)
    folder = file.parent.absolute() if given["cwd"] else file.parent
    if any(name in _PROGRAMS and not _VM.fullmatch(spec) for name, spec in outside) and not folder.samefile(here):
        # Nobody can tell which words of a command are paths, so it must run where the file is.
        given.update({name: _based(name, given[name], here.absolute()) for name in given})
        given["cwd"], folder = folder, Path()
    given.update({name: _based(name, value, folder) for name, value in values.items()})


def _found(folder: Path) -> Path | None:
    """Another tool's fault in `pyproject.toml` is none of ours."""
    if (folder / _OWN).is_file():
        return folder / _OWN
    has_table = (file := folder / _PYPROJECT).is_file() and re.search(
        rb"(?m)^[^#\n]*tool\W+schedfuzz", file.read_bytes()
    )
    return file if has_table else None


def _read(file: Path, context: Context) -> dict[str, Any]:
    text, commands = read_text(file, _MAX_BYTES), vars(context.find_root().command)["commands"]
    parameters = [each for run in _RUNS for each in commands[run].params if each.name not in _ONLY_TYPED]
    known = {each.name.replace("_", "-"): each for each in parameters}
    try:
        table: Any = tomllib.loads(text)
        if "tool" in table or file.name == _PYPROJECT.name:
            table = table["tool"].get("schedfuzz") if isinstance(table.get("tool"), dict) else None
        if not isinstance(table, dict):
            raise InputError("it has no table [tool.schedfuzz]")
        for key in [key for key in table if key not in known]:
            if key in _ONLY_TYPED:
                raise InputError(f"`{key}` belongs on the command line")
            if isinstance(table[key], dict):
                raise InputError(f"[{key}] is a table; the keys stand at the top, or in [tool.schedfuzz]")
            raise unknown_name("key", key, known)
        return {known[key].name: _value(key, value, known[key], context) for key, value in table.items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # The line shows what an editor does not, such as a no-break space.
        lines = [text.split("\n")[int(number) - 1][:100] for number in re.findall(r"at line (\d+),[^(]*$", str(error))]
        raise InputError(": ".join([f"{file}: it is not TOML: {error}", *map(ascii, lines)])) from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _value(key: str, value: object, parameter: Any, context: Context) -> Any:
    """As the command line would give it."""
    if parameter.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"`{key}` takes true or false, not {value!r}")
        return value
    if key == "features" and isinstance(value, list):
        value = ",".join(map(str, value)) or "none"
    items = value if parameter.multiple and isinstance(value, list) else [value]
    may_be_number = parameter.type.name.startswith("int") or key in ("time", "timeout")
    for item in items:
        if type(item) not in ((str, int, float) if may_be_number else (str,)) or "\0" in str(item) or item == "":
            wanted = (
                "a string or a list of them" if parameter.multiple else "one value" if may_be_number else "a string"
            )
            raise InputError(f"`{key}` takes {wanted}, not {item!r}")
    try:
        converted = [parameter.type(str(item), parameter, context) for item in items]
        if check := _CHECKS.get(parameter.name):
            check(converted[0])
    except (BadParameter, InputError) as error:
        raise InputError(f"`{key}`: {error}") from None
    converted = [Path(each).expanduser() for each in converted] if isinstance(parameter.type, TyperPath) else converted
    return converted if parameter.multiple else converted[0]


def _outside(name: str, value: Any) -> list[str]:
    """The programs and the machines that an option's value names. A VM's flag can name a program too."""
    from harness.subjects.catalogue import NAMES

    if name not in (*_PROGRAMS, "target_option", "cluster"):
        return []
    harmless = {"pipeline", *NAMES["phase"], *NAMES["scheduler"]} if name in _PROGRAMS else set()
    specs = value if isinstance(value, list) else [value]
    plain = [re.fullmatch(r"(?:[\w.-]+=)?([\w-]+)(?:\+[\w-]+)*", spec) for spec in specs]
    return [spec for spec, found in zip(specs, plain, strict=True) if not (found and found[1] in harmless)]


def _based(name: str, value: Any, folder: Path) -> Any:
    """With its paths taken as relative to the folder."""
    if isinstance(value, list):
        return [_based(name, each, folder) for each in value]
    if isinstance(value, Path):
        return folder / value
    if name in _PROGRAMS and (vm := _VM.fullmatch(value or "")) and vm[2] and not vm[2].startswith("~"):
        is_on_path = vm[1].endswith("v8") and os.sep not in vm[2] and not (folder / vm[2]).is_dir()
        return value if is_on_path or folder == Path() else f"{vm[1]}:{folder / vm[2]}"
    return value
