"""A program as JavaScript, in the edition of 2016, or of 2020 if it has a `long`.

The function `run` is the program and nothing else, and its helpers are functions beside it. Each call is a function
whose name begins with `call`. `digest(p0, p1, ...)` runs it from fresh memory, and gives the digest.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from msgspec import Struct

from harness.language import tree
from harness.language.emit.checking import WRONG, shown, variables
from harness.language.emit.js_dialect import DEFAULT_STYLE, LIBRARY, RESERVED, JavaScript, Style
from harness.language.emit.writer import Lines, block, paragraphs
from harness.language.instrument import DIGEST, RUN, Instrumented, instrument
from harness.language.runs import NO_RUN_ENDS, Run, expected_runs
from harness.language.tree import Class, Local, Program
from oracles.errors import InputError
from oracles.heap import POOL
from oracles.types import OBJECT

# An engine with its default flags needs about this many calls to reach its best compiler.
_CALLS: Final = 50_000
# Long runs are hot after far fewer.
_MILLISECONDS: Final = 5000
ALL_RIGHT: Final = 'console.log("All results are right.");'
_HEADER: Final = (
    "Written by schedfuzz. It calls `run` until the engine has compiled it, and exits 1 on a wrong result.",
    "It needs only node, or another JavaScript shell:",
    "",
    "    node THIS_FILE.js",
    "",
    "With --jitless after `node`, no compiler has a part in it.",
)
# With these to start from, V8 holds the elements as small integers, as doubles, and as any value.
_MIXED_ELEMENTS: Final = ("0", "0.5", "null")


class Script(Struct, frozen=True):
    #: Defines `run`, `digest`, and `state()`, which says in words what the last run left.
    text: str
    #: The functions that stand for calls.
    callees: tuple[str, ...]


def script(program: Program, style: Style = DEFAULT_STYLE, prologue: Sequence[str] = ()) -> Script:
    """`run` begins with the lines of `prologue`."""
    parts = instrument(program, RESERVED)
    runtime, constants = parts.runtime, dict(parts.runtime.constants())
    writer = JavaScript(parts, style)
    pools, renewal = _pools(writer, constants)
    under_test = [writer.function(each, prologue if each.name == RUN else ()) for each in reversed(parts.under_test)]
    harness = [writer.function(each, renewal if each.name == DIGEST else ()) for each in parts.harness()]
    state = _state(parts, writer)
    operations = [*writer.operations.values()]
    uses_scratch = any("SCRATCH" in line for lines in operations for line in lines)
    library = [
        block(f"function {name}({given})", body) for name, (given, body) in LIBRARY.items() if name in writer.uses
    ]
    members = [
        ['"use strict";'],
        *_classes(parts, writer),
        [*pools, *_variables(parts, writer)],
        *under_test,
        ["const SCRATCH = new DataView(new ArrayBuffer(8));"] if uses_scratch else [],
        *operations,
        *library,
        ["// The rest starts each run from fresh memory, and folds all that it can see of the run into a digest."],
        [f"let {', '.join([f'{each.field.name} = 0' for each in runtime.variables])};"],
        *harness,
        state,
    ]
    return Script(_paragraphs(members), tuple(runtime.callees.values()))


def _pools(writer: JavaScript, constants: dict[tree.Field, tree.Expression]) -> tuple[Lines, Lines]:
    """Their declarations, and what renews them for each run, since elements never go back to a narrower kind."""
    declared, renewal = [], []
    for position, (field, made) in enumerate(constants.items()):
        text, is_mixed = writer.term(made), "mixed" in writer.style
        if isinstance(made, tree.NewArray) and writer.is_plain(made.type):
            element = _MIXED_ELEMENTS[position % POOL if is_mixed else 0]
            text = f"Array.from({{length: {writer.term(made.length)}}}, () => {element})"
            renewal += [f"{field.name} = {text};"] if is_mixed else []
        declared.append(f"{'let' if renewal else 'const'} {field.name} = {text};")
        if is_mixed and isinstance(made, tree.New) and position % POOL == 1:
            declared.append(f"{field.name}.extra = 0;")
    return declared, renewal


def _variables(parts: Instrumented, writer: JavaScript) -> Lines:
    values = {each.field.name: writer.term(parts.statics.default(each.field.type)) for each in variables(parts)}
    if values and "properties" in writer.style:
        return [f"const statics = {{{', '.join([f'{name}: {value}' for name, value in values.items()])}}};"]
    return [f"let {name} = {value};" for name, value in values.items()]


def _classes(parts: Instrumented, writer: JavaScript) -> Iterator[Lines]:
    layout, named = parts.statics.layout, writer.fields.name
    if OBJECT not in layout.types:
        return
    for each in () if "literals" in writer.style else (Class(""), *layout.classes.declared):
        fields = [named(field.name) for field in layout.classes.fields(each.name or None)]
        inherited = len(fields) - len(each.fields)
        setting = [
            f"super({', '.join(fields[:inherited])});",
            *(f"this.{name} = {name};" for name in fields[inherited:]),
        ]
        if not each.name:
            setting = [f"this.{named(field.name)} = {writer.zero(field.type)};" for field in layout.fields]
        lines = block(f"constructor({', '.join(fields)})", setting)
        if "clone" in writer.uses:
            made = f"const it = new {writer.class_name(each.name)}({', '.join([f'this.{name}' for name in fields])});"
            copying = [f"it.{named(field.name)} = this.{named(field.name)};" for field in layout.fields]
            lines += block("clone()", [made, *copying, "return it;"])
        for method, helper in parts.methods(each.name):
            others = helper.parameters[1:]
            call = f"{writer.function_name(helper.name)}({writer.listed([Local('this'), *others])})"
            lines.append(f"{writer.method_name(method)}({writer.listed(others)}) {{ return {call}; }}")
        extends = f" extends {writer.class_name(each.parent)}" if each.name else ""
        yield block(f"class {writer.class_name(each.name)}{extends}", lines)
    for method, helper in parts.methods(""):
        receiver, others = helper.parameters[0], helper.parameters[1:]
        call = f"return {receiver.name}.{writer.method_name(method)}({writer.listed(others)});"
        yield block(writer.heading(writer.dispatcher(method), helper.parameters, helper.type), [call])


def _state(parts: Instrumented, writer: JavaScript) -> Lines:
    """For people: how a run ended, and what it left in memory."""
    ending = f'({writer.term(parts.runtime.thrown)} ? "thrown = " : "result = ") + {writer.term(parts.runtime.outcome)}'
    values = [f'"{text} = " + {text}' for text in map(writer.term, shown(parts))]
    return block("function state()", [f'return [{", ".join([ending, *values])}].join("; ");'])


def standalone(program: Program) -> str:
    """It makes its runs until they are hot, and throws at a wrong one. Raises `InputError` if no run ends."""
    if not (runs := expected_runs(program)):
        raise InputError(NO_RUN_ENDS)
    limits = f"round < {_CALLS // len(runs)} && Date.now() < start + {_MILLISECONDS}"
    rounds = block(f"for (let round = 0, start = Date.now(); {limits}; round++)", ["RUNS.forEach(check);"])
    return with_checks(script(program), _HEADER, runs, [*rounds, ALL_RIGHT])


def with_checks(code: Script, header: Iterable[str], runs: Sequence[Run], main: Lines) -> str:
    """Under the comment `header`. `main` may use `RUNS`, and `check`, which takes one of them."""
    wrong = f"`{WRONG}digest(${{inputs.join(', ')}}) must be ${{expected}}, but is ${{value}}: ${{state()}}`"
    check = ["const value = digest(...inputs);", f"if (value !== expected) throw new Error({wrong});"]
    table = [f"    {{inputs: {list(run.arguments)}, expected: {run.digest}}}," for run in runs]
    checks = [["const RUNS = [", *table, "];"], block("function check({inputs, expected})", check), main]
    # `splitlines` knows every character that ends a comment in JavaScript.
    comment = "".join([f"// {line}".rstrip() + "\n" for line in "\n".join(header).splitlines()])
    return f"{comment}{code.text}\n{_paragraphs(checks)}"


def _paragraphs(parts: Iterable[Lines]) -> str:
    return "\n".join([*paragraphs(parts), ""])
