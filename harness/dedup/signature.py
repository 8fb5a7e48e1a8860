"""What identifies a bug on any target, and the one test of whether a failure fits it."""

import re
from collections.abc import Collection, Iterable
from itertools import count
from typing import Final

from msgspec import Struct

_ERROR: Final = "error: "
_FRAME: Final = "frame: "
_HIDDEN: Final = "hidden by: "
_LONGEST_NAME: Final = 40
_FILLERS: Final = frozenset({"a", "is", "number", "of", "s", "the"})


class Signature(Struct, frozen=True):
    """A target states the `error` and the `frame` of a failure. Experiments find the rest."""

    #: The exception's type or the signal, and the assertion's text. Never a line number, an offset or an address.
    error: str = ""
    #: The innermost function of the subject's own.
    frame: str = ""
    #: The optimizations that each hide the failure when they are switched off.
    hidden_by: frozenset[str] = frozenset()
    #: Attributes of the overlooked kill for a stale read, and otherwise of the program. The signature of a bug lists
    #: those that the bug needs, and that of a single failure all that it has.
    needs: frozenset[str] = frozenset()
    #: The optimizations without which a bug still shows. They are not stored: each run finds them from the bug's case.
    survives: frozenset[str] = frozenset()

    @property
    def is_of_jit(self) -> bool:
        """Whether optimizations were switched off to find it."""
        return bool(self.hidden_by or self.survives)


def matches(bug: Signature, failure: Signature) -> bool:
    """Whether the failure has all that the bug has, and needs no optimization that the bug can do without."""
    is_same_error = (bug.error, bug.frame) == (failure.error, failure.frame)
    is_hidden_alike = bug.hidden_by <= failure.hidden_by and bug.survives.isdisjoint(failure.hidden_by)
    return is_same_error and is_hidden_alike and bug.needs <= failure.needs


def hiding_any(forms: Iterable[Signature]) -> frozenset[str]:
    """The optimizations that hide some form of a bug. That one of them hides a failure says nothing against the bug."""
    return frozenset([name for form in forms for name in form.hidden_by])


def to_words(signature: Signature) -> list[str]:
    """The form that a `when` line and a summary store."""
    located = [f"{key}{value}" for key, value in ((_ERROR, signature.error), (_FRAME, signature.frame)) if value]
    return sorted([*located, *(f"{_HIDDEN}{name}" for name in signature.hidden_by), *signature.needs])


def from_words(words: Iterable[str]) -> Signature:
    rest = set(words)

    def take(key: str) -> list[str]:
        found = sorted(word for word in rest if word.startswith(key))
        rest.difference_update(found)
        return [word.removeprefix(key) for word in found]

    return Signature("".join(take(_ERROR)), "".join(take(_FRAME)), frozenset(take(_HIDDEN)), frozenset(rest))


def name_of(signature: Signature, taken: Collection[str]) -> str:
    """A few words that a person can say: where it crashes, or what hides it, or else what it needs."""
    if signature.frame:
        phrases = [f"{signature.error.partition(':')[0]} in {signature.frame.split()[0]}"]
    else:
        phrases = [signature.error, *sorted(signature.hidden_by), *sorted(signature.needs, key=_longest_first)]
    name = ""
    for words in filter(None, map(_words, phrases)):
        longer = "-".join([name, *words] if name else words)
        if len(longer) > _LONGEST_NAME:
            name = name or longer[: _LONGEST_NAME + 1].rpartition("-")[0] or longer[:_LONGEST_NAME]
            break
        name = longer
    name = name or "always"
    return next(each for n in count(1) if (each := f"{name}-{n}" if n > 1 else name) not in taken)


def _words(phrase: str) -> list[str]:
    return [word for word in re.findall("[a-z0-9]+", phrase.lower()) if word not in _FILLERS]


def _longest_first(phrase: str) -> tuple[int, str]:
    """A long attribute says most."""
    return -len(phrase), phrase
