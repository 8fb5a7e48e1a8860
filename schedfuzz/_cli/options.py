"""The options that several commands share."""

import os
import re
from pathlib import Path
from typing import Annotated

from typer import Option

from oracles.errors import InputError, one_of

_SUBJECT = "a built-in name, NAME+REPAIR, NAME+all, module:attribute, an entry point or exec:COMMAND. Repeatable."

Schedulers = Annotated[list[str] | None, Option("--scheduler", metavar="NAME", help=f"A scheduler: {_SUBJECT}")]
Phases = Annotated[list[str] | None, Option("--phase", metavar="NAME", help="A floating-read phase, named likewise.")]
Strategies = Annotated[
    list[str] | None,
    Option("--strategy", metavar="NAME", help="earliest, latest or latest-out-of-loops. Repeatable; all by default."),
]
Forms = Annotated[
    list[str] | None,
    Option("--form", metavar="NAME", help="open, memory-proxies or closed. Repeatable; all by default."),
]
Cross = Annotated[bool, Option("--cross", help="Feed every scheduler from every phase.")]
ReadElimination = Annotated[bool, Option("--read-elimination", help="Run the 2012 read elimination after the phase.")]
Timeout = Annotated[str, Option(metavar="DURATION", help="How long an outside subject may take to answer.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="Worker processes. By default one for each core.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="The output folder. By default a new one in schedfuzz-out/.")]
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


def fails_on_divergence(what: str) -> bool:
    return one_of("--fail-on value", what, ("violation", "divergence")) == "divergence"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
