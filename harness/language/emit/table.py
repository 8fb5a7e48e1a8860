"""The languages that a program can be written in."""

from collections.abc import Callable
from typing import Final

from msgspec import Struct

from harness.language.emit import java, js
from harness.language.tree import Program


class Language(Struct, frozen=True):
    suffix: str
    #: Source that defines `digest`, and a whole program that checks it. Both raise `InputError` past a limit.
    definitions: Callable[[Program], str]
    standalone: Callable[[Program], str]


SOURCE_LANGUAGES: Final = {
    "java": Language(".java", lambda program: java.java_class(program, "Case"), java.standalone),
    "js": Language(".js", lambda program: js.script(program).text, js.standalone),
}
#: How an exported program begins, in any language.
EXPORT_OPENING: Final = rb'// Written by schedfuzz|\{"format": "program", '
