"""The commands on corpora: `replay`, and `corpus add`, `prune` and `update`."""

import difflib
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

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
    raise Exit(run_replay(paths, subjects, jobs or options.cores(), junit))


def run_replay(paths: list[Path] | None, subjects: options.Subjects, jobs: int, junit: Path | None) -> int:
    import os
    import shlex

    import pytest

    from harness.replay.corpus import bundled, read_corpus
    from harness.terminal import say

    named, sessions = subjects.options(), subjects.sessions(with_default=True)
    cases = read_corpus(paths or [bundled()])
    files = [str(path.absolute()) for path in cases]
    if not files:
        say("Nothing was replayed: there is no .case file there.", "red", stderr=True)
        return 3
    workers = min(jobs, len(files))
    # No configuration, conftest or plugin of the user's own suite has a say here.
    arguments = ["-q", "-rs", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "--disable-plugin-autoload"]
    arguments += ["-p", "xdist.plugin", "-p", "schedfuzz._pytest_plugin", "-n", str(workers if workers > 1 else 0)]
    arguments += [f"--rootdir={os.path.commonpath([Path(file).parent for file in files])}"]
    flags = {"phase": named.phases, "scheduler": named.schedulers, "target": named.targets}
    flags |= {"target-option": named.target_options, "case": files}
    arguments += [f"--schedfuzz-{flag}={value}" for flag, values in flags.items() for value in values]
    others = {"schedfuzz-timeout": named.timeout, "schedfuzz-language": named.language, "junitxml": junit}
    others["schedfuzz-features"] = named.features
    code = pytest.main([*arguments, *(f"--{flag}={value}" for flag, value in others.items() if value)])
    missing = [sessions.missing(each.variant) for case in cases.values() for each in case.expectations]
    for words in dict.fromkeys(map(shlex.join, filter(None, missing))):
        say(f"Not replayed: what the cases expect of a subject that runs only with {words}", "yellow", stderr=True)
    return int(code) if code in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) else 3


@app.command()
@options.grouped
def add(
    subjects: options.Subjects,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Case files, bare programs, or folders of them.")],
    corpus: Annotated[Path, Option("--corpus", "--to", metavar="DIR", help="The corpus.")] = _DEFAULT,
) -> None:
    """Copy cases into a corpus. A bare program gets a header that records what the subjects do now.

    \b
    Example:
      schedfuzz corpus add out/findings --corpus corpus
    """
    from harness.replay import corpus as cases
    from harness.terminal import say

    with subjects.sessions() as sessions:
        if not (given := cases.read_corpus(paths)):
            say("There is no .case file to add.", stderr=True)
        for path, case in given.items():
            added = cases.add(corpus, path, case, sessions)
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
    from harness.replay.corpus import read_corpus, updated
    from harness.terminal import say

    cases, changed = read_corpus(paths or [_DEFAULT]), 0
    with subjects.sessions(with_default=True) as sessions:
        for path, case in cases.items():
            if (current := updated(case, sessions)) is case:
                continue
            changed += 1
            before, after = case.render().splitlines(), current.render().splitlines()
            for line in difflib.unified_diff(before, after, str(path), str(path), n=0, lineterm=""):
                say(line, {"+": "green", "-": "red"}.get(line[0], ""))
            if not dry_run:
                write_atomically(path, current.render())
    say(f"{changed} of {len(cases)} cases {'would change' if dry_run else 'changed'}")
