"""`schedfuzz export`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oracles.errors import InputError, one_of


def export(
    file: Annotated[Path, Argument(metavar="FILE", help="A case or a bare program.")],
    language: Annotated[str | None, Option(metavar="NAME", help="java, js or json. By default --out's suffix.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="By default standard output.")] = None,
) -> None:
    """Write a case for another compiler: as Java or JavaScript that checks its own results, or as a tree in JSON.

    \b
    Example:
      schedfuzz export corpus/killset.any-kill-missed.case --language js -o case.js
    """
    from harness.files import check_output, write_atomically
    from harness.language.emit.json import program_to_json
    from harness.language.emit.table import EXPORT_OPENING, SOURCE_LANGUAGES
    from harness.replay.case import read_case

    if not (asked := language or (out and out.suffix[1:].lower())):
        raise InputError("say which language to write: --language java, js or json")
    chosen = one_of("language", asked, (*SOURCE_LANGUAGES, "json"))
    program = read_case(file).program
    if out and out.exists() and out.samefile(file):
        raise InputError(f"{out}: that is the case itself; name another file")
    check_output(out, EXPORT_OPENING)
    try:
        if chosen == "json":
            text = json.dumps(program_to_json(program)) + "\n"
        else:
            text = SOURCE_LANGUAGES[chosen].standalone(program)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if out:
        write_atomically(out, text)
    else:
        print(text, end="")
