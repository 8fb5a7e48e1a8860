"""`schedfuzz export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oracles.errors import InputError, one_of
from schedfuzz._cli import options

if TYPE_CHECKING:
    from harness.replay.case import Case
    from harness.targets.target import Target

_TARGET = "For jtreg: a JVM that has the bug. The test is tried on it, and loses all that the failure does not need."


def export(
    file: Annotated[Path, Argument(metavar="FILE", help="A case or a bare program.")],
    language: Annotated[
        str | None, Option(metavar="NAME", help="java, jtreg, js or json. By default --out's suffix.")
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="By default standard output.")] = None,
    target: Annotated[str | None, Option(metavar="KIND:JAVA_HOME", help=_TARGET)] = None,
    target_option: Annotated[options.Names, Option(metavar="FLAG", help="A flag for that JVM. Repeatable.")] = None,
) -> None:
    """Write a case as Java or JavaScript that checks its own results, as a jtreg test, or as a tree in JSON.

    \b
    Example:
      schedfuzz export corpus/hotspot/write-after-loop-lost.case --language jtreg -o TestLostStore.java
    """
    from harness.files import check_output, write_atomically
    from harness.language.emit.json import program_to_json
    from harness.language.emit.table import EXPORT_OPENING, SOURCE_LANGUAGES
    from harness.replay.case import read_case
    from harness.targets.jvm.regression import OPENING
    from harness.targets.table import targets_of

    if not (asked := language or (out and out.suffix[1:].lower())):
        raise InputError("say which language to write: --language java, jtreg, js or json")
    chosen = one_of("language", asked, (*SOURCE_LANGUAGES, "jtreg", "json"))
    if target and chosen != "jtreg":
        raise InputError("--target belongs to --language jtreg")
    case = read_case(file)
    if out and out.exists() and out.samefile(file):
        raise InputError(f"{out}: that is the case itself; name another file")
    check_output(out, EXPORT_OPENING + b"|" + OPENING)
    named = options.Subjects(target=[target] if target else None, target_option=target_option).options()
    jvm, text_of_report = targets_of(named)[0] if target or target_option else None, ""
    try:
        if chosen == "json":
            text = json.dumps(program_to_json(case.program)) + "\n"
        elif chosen == "jtreg":
            text, text_of_report = _jtreg(case, file, out, jvm)
        else:
            text = SOURCE_LANGUAGES[chosen].standalone(case.program)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if out:
        write_atomically(out, text)
    print(text_of_report if out else text, end="")


def _jtreg(case: "Case", file: Path, out: Path | None, target: "Target | None") -> tuple[str, str]:
    """The test, and the text for a bug report."""
    from harness.report import wording
    from harness.report.bug_report import bug_report
    from harness.terminal import say
    from schedfuzz import _jtreg

    is_named = out is not None and out.suffix == ".java"
    name = out.stem if out and is_named else _jtreg.class_for(case.bug or file.stem)
    _jtreg.check_class(name)
    test = _jtreg.exported(case, name, target)
    if not test.evidence.get("fails_alone"):
        why = f"It does not fail on {target.name}" if target else "No --target names a JVM that has the bug"
        say(f"{why}, so the test keeps every check and flag that might matter.", "yellow", stderr=True)
    if not is_named:
        say(f"For jtreg, save it as {name}.java.", stderr=True)
    facts = wording.run_facts(test.evidence) | wording.build_facts(test.builds, test.hidden_by)
    return test.source, bug_report(test.title, facts | {"Test": f"{name}.java"})
