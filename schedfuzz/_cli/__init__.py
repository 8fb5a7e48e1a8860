"""The command line. Each command imports the harness only when it runs, which keeps `--help` quick."""

import signal
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from harness import __version__
from harness.collector import collect_rarely
from oracles.errors import InputError
from schedfuzz._cli import cases, check, corpus, export, fuzz, subjects

app = typer.Typer(
    help="Differential testing and fuzzing for the memory scheduling of sea-of-nodes compilers.",
    epilog="Exit codes: 0 nothing new; 1 a new finding or a mismatch; 2 bad usage or input; 3 not to be trusted.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    fuzz.fuzz, cases.compare, cases.reduce, corpus.replay, check.check, cases.draw, export.export,
    subjects.subjects, subjects.serve, fuzz.merge, fuzz.nightly,
):  # fmt: skip
    app.command()(command)
app.add_typer(corpus.app, name="corpus")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"schedfuzz {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


class _Terminated(BaseException):
    """Not `SystemExit`, which counts as a crash of the subject that is running, and would not end the command."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


def main() -> None:
    collect_rarely()
    if isinstance(sys.stdout, TextIOWrapper):  # A user's text must not end the command in a locale that lacks it.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving by an exception lets each command stop its outside subjects.
    signal.signal(signal.SIGTERM, _terminate)
    try:
        app(prog_name="schedfuzz")
    except _Terminated:
        sys.exit(128 + signal.SIGTERM)
    except SystemExit as ending:
        # Typer and Rich answer a closed pipe with exit code 1, which here would mean a new finding.
        sys.exit(2 if isinstance(ending.__context__, BrokenPipeError) else ending.code)
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _refuse(message: str) -> None:
    from harness.terminal import say

    say(f"error: {message}", "red", stderr=True)
    sys.exit(2)
