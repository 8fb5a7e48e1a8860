"""What every way of varying a case gives."""

from collections.abc import Callable, Sequence
from typing import Final, Generic, TypeVar

from msgspec import Struct

from harness.language import mentions
from harness.language.tree import Param, Program, Type
from oracles.types import INT

T = TypeVar("T")
AS_IT_IS: Final = "as it is"


class Aspect(Struct, frozen=True):
    """One respect in which a part of a case can differ."""

    #: The keyword under which the edit takes one of the `others`.
    key: str
    #: The value that the case has.
    own: str
    values: Sequence[str]

    @property
    def others(self) -> list[str]:
        return [value for value in self.values if value != self.own]


class Way(Struct, Generic[T], frozen=True):
    """The aspects of one part of a program, or those of a variant."""

    part: str
    aspects: tuple[Aspect, ...]
    #: Takes a program that has the part, and the changed aspects. If they do not fit, gives None or an invalid one.
    edit: Callable[..., T | None]

    def name_of(self, key: str) -> str:
        return f"{key} of {self.part}" if self.part else key


def new_parameter(program: Program, type: Type = INT, skipped: int = 0) -> Param:
    return Param(max(mentions.parameters(program), default=-1) + 1 + skipped, type)
