"""Case files: a program under a header of comments. A bare program is a case that expects nothing."""

import json
import re
import zlib
from difflib import get_close_matches
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from harness.files import read_text
from harness.language.features import NONE, VERSION_2, features_of
from harness.language.syntax.parser import MAX_PROGRAM_BYTES, parse
from harness.language.syntax.printer import render, render_inline
from harness.language.tree import Program
from harness.replay.expectations import Expectation
from harness.replay.header import format_expectation, parse_expectation
from harness.targets.table import DEFAULT
from harness.text import one_line
from oracles.errors import InputError

VERSIONS: Final = ("1", "2", "3")
_VERSION_KEY: Final = "schedfuzz-case"
_KEYS: Final = (_VERSION_KEY, "origin", "bug", "link", "expect", "when", "shape", "error", "note")
REDUCED: Final = "schedfuzz reduce"
ADDED: Final = "schedfuzz corpus add"
_GENERATED_ORIGIN: Final = re.compile(rf"{REDUCED}|{ADDED}|\w+ engine, seed \d+, case \d+(, reduced)?")
_DIRECTIVE = re.compile(r"\s*//\s*([a-z-]+)\s*:\s*(.*)")
_CHECKSUM: Final = re.compile(r"^// checksum: ([0-9a-f]{8})\n", re.MULTILINE)


class Case(Struct, frozen=True):
    program: Program
    origin: str = ""
    expectations: tuple[Expectation, ...] = ()
    #: Other reduced programs with the same failure. Accepting the case accepts them too.
    shapes: tuple[Program, ...] = ()
    #: Prose for the reader, a line each.
    notes: tuple[str, ...] = ()
    #: For a crash, the errors that accepting the case accepts, without their numbers and quoted parts.
    errors: tuple[str, ...] = ()
    #: The bug's name, and where it is tracked.
    bug: str = ""
    link: str = ""
    #: Accepting the case accepts each witness that has all the traits of one of these.
    rules: tuple[frozenset[str], ...] = ()
    #: All of a file that is no directive, so that rewriting the header keeps the author's comments and layout.
    text: str | None = None
    #: Whether schedfuzz wrote all of it. Such a file carries a checksum, which any edit of its words breaks.
    is_generated: bool = True

    @property
    def has_comments(self) -> bool:
        """A checksum that no longer matches is kept as a comment, so an edited case has one for good."""
        return "//" in (self.text or "")

    @property
    def may_be_deleted(self) -> bool:
        """Whether schedfuzz made it, and it holds no words that may be a user's."""
        is_annotated = self.has_comments or self.notes or self.link or self.bug
        return bool(_GENERATED_ORIGIN.fullmatch(self.origin)) and (self.is_generated or not is_annotated)

    def render(self) -> str:
        features = NONE.union(*map(features_of, (self.program, *self.shapes)))
        names_target = any(expectation.variant.target != DEFAULT for expectation in self.expectations)
        version = 3 if features - VERSION_2 else 2 if features or names_target else 1
        lines = [f"{_VERSION_KEY}: {version}", *([f"origin: {self.origin}"] if self.origin else [])]
        lines += [f"{key}: {value}" for key, value in (("bug", self.bug), ("link", self.link)) if value]
        lines += [f"expect: {format_expectation(expectation)}" for expectation in self.expectations]
        lines += [f"when: {json.dumps(sorted(rule))}" for rule in self.rules]
        lines += [f"shape: {render_inline(shape)}" for shape in self.shapes]
        lines += [f"error: {error}" for error in self.errors]
        lines += [f"note: {note}" for note in self.notes]
        # A subject's output ends up here, and must not be able to start a line of its own.
        header = "".join(f"// {one_line(line)}\n" for line in lines)
        body = f"\n{render(self.program)}" if self.text is None else self.text
        checksum = f"// checksum: {_checksum(header + body)}\n" if self.is_generated and self.origin else ""
        return header + checksum + body


def _checksum(text: str) -> str:
    """Ignores white space, which editors and version control change without being asked."""
    return f"{zlib.crc32(''.join(text.split()).encode(errors='replace')):08x}"


def read_case(path: Path) -> Case:
    if path.suffix.lower() == ".json":
        raise InputError(f"{path}: this takes case files, and a graph is none")
    return parse_case(read_text(path, MAX_PROGRAM_BYTES), str(path))


def parse_case(text: str, source: str) -> Case:
    fields: dict[str, list[str]] = {key: [] for key in _KEYS}
    expectations, shapes, rules, rest = [], [], [], []
    in_header = True
    stamp = _CHECKSUM.search(text)
    is_generated = stamp is not None and stamp[1] == _checksum(text.replace(stamp[0], "", 1))
    for number, line in enumerate(text.split("\n"), 1):
        in_header = in_header and (not line.strip() or line.lstrip().startswith("//"))
        match = _DIRECTIVE.match(line) if in_header else None
        key, value = (match[1], match[2].strip()) if match else ("", "")
        try:
            if key == _VERSION_KEY and value not in VERSIONS:
                raise InputError(f"the case has version {value[:20]!r}; this release reads {', '.join(VERSIONS)}")
            if key != _VERSION_KEY and not fields[_VERSION_KEY]:
                if key == "expect" and "=" in value:
                    raise InputError(f"a header must begin with `// {_VERSION_KEY}: 1`")
                key = ""
            if key == "expect":
                expectations.append(parse_expectation(value))
            elif key == "shape":
                shapes.append(parse(value, "shape"))
            elif key == "when" and (rule := _rule(value, must_parse=bool(fields["bug"]))) is not None:
                rules.append(rule)
            elif key == "when" or (key in ("bug", "link") and fields[key]):
                key = ""  # A comment of the author's.
            elif "=" in value and get_close_matches(key, ["expect"]):
                raise InputError(f"unknown directive {key!r}; did you mean 'expect'?")
        except InputError as error:
            raise InputError(f"{source}:{number}:{match.start(2) + 1 if match else 1}: {error}") from None
        if key in fields:
            fields[key].append(value)
        elif not (is_generated and key == "checksum"):
            rest.append(line)
    origin, notes, errors = " ".join(fields["origin"]), tuple(fields["note"]), tuple(fields["error"])
    about = "".join(fields["bug"]), "".join(fields["link"]), tuple(rules)
    program, body = parse(text, source), "\n".join(rest)
    return Case(program, origin, tuple(expectations), tuple(shapes), notes, errors, *about, body, is_generated)


def _rule(text: str, must_parse: bool) -> frozenset[str] | None:
    """None for prose. `when:` was a legal comment in 1.0.0, so only a named bug's damaged list is an error."""
    try:
        return msgspec.json.decode(text, type=frozenset[str])
    except msgspec.DecodeError as error:
        if must_parse and re.match(r'\[\s*"', text):
            raise InputError(f"`when:` takes a JSON list of traits: {error}") from None
        return None
