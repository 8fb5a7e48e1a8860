"""The commands on corpora: `replay`, and `corpus add`, `prune` and `update`."""

import difflib
import re
import signal
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from oracles.errors import InputError
from schedfuzz._cli import options

app = Typer(help="Keep a regression corpus: a folder of case files.", no_args_is_help=True, rich_markup_mode=None)

_Corpus = Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Case files or folders. By default corpus/.")]
_DryRun = Annotated[bool, Option("--dry-run", help="Only show what would change.")]
_DEFAULT = Path("corpus")


@options.grouped
def replay(
    subjects: options.Subjects,
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="By default the bundled corpus.")] = None,
    jobs: options.Jobs = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
) -> None:
    """Check that each case still does what its header expects, through pytest-xdist.

    A named subject must be clean on the cases that do not mention it.

    \b
    Example:
      schedfuzz replay corpus --scheduler my_compiler:schedule
    """
    # Pytest stops at Ctrl-C, but takes any other exception for a failed test and goes on.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        raise Exit(run_replay(paths, subjects, jobs or options.cores(), junit))
    finally:
        signal.signal(signal.SIGTERM, before)


def run_replay(
    paths: list[Path] | None, subjects: options.Subjects, jobs: int, junit: Path | None, stop: Event | None = None
) -> int:
    from harness.replay.running import replay_corpus

    return replay_corpus(paths, subjects.options(), jobs, junit, stop or Event())


@app.command()
@options.grouped
def add(
    subjects: options.Subjects,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Case files, bare programs, or folders of them.")],
    corpus: Annotated[Path, Option("--corpus", "--to", metavar="DIR", help="The corpus.")] = _DEFAULT,
    name: Annotated[
        str | None, Option(metavar="NAME", help="What to call the bug, in reports and in its file.")
    ] = None,
    link: Annotated[str | None, Option(metavar="URL", help="Where the bug is tracked.")] = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="A line for whoever reads the report.")] = None,
) -> None:
    """Copy cases into a corpus. A bare program gets a header that records what the subjects do now.

    \b
    Example:
      schedfuzz corpus add out/findings --corpus corpus
    """
    from msgspec.structs import replace

    from harness.replay import corpus as cases
    from harness.terminal import say

    if name is not None and not re.fullmatch(options.NAME, name):
        raise InputError(f"--name takes letters, digits, dots and dashes, not {name!r}")
    with subjects.sessions() as sessions:
        if not (given := cases.read_corpus(paths)):
            say("There is no .case file to add.", stderr=True)
        if not all(case.expectations for case in given.values()):
            cases.require_running(sessions)
        for path, case in given.items():
            case = case if case.expectations else cases.with_observed_expectations(case, sessions)
            if name or link or note:
                notes = (note, *case.notes) if note else case.notes
                case = replace(case, bug=name or case.bug, link=link or case.link, notes=notes, is_generated=False)
            added = cases.add(corpus, name or path.stem, case)
            say(f"added {added}" if added else f"{path} is in the corpus already")


@app.command()
def prune(paths: _Corpus = None, dry_run: _DryRun = False) -> None:
    """Delete the cases that add no defect and no coverage to the smaller ones.

    \b
    Example:
      schedfuzz corpus prune corpus --dry-run
    """
    from harness.replay.corpus import read_corpus, redundant
    from harness.terminal import say

    cases = read_corpus(paths or [_DEFAULT])
    dropped = list(redundant(cases))
    for path in dropped:
        say(f"{'would delete' if dry_run else 'deleted'} {path}")
        if not dry_run:
            path.unlink()
    say(f"{len(cases) - len(dropped)} of {len(cases)} cases stay")


@app.command()
@options.grouped
def update(
    subjects: options.Subjects,
    paths: _Corpus = None,
    dry_run: _DryRun = False,
) -> None:
    """Rewrite each case's expectations to what happens now, and show the difference.

    \b
    Example:
      schedfuzz corpus update corpus --scheduler my_compiler:schedule
    """
    from harness.files import write_atomically
    from harness.replay.corpus import add, read_corpus, require_running, updated
    from harness.terminal import say

    cases = read_corpus(paths or [_DEFAULT])
    with subjects.sessions(with_default=True) as sessions:
        require_running(sessions)
        now = {path: updated(case, sessions) for path, case in cases.items()}
        # If a subject stopped working meanwhile, every later case would be recorded as a crash.
        require_running(sessions)
    changed = [path for path, case in cases.items() if now[path][0] != case]
    for path in changed:
        current, still_failing = now[path]
        before, after = cases[path].render().splitlines(), current.render().splitlines()
        for line in difflib.unified_diff(before, after, str(path), str(path), n=0, lineterm=""):
            say(line, {"+": "green", "-": "red"}.get(line[0], ""))
        if not dry_run:
            if still_failing and (added := add(path.parent, path.stem, still_failing)):
                say(f"added {added}, since another shape of {path} still fails")
            write_atomically(path, current.render())
    say(f"{len(changed)} of {len(cases)} cases {'would change' if dry_run else 'changed'}")
