"""Case files: a program under a header of comments. A bare program is a case that expects nothing."""

import json
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from harness.files import read_text
from harness.language.features import NONE, VERSION_2, features_of
from harness.language.parser import MAX_PROGRAM_BYTES, parse
from harness.language.printer import render, render_inline
from harness.language.tree import Program
from harness.replay.expectations import Expectation
from harness.replay.header import format_expectation, parse_expectation
from harness.targets.table import DEFAULT
from oracles.errors import InputError

VERSIONS: Final = ("1", "2", "3")
_VERSION_KEY: Final = "schedfuzz-case"
_KEYS: Final = (_VERSION_KEY, "origin", "bug", "link", "expect", "when", "shape", "error", "note")
REDUCED: Final = "schedfuzz reduce"
ADDED: Final = "schedfuzz corpus add"
_OUR_ORIGINS: Final = re.compile(r"schedfuzz .*|\w+ engine, seed \d+, case \d+(, reduced)?")
_DIRECTIVE = re.compile(r"\s*//\s*([a-z-]+)\s*:\s*(.*)")


class Case(Struct, frozen=True):
    program: Program
    origin: str = ""
    expectations: tuple[Expectation, ...] = ()
    #: Other reduced programs with the same failure. Accepting the case accepts them too.
    shapes: tuple[Program, ...] = ()
    #: Prose for the reader, a line each.
    notes: tuple[str, ...] = ()
    #: For a crash, the outlines of the errors that accepting the case accepts.
    errors: tuple[str, ...] = ()
    #: The bug's name, and where it is tracked.
    bug: str = ""
    link: str = ""
    #: Accepting the case accepts each witness that has all the traits of one of these.
    rules: tuple[frozenset[str], ...] = ()
    #: All of a file that is no directive, so that rewriting the header keeps the author's comments and layout.
    text: str | None = None

    @property
    def has_words(self) -> bool:
        """Whether someone has added a comment, a note or a link. A finding and a reduced case come with one note."""
        own_notes = self.origin != ADDED and bool(_OUR_ORIGINS.fullmatch(self.origin))
        return "//" in (self.text or "") or bool(self.link) or len(self.notes) > own_notes

    @property
    def is_all_ours(self) -> bool:
        return bool(_OUR_ORIGINS.fullmatch(self.origin)) and not self.has_words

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
        # A subject's own words end up here, and must not be able to start a line of their own.
        header = "".join(f"// {''.join(c if c.isprintable() else ' ' for c in line)}\n" for line in lines)
        return header + (f"\n{render(self.program)}" if self.text is None else self.text)


def read_case(path: Path) -> Case:
    if path.suffix.lower() == ".json":
        raise InputError(f"{path}: this takes case files, and a graph is none")
    return parse_case(read_text(path, MAX_PROGRAM_BYTES), str(path))


def parse_case(text: str, source: str) -> Case:
    fields: dict[str, list[str]] = {key: [] for key in _KEYS}
    expectations, shapes, rules, rest = [], [], [], []
    in_header = True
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
            elif key == "when" and value.startswith("["):
                rules.append(_rule(value))
            elif key == "when" or (key in ("bug", "link") and fields[key]):
                key = ""  # A comment of the author's.
            elif "=" in value and get_close_matches(key, ["expect"]):
                raise InputError(f"unknown directive {key!r}; did you mean 'expect'?")
        except InputError as error:
            raise InputError(f"{source}:{number}:{match.start(2) + 1 if match else 1}: {error}") from None
        if key in fields:
            fields[key].append(value)
        else:
            rest.append(line)
    origin, notes, errors = " ".join(fields["origin"]), tuple(fields["note"]), tuple(fields["error"])
    about = "".join(fields["bug"]), "".join(fields["link"]), tuple(rules)
    return Case(parse(text, source), origin, tuple(expectations), tuple(shapes), notes, errors, *about, "\n".join(rest))


def _rule(text: str) -> frozenset[str]:
    try:
        return msgspec.json.decode(text, type=frozenset[str])
    except msgspec.DecodeError as error:
        raise InputError(f"`when:` takes a JSON list of traits: {error}") from None
