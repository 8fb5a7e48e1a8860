"""A failure on a JVM as a jtreg test: its tags, the options that it needs, and what its message says."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from textwrap import wrap
from typing import Final

from msgspec.structs import replace

from harness.language import tree
from harness.language.emit.java import comment
from harness.language.emit.jtreg import RESULT, JavaTest, JtregClass
from harness.language.slicing import Row
from harness.targets.jit.driver import WrongValue
from harness.targets.jvm.library import LIBRARY
from oracles.types import ELEMENTS, from_text, observable, to_text

CLASS: Final = "Reproducer"
COMPILING: Final = f"cp THIS_FILE.java {CLASS}.java && javac {CLASS}.java"
#: How a test begins as long as nobody has made it their own.
OPENING: Final = rb"/\*\n \* @test\n(?: \* [^\n]*\n)*? \* [^\n]*schedfuzz"
_G1: Final = "-XX:+UseG1GC"
_COLLECTOR: Final = re.compile(r"-XX:\+Use(\w+)GC")
_UNLOCK: Final = "-XX:+UnlockDiagnosticVMOptions"
# Every build with a JIT takes these, and every build with C2 takes the second sort without unlocking.
_EVERYWHERE: Final = re.compile(
    r"-XX:[+-]?(Compile(Command|Threshold)=.*|Tier.*|Use\w+GC|UseOnStackReplacement)|-(?!XX).*"
)
_UNLOCKED: Final = re.compile(r"-XX:[+-]?(Loop(MaxUnroll|UnrollLimit|StripMiningIter)|PerMethodTrapLimit)=.*")
_ONCE_EXPERIMENTAL: Final = re.compile(r"-XX:(-UseJVMCICompiler|[+-]Use(ZGC|ShenandoahGC|CompactObjectHeaders))")
# The options that only make a search faster, or its programs independent. Each pattern's options are dropped together.
_OF_THE_SEARCH: Final = (
    *(
        r"-Xmx256m",
        r".*,CompileThresholdScaling,.*",
        r".*=inline,.*",
        r"-XX:-DontCompileHugeMethods",
        r".*=dontinline,.*",
    ),
    *(re.escape(_G1), r"-XX:-TieredCompilation", r"-XX:-UseOnStackReplacement"),
)
_THRESHOLDS: Final = r"-XX:(CompileThreshold|Tier\d\w+|OnStackReplacePercentage)=.*|-XX:-ProfileInterpreter"
# The JVM's own thresholds are about this many times those of a search.
_SLOWER: Final = 200
# A method stays under the 8,000 bytes of a huge one with this many statements and terms, unless it has a `finally`.
_SMALL: Final = 300
_ELEMENTS_SHOWN: Final = 4
# It leaves room for a longer name of the class.
_WIDTH: Final = 100
_MESSAGE: Final = re.compile(
    r"(?:RuntimeException|AssertionError): (run\(.*?\)): (.*?) = (.*?)(?:, expected (.*))?$", re.M
)

_Step = Callable[[JavaTest], JavaTest]


def with_options(test: JavaTest, options: Sequence[str]) -> JavaTest:
    """Leaves out those that have nothing to act on in this program."""
    program, nodes = test.program, tree.nodes(test.program)
    tested = JtregClass(test).tested()
    idle = [r".*=quiet"]
    idle += [] if any(isinstance(node, tree.Call) for node in nodes) else [r".*=dontinline,.*::call\*"]
    idle += [] if "UNSAFE." in tested else [r"-Dsun\.misc\.unsafe\..*"]
    idle += [f".*=inline,{re.escape(methods)}" for methods, use in LIBRARY.items() if not re.search(use, tested)]
    idle += (
        [] if re.search(r"\.\w+\(|new Obj|new Thrown|(?<!run)_\w+\(", tested) else [r".*,CompileThresholdScaling,.*"]
    )
    is_small = len(nodes) < _SMALL and "finally" not in tested
    idle += ["-XX:-DontCompileHugeMethods"] if is_small else []
    pattern = f"{CLASS}{'*' if program.classes and program.helpers else ''}::run{'*' if program.helpers else ''}"
    named = [each.replace(f"{CLASS}*::run*", pattern).replace(f"{CLASS}*::call", f"{CLASS}::call") for each in options]
    return _without("|".join(idle), replace(test, options=tuple(named)))


def options_of(test: JavaTest) -> list[str]:
    """With what a build needs that lacks one of them, or that has it locked. A debug build would not tell."""
    options = [option for option in test.options if option != _UNLOCK]
    special = [option for option in options if not _EVERYWHERE.fullmatch(option)]
    ahead = ["-XX:+IgnoreUnrecognizedVMOptions"] if special else []
    ahead += [_UNLOCK] if _UNLOCK in test.options and not all(map(_UNLOCKED.fullmatch, special)) else []
    ahead += ["-XX:+UnlockExperimentalVMOptions"] if any(map(_ONCE_EXPERIMENTAL.fullmatch, options)) else []
    return ahead + options


def jtreg_source(test: JavaTest, header: Sequence[str]) -> str:
    """The header's first paragraph is the test's summary, and the rest a comment."""
    source, options = JtregClass(test).jtreg_source(CLASS), options_of(test)
    summary, _, rest = "\n".join(header).partition("\n\n")
    tags = ["@test", f"@summary {summary.replace('@', '(at)') or 'Written by schedfuzz.'}"]
    collectors = [found[1] for found in map(_COLLECTOR.fullmatch, options) if found]
    tags += [f'@requires vm.gc == "{name}" | vm.gc == "null"' for name in collectors]
    tags += ["@modules jdk.unsupported"] if "sun.misc.Unsafe" in source else []
    # Another build may need another seed, and without one each run of the test picks its own.
    for run in dict.fromkeys([tuple(options), tuple([each for each in options if "StressSeed=" not in each])]):
        words = [f'"{option}"' if " " in option else option for option in run]
        tags.append(" ".join(["@run", "main/othervm", *words, CLASS]))
    lines = [line for tag in tags for line in _wrapped(tag)]
    block = "".join([f" *{line[2:].replace('*/', '* /')}\n" for line in comment(lines).splitlines()])
    return f"/*\n{block} */\n\n{comment(rest.splitlines())}{source}"


def renamed(source: str, name: str) -> str:
    """Only the comments and the heading name the class. A string of the program stays as it is."""
    comments, heading, body = source.partition(f"\npublic class {CLASS} {{")
    # A finding's file is named after its bug, and so must be copied for javac.
    comments = comments.replace(COMPILING, f"javac {CLASS}.java")
    return re.sub(rf"\b{CLASS}\b", name, comments + heading) + body


def wrong_value(test: JavaTest, output: str) -> WrongValue | None:
    if not (found := _failed_check(test, output)):
        return None
    row, place, differences = found
    more = f" and {len(differences) - _ELEMENTS_SHOWN:,} more" if len(differences) > _ELEMENTS_SHOWN else ""
    shown = [(place if index is None else f"{place}[{index}]", *values) for index, *values in differences]
    sides = [[f"{name} = {values[side]}" for name, *values in shown[:_ELEMENTS_SHOWN]] for side in (0, 1)]
    return WrongValue(JtregClass(test).call(row), *(", ".join(side) + more for side in sides))


def _failed_check(test: JavaTest, output: str) -> tuple[Row, str, list[tuple[int | None, str, str]]] | None:
    """The row and the place, and then the expected and the actual value: of the place, or of each wrong element."""
    if not (message := _MESSAGE.search(output)):
        return None
    call, name, got, expected = message.groups()
    written = JtregClass(test)
    row = next(row for loop in test.loops for row in loop.rows if written.call(row) == call)
    if expected is not None:
        return row, name, [(None, expected, got)]
    place, right = written.memory(row)[name]
    type, texts = ELEMENTS[tree.type_of(place)].promoted, re.findall(r"[^\s,\[\]]+", got)
    if len(texts) != len(right):
        return row, name, [(None, f"{len(right)} elements", f"{len(texts)} elements")]
    pairs = enumerate(zip(right, [from_text(type, text) for text in texts], strict=True))
    return row, name, [(n, to_text(type, a), to_text(type, b)) for n, (a, b) in pairs if observable(a) != observable(b)]


def trimmed(test: JavaTest, output: str, still_fails: Callable[[JavaTest], bool]) -> JavaTest:
    """Without what the failure, which printed `output`, does not need. Most steps succeed, so they go by halves."""
    groups = [list(_steps(test, output))]
    while groups:
        steps = groups.pop()
        if (candidate := reduce(lambda so_far, step: step(so_far), steps, test)) == test:
            continue
        # A small machine picks the serial collector, so only a test that fails there too may leave G1 unnamed.
        serial = ("-XX:+UseSerialGC",) if not any(map(_COLLECTOR.fullmatch, candidate.options)) else ()
        if still_fails(replace(candidate, options=(*candidate.options, *serial))):
            test = candidate
        elif len(steps) > 1:
            groups += steps[len(steps) // 2 :], steps[: len(steps) // 2]
    return test


def _steps(test: JavaTest, output: str) -> Iterator[_Step]:
    rows, checked = [test.loops[-1].rows[0]], tuple[tuple[str, tuple[int, ...]], ...]()
    if found := _failed_check(test, output):
        row, place, differences = found
        elements = tuple([index for index, *_ in differences[:_ELEMENTS_SHOWN] if index is not None])
        rows, checked = [row], () if place == RESULT else ((place, elements),)
    yield lambda test: replace(test, checked=checked)
    yield lambda test: replace(test, is_verbatim=False)
    yield lambda test: replace(test, is_preloaded=False)
    calls = sum(loop.count * len(loop.rows) for loop in test.loops)
    yield lambda test: replace(test, loops=(replace(test.loops[-1], count=calls, rows=tuple(rows)),))
    yield from (partial(_without, pattern) for pattern in _OF_THE_SEARCH)
    yield _with_default_thresholds
    if "-Xcomp" in test.options:
        yield lambda test: replace(test, loops=tuple([replace(loop, count=1) for loop in test.loops]))


def _without(pattern: str, test: JavaTest) -> JavaTest:
    return replace(test, options=tuple([option for option in test.options if not re.fullmatch(pattern, option)]))


def _with_default_thresholds(test: JavaTest) -> JavaTest:
    if (plain := _without(_THRESHOLDS, test)) == test or any(loop.collections for loop in test.loops):
        return test
    return replace(plain, loops=tuple([replace(loop, count=loop.count * _SLOWER) for loop in test.loops]))


def _wrapped(tag: str) -> list[str]:
    indent = " " * (tag.index(" ") + 1 if " " in tag else 0)
    return wrap(tag, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
