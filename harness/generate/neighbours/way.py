"""What every way of varying a program gives."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from harness.language import mentions
from harness.language.tree import Param, Program, Type
from oracles.types import INT


class Aspect(Struct, frozen=True):
    """One respect in which a part of a program can differ."""

    #: The keyword under which the edit takes one of the `others`.
    key: str
    #: The value that the program has.
    own: str
    values: Iterable[str]

    @property
    def others(self) -> list[str]:
        return [value for value in self.values if value != self.own]


class Way(Struct, frozen=True):
    """The aspects of one part of a program."""

    part: str
    aspects: tuple[Aspect, ...]
    #: Takes a program that has the part, and the changed aspects. If they do not fit, gives None or an invalid one.
    edit: Callable[..., Program | None]

    def name_of(self, aspect: Aspect) -> str:
        return f"{aspect.key} of {self.part}"


def new_parameter(program: Program, type: Type = INT) -> Param:
    return Param(max(mentions.parameters(program), default=-1) + 1, type)
