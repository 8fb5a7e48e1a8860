"""The ways to vary a variant. They go by a sample of the target's variants, and so know no setting by name."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from harness.generate.choices import Pick, Swarm
from harness.generate.neighbours.way import AS_IT_IS, Aspect, Way
from harness.targets.target import Variant

_NONE: Final = "none"
_DEFAULT: Final = "default"
_DRAWN: Final = "drawn at random"
_FURTHER: Final = "further "
# What has more values than this, such as a seed, is drawn at random, and its values mean nothing.
_MOST_VALUES: Final = 6
_NAME: Final = re.compile(r"[A-Za-z][\w-]*")


def settings(own: Variant, sample: Sequence[Variant], pick: Pick) -> Way[Variant]:
    """A setting is one value, or a list of words such as flags. Each of the case's own words is an aspect."""
    given, values = dict(own.settings), dict[str, list[str]]()
    for key, value in (setting for variant in (own, *sample) for setting in variant.settings):
        values.setdefault(key, []).append(value)
    lists = [key for key in values if any("," in value and _NAME.search(value) for value in values[key])]

    def aspects(key: str) -> Iterator[Aspect]:
        if key in lists:
            for name, word in _words(given.get(key, _NONE)).items():
                if len(alike := {_words(value).get(name, _DEFAULT) for value in values[key]}) <= _MOST_VALUES:
                    yield Aspect(name, word, sorted({*alike, _DEFAULT}))
            yield Aspect(_FURTHER + key, _NONE, [_DRAWN])
        elif all(map(_NAME.fullmatch, values[key])):
            yield Aspect(key, given.get(key, _DEFAULT), [*dict.fromkeys(values[key])])
        else:
            yield Aspect(key, AS_IT_IS if key in given else _DEFAULT, [_DEFAULT, _DRAWN])

    def edit(variant: Variant, /, **changes: str) -> Variant:
        new = {}
        for key, seen in values.items():
            if key in lists:
                further = _words(Swarm(pick).one_of(seen)) if _FURTHER + key in changes else {}
                words = further | {
                    name: changes.get(name, word) for name, word in _words(given.get(key, _NONE)).items()
                }
                new[key] = ",".join([word for word in words.values() if word != _DEFAULT]) or _NONE
            elif (value := changes.get(key, given.get(key, _DEFAULT))) != _DEFAULT:
                new[key] = Swarm(pick).one_of(seen) if value == _DRAWN else value
        return Variant(variant.target, tuple(new.items()))

    return Way("", tuple([aspect for key in values for aspect in aspects(key)]), edit)


def _words(value: str) -> dict[str, str]:
    """By name: that of `+Inline` is `Inline`, and that of `LoopMaxUnroll=8` is `LoopMaxUnroll`."""
    return {name[0]: word for word in value.split(",") if word != _NONE and (name := _NAME.search(word))}
