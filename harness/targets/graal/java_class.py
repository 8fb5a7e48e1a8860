"""A program as a Java class: its method `run`, the memory and calls of `oracles.machine`, and perhaps a `main`."""

from typing import Final

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.language import tree
from harness.language.printer import render
from harness.language.tree import Program
from harness.targets.graal.dumps.check import DUMP_FILTER
from harness.targets.graal.java_memory import TRACE_FACTOR, Layout, Run, expected_runs
from harness.targets.graal.java_method import JavaMethod
from oracles.errors import InputError
from oracles.machine import CELLS, initial_cells

# With these off, a program's loops, calls and reads reach FloatingReadPhase much as they were written.
_RESHAPING: Final = (
    *("Inline", "InlineDuringParsing", "OptReadElimination", "PartialEscapeAnalysis"),
    *("LoopPeeling", "LoopUnswitch", "FullUnroll", "PartialUnroll", "RemoveNeverExecutedCode"),
)
KEEP_SHAPE: Final = tuple(f"-Dgraal.{name}=false" for name in _RESHAPING)
# A Java method has at most 65,535 bytes of code and 255 parameters. These keep every method within both.
MAX_TERMS: Final = 4000
MAX_CELLS: Final = 2000
MAX_PARAMETERS: Final = 255

_TEMPLATES: Final = Environment(
    loader=PackageLoader("harness.targets.graal", "java"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def java_class(program: Program, name: str, runs: list[Run] | None = None) -> str:
    """With `runs`, the class gets a `main` that checks them. Raises `InputError` past Java's limits."""
    layout, parameters = Layout(program), tree.parameters(program)
    statements = list(tree.statements(program.body))
    _limit("statements and terms", sum(1 + len(list(tree.terms(s))) for s in statements), MAX_TERMS)
    _limit("cells of memory", sum(map(len, layout.cells.values())), MAX_CELLS)
    _limit("parameters", len(parameters), MAX_PARAMETERS)
    method = JavaMethod(program, layout)
    for callee in method.callees:
        _limit("values in one call", callee.arguments + callee.state, MAX_PARAMETERS)
    return _TEMPLATES.get_template("case.java.jinja").render(
        name=name,
        source=render(program).splitlines(),
        options=KEEP_SHAPE,
        dump_filter=DUMP_FILTER,
        layout=layout,
        cells=[
            (location, layout.cell(location, cell), initial_cells(location)[cell])
            for location, cells in layout.cells.items()
            for cell in cells
        ],
        array_length=CELLS,
        parameters=parameters,
        method=method,
        trace_factor=TRACE_FACTOR,
        runs=runs,
    )


def reproducer(program: Program) -> str:
    """A standalone class that exits with 1 if a run differs from the evaluator's."""
    return java_class(program, "Reproducer", expected_runs(program))


def _limit(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"the program has {count:,} {what}; to fit a Java method the limit is {limit:,}")
