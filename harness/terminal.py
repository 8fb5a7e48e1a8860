"""The consoles and tables of all commands. Results go to standard output and progress to standard error."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.text import printable

# A pipe has no width, and a line that is not wrapped can be searched.
_PIPE_WIDTH = 200


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _PIPE_WIDTH
    return Console(file=stream, width=width, markup=False, highlight=False, emoji=False)


def plain(text: object, style: str = "") -> Text:
    """Text that may come from a user or a subject, with nothing in it that a terminal would obey."""
    return Text(printable(str(text), keep="\n"), style=style)


def say(text: object, style: str = "", *, stderr: bool = False) -> None:
    console(stderr=stderr).print(plain(text, style), soft_wrap=True)


def table(title: str, *headings: str, numbers: tuple[str, ...] = ()) -> Table:
    made = Table(title=plain(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        made.add_column(plain(heading), justify="right" if heading in numbers else "left", overflow="fold")
    return made


def add_row(to: Table, *cells: object, style: str = "") -> None:
    to.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in cells), style=style)
