"""The output folder. One run owns it, and every file in it is whole at all times."""

import errno
import os
import re
import shlex
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from harness.campaign.buckets import Bucket
from harness.campaign.neighbourhood import Neighbourhood
from harness.campaign.summary import Example
from harness.dedup.signature import to_words
from harness.files import write_atomically
from harness.language.syntax.parser import parse
from harness.replay.case import Case
from harness.replay.expectations import Clean, Expectation, Fails, expectations_of
from harness.targets.table import kind_of
from harness.targets.target import Divergence, Failure, Variant
from oracles.errors import InputError

DEFAULT_PARENT: Final = Path("schedfuzz-out")
_OURS: Final = (
    "summary.json",
    "summary.md",
    "report.html",
    "junit.xml",
    "replay.xml",
    "divergences",
    "engines",
    "neighbours",
)


def claim(path: Path | None) -> Path:
    """A folder in which nothing would be overwritten. Without a path, a new one under `schedfuzz-out`."""
    if path is None:
        DEFAULT_PARENT.mkdir(exist_ok=True)
        path = DEFAULT_PARENT / Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=DEFAULT_PARENT)).name
        path.chmod(DEFAULT_PARENT.stat().st_mode)
    path.mkdir(parents=True, exist_ok=True)
    try:
        if taken := [name for name in _OURS if os.path.lexists(path / name)]:
            raise FileExistsError(errno.EEXIST, "", taken[0])
        (path / "findings").mkdir()  # Of two runs that start at once, only one can succeed here.
    except FileExistsError as error:
        raise InputError(
            f"{path} has a {Path(error.filename).name} already, of another run or of your own; "
            "name another folder, or delete it"
        ) from None
    return path


def case_path(what: Failure | Divergence) -> str:
    """Relative to the folder, and the same in every run."""
    if isinstance(what, Failure):
        folder, words = "findings", [what.subject, what.kind, "+".join(what.defects) or what.bug or "new"]
        words += {"fix": ["fixed"], "baseline": ["baseline"]}.get(what.known_by, [])
    else:
        folder, words = "divergences", ["-vs-".join(what.subjects).replace("/", "-"), what.cls]
    name = ".".join(words)
    safe = re.sub(r"[^A-Za-z0-9+.-]+", "_", name)
    if safe != name or len(name) > 180:
        safe = f"{safe[:5]}{safe[5:][-90:]}.{zlib.crc32(name.encode(errors='replace')):08x}"
    return f"{folder}/{safe.lstrip('.-')}.case"


def save(folder: Path, what: Failure | Divergence, bucket: Bucket) -> list[str]:
    """Writes the first sample as the case, with its files beside it. Gives their paths, the case's first."""
    samples = bucket.samples
    best, examples = samples[0].example, [sample.example for sample in samples if isinstance(what, Failure)]
    shapes = dict.fromkeys(other.program for other in examples if other.reduced and other.program != best.program)
    is_crash = isinstance(what, Failure) and what.kind == "crash"
    case = Case(
        parse(best.program),
        _origin(best),
        (*expectations_of(kind_of(best.target_kind), best.observation(what)), *_of_other_builds(best)),
        shapes=tuple(map(parse, shapes)),
        notes=(best.explanation,) if best.explanation else (),
        errors=tuple(sorted({other.error for other in examples if is_crash} - {""})),
        bug=what.bug if isinstance(what, Failure) else "",
        rules=tuple([frozenset(to_words(signature)) for signature in bucket.signatures]),
    )
    stem = case_path(what).removesuffix(".case")
    (folder / stem).parent.mkdir(exist_ok=True)
    files = {".case": case.render().encode(errors="replace"), **samples[0].seen.files}
    if isinstance(what, Failure) and not what.defects:
        files[".sh"] = _script(Path(stem).name, best)
    for suffix, content in files.items():
        write_atomically(folder / f"{stem}{suffix}", content)
    return [f"{stem}{suffix}" for suffix in files]


def save_unfixed(folder: Path, around: Neighbourhood) -> None:
    """Each as a case that expects to be clean, so that `replay` tests the next attempt at a fix."""
    for each in around.unfixed:
        expected = Clean(Variant(around.target, tuple(each.settings.items())))
        case = Case(parse(each.program), f"around engine, seed {each.seed}, case {each.index}", (expected,))
        (folder / each.case).parent.mkdir(exist_ok=True)
        write_atomically(folder / each.case, case.render().encode(errors="replace"))


def _of_other_builds(example: Example) -> Iterator[Expectation]:
    for name in example.builds:
        variant, verdict = Variant(name, example.variant.settings), example.verdicts[name]
        if name != example.target and verdict not in ("unsupported", "inconclusive"):
            yield Clean(variant) if verdict == "passed" else Fails(variant, verdict)


def _script(name: str, example: Example) -> bytes:
    """It finds the case beside itself, wherever the two have been copied."""
    case = f'"$(cd "$(dirname "$0")" && pwd)"/{shlex.quote(name)}.case'
    flags, lines = list(example.flags), ["#!/bin/sh"]
    if "--cwd" in flags[:-1]:
        folder = shlex.quote(flags.pop(flags.index("--cwd") + 1))
        flags.remove("--cwd")
        lines += ["# The subjects are found in the run's folder if it is on this machine, or else in the current one."]
        lines += [f'[ -d {folder} ] && set -- --cwd {folder} "$@"']
    return os.fsencode("\n".join([*lines, f'exec schedfuzz compare {case} {shlex.join(flags)} "$@"\n']))


def _origin(example: Example) -> str:
    return f"{example.engine} engine, seed {example.seed}, case {example.index}{', reduced' if example.reduced else ''}"
