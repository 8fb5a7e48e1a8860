"""The output folder. One run owns it, and every file in it is whole at all times."""

import re
import tempfile
import time
import zlib
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.campaign.summary import DivergenceGroup, Example, Finding
from harness.campaign.tally import failure_of
from harness.files import write_atomically
from harness.language.parser import parse
from harness.replay.case import Case
from harness.replay.expectations import Diverges, expectations_of_failure
from oracles.errors import InputError

DEFAULT_PARENT: Final = Path("schedfuzz-out")


def claim(path: Path | None) -> Path:
    """A folder that holds no other run. Without a path, a new one under `schedfuzz-out`."""
    if path is None:
        DEFAULT_PARENT.mkdir(exist_ok=True)
        path = DEFAULT_PARENT / Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=DEFAULT_PARENT)).name
        path.chmod(DEFAULT_PARENT.stat().st_mode)
    path.mkdir(parents=True, exist_ok=True)
    try:
        if (path / "summary.json").exists():
            raise FileExistsError
        (path / "findings").mkdir()  # Of two runs that start at once, only one can succeed here.
    except FileExistsError:
        raise InputError(f"{path} holds the results of another run; name another folder, or delete it") from None
    return path


def case_path(group: Finding | DivergenceGroup) -> str:
    """Relative to the folder, and the same in every run."""
    if isinstance(group, Finding):
        folder, words = "findings", [group.subject, group.kind, "+".join(group.defects) or "new"]
    else:
        folder, words = "divergences", ["-vs-".join(group.subjects).replace("/", "-"), group.cls]
    name = ".".join(words)
    safe = re.sub(r"[^A-Za-z0-9+.-]+", "_", name)
    if safe != name or len(name) > 180:
        safe = f"{safe[:5]}{safe[5:][-90:]}.{zlib.crc32(name.encode(errors='replace')):08x}"
    return f"{folder}/{safe.lstrip('.-')}.case"


def save(folder: Path, group: Finding | DivergenceGroup) -> None:
    """Writes the group's first example as its case."""
    best = group.examples[0]
    group.case, group.program, group.statements = case_path(group), best.program, best.statements
    case = Case(parse(best.program), _origin(best), notes=(best.explanation,) * bool(best.explanation))
    if isinstance(group, Finding):
        group.witness = best.witness
        shapes = dict.fromkeys(other.program for other in group.examples if other.reduced)
        case = replace(
            case,
            expectations=expectations_of_failure(best.setup, failure_of(group)),
            shapes=tuple(parse(shape) for shape in shapes if shape != best.program),
            errors=tuple(sorted({other.signature for other in group.examples if group.kind == "crash"} - {""})),
        )
    elif best.other:
        case = replace(case, expectations=(Diverges(best.setup, best.other, group.cls),))
    (folder / group.case).parent.mkdir(exist_ok=True)
    write_atomically(folder / group.case, case.render())


def _origin(example: Example) -> str:
    return f"{example.engine} engine, seed {example.seed}, case {example.index}{', reduced' * example.reduced}"
