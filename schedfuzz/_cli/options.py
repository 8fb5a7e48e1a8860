"""The options that several commands share."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from oracles.errors import InputError, one_of

if TYPE_CHECKING:
    from harness.targets.sessions import Sessions
    from harness.targets.target import Options

_SUBJECT = "a built-in one, BUILT-IN+REPAIR, module:attribute, an entry point or exec:COMMAND. Repeatable."
_TARGET = "What to test: pipeline, graal:JAVA_HOME, hotspot:JAVA_HOME, v8:NODE or run:COMMAND. Repeatable."
NAME = r"\w[\w.-]{0,99}"
_ALL = "Repeatable; all by default."

Names = list[str] | None


@dataclass(kw_only=True)
class Subjects:
    """What is under test."""

    target: Annotated[Names, Option(metavar="[NAME=]KIND[:WHERE]", help=_TARGET)] = None
    target_option: Annotated[Names, Option(metavar="FLAG", help="A flag for the target's VM. Repeatable.")] = None
    language: Annotated[str | None, Option(metavar="NAME", help="java or js: the source that `run:` gets.")] = None
    scheduler: Annotated[Names, Option(metavar="[NAME=]SUBJECT", help=f"A scheduler: {_SUBJECT}")] = None
    phase: Annotated[Names, Option(metavar="[NAME=]SUBJECT", help="A floating-read phase, named likewise.")] = None
    features: Annotated[
        str | None, Option(metavar="LIST", help="What programs may use: names joined by commas, all, or -name.")
    ] = None
    baseline: Annotated[
        str | None, Option(metavar="SUBJECT", help="The last good build. Only what fails here and not there is new.")
    ] = None
    cwd: Annotated[
        Path | None, Option(metavar="DIR", help="Work in this folder, where the subjects are found.", file_okay=False)
    ] = None
    timeout: Annotated[
        str | None,
        Option(metavar="DURATION", help="For one answer. By default 2s for a subject, 10s for run:, 60s for a VM."),
    ] = None
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Take the options that are not given here from this TOML file.")
    ] = None

    def __post_init__(self) -> None:
        if self.cwd:
            os.chdir(self.cwd)

    def options(self) -> "Options":
        from harness.targets.target import Options

        return Options(
            targets=self.target or (),
            target_options=self.target_option or (),
            language=self.language,
            baseline=self.baseline,
            features=self.features,
            schedulers=self.scheduler or (),
            phases=self.phase or (),
            timeout=None if self.timeout is None else parse_timeout(self.timeout),
        )

    def sessions(self, *, with_default: bool = False, in_process: bool = False) -> "Sessions":
        from harness.targets.sessions import Sessions
        from harness.targets.table import targets_of

        return Sessions(targets_of(self.options(), with_default=with_default), in_process=in_process)


@dataclass(kw_only=True)
class PipelineOptions(Subjects):
    """What is under test, and the strategies and forms under which the pipeline runs it."""

    strategy: Annotated[Names, Option(metavar="NAME", help=f"earliest, latest or latest-out-of-loops. {_ALL}")] = None
    form: Annotated[
        Names, Option(metavar="NAME", help=f"open, memory-proxies, closed, or one that your scheduler declares. {_ALL}")
    ] = None
    cross: Annotated[bool, Option("--cross", help="Feed every scheduler from every phase.")] = False
    read_elimination: Annotated[
        bool, Option("--read-elimination", help="Run the 2012 read elimination after the phase.")
    ] = False

    def options(self) -> "Options":
        from msgspec.structs import replace

        ways: dict[str, Any] = {"strategies": self.strategy or (), "forms": self.form or ()}
        return replace(super().options(), **ways, cross=self.cross, read_elimination=self.read_elimination)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so this spreads each parameter that is a dataclass into its fields.

    One of them is `Subjects`, and so the command takes a configuration file.
    """
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in declared.items() if is_dataclass(each.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def spread(context: Context, **given: Any) -> None:
        from schedfuzz._cli.config import configure

        configure(context, given, inspect.signature(Subjects).parameters)
        made = {name: group(**{key: given.pop(key) for key in fields[name]}) for name, group in groups.items()}
        command(**given, **made)

    parameters = [p for name, each in declared.items() for p in (fields[name].values() if name in groups else [each])]
    parameters.append(inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context))
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    spread.__dict__["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    return spread


Json = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="Worker processes. By default one for each core.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="The output folder. By default a new one in schedfuzz-out/.")]
Previous = Annotated[
    list[Path] | None, Option(metavar="DIR", help="An earlier run's output folder, to compare with. Repeatable.")
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Also print the known findings, scores and divergences.")]
FailOn = Annotated[str, Option(metavar="WHAT", help="What exits 1: a new 'violation', or also any 'divergence'.")]


def parse_duration(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(ms|s|m|h|)", text.strip())
    if not match:
        raise InputError(f"{text!r} is not a duration; write it like 500ms, 60s, 10m or 1.5h")
    return float(match[1]) * {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600}[match[2]]


def parse_timeout(text: str) -> float:
    if not 0 < (seconds := parse_duration(text)) <= 86_400:
        raise InputError("--timeout must be more than 0 and at most a day")
    return seconds


def parse_shard(text: str) -> tuple[int, int]:
    """CI systems count from 0 or from 1, so 0/N is taken as another name for N/N."""
    match = re.fullmatch(r"([0-9]{1,6})/([1-9][0-9]{0,5})", text)
    if not match or int(match[1]) > int(match[2]):
        raise InputError(f"{text!r} is not a shard; write I/N, with I from 1 to N")
    return int(match[1]) or int(match[2]), int(match[2])


def parse_named(flag: str, text: str) -> tuple[str, str]:
    if match := re.fullmatch(f"({NAME})=(.+)", text):
        return match[1], match[2]
    raise InputError(f"{flag} takes NAME=SUBJECT, with a name of letters, digits, dots and dashes, not {text!r}")


def fails_on_divergence(what: str) -> bool:
    return one_of("--fail-on value", what, ("violation", "divergence")) == "divergence"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
