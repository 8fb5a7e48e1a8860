"""The `around` engine: the neighbours of one case. Each depends on the seed and its index alone.

The case itself comes first, then each change of one aspect, and then changes of several aspects at once. All but
one of those are changes that the failure has survived alone, so that the remaining one is what decides. Among them are
the mutants and the variations that also serve to find signatures, whose changes have no names.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, Final

from msgspec import Struct

from harness.dedup.variations import variations
from harness.engines.engine import Engine, Search
from harness.engines.origin import Origin
from harness.engines.settings import settings
from harness.generate.choices import Pick, Swarm, seeded
from harness.generate.mutate import mutate
from harness.generate.neighbours.locations import locations, references
from harness.generate.neighbours.loops import loops
from harness.generate.neighbours.nesting import nesting
from harness.generate.neighbours.way import Way
from harness.language.features import Feature, features_of
from harness.language.tree import Program
from harness.language.validity import is_valid
from harness.targets.target import Failure, Job, Variant
from oracles.errors import InputError

# In the order in which their edits apply. Each leaves the parts of the later ones recognisable.
_WAYS: Final = (locations, references, loops, nesting)
OTHER_EDIT: Final = "other edit"
# Of the later neighbours: how many aspects change at once, or which edit takes their place.
_CHANGES: Final[tuple[int | str, ...]] = (2, 2, 2, 2, 2, 3, 3, 3, 4, "a variation", "a variation", "a mutation")
_ATTEMPTS: Final = 8
#: When this is sought a JIT tries several seeds, and no target skips a check, since any fault may end in it.
ANY_FAILURE: Final = Failure("", "wrong-result")

#: By the name of an aspect, its value.
Values = Mapping[str, str]


class Neighbour(Struct, frozen=True):
    program: Program
    variant: Variant
    changes: Values
    #: Of each aspect that it is known to have, changed or not.
    values: Values


class Around(Engine):
    range_size = 32

    @classmethod
    def ranges(cls, search: Search, workers: int, batch_size: int) -> Iterator[range]:
        """Short ones, since many neighbours fail, and each of those is examined before its range is done."""
        return super().ranges(search, workers, min(batch_size, cls.range_size))

    @classmethod
    def job_at(cls, search: Search, index: int) -> Job:
        neighbour = neighbours_of(search).at(index)
        return Job(neighbour.program, neighbour.variant, seeking=ANY_FAILURE)


def neighbours_of(search: Search) -> "Neighbours":
    assert search.around is not None
    return _neighbours(search.around, search.seed, search.features)


class Neighbours:
    def __init__(self, origin: Origin, seed: int, features: frozenset[Feature]) -> None:
        self._origin, self._seed, self._features = origin, seed, features | features_of(origin.program)
        self._ways = [way for ways_of in _WAYS for way in ways_of(origin.program)]
        ways: list[Way[Any]] = [*self._ways, settings(origin.variant, origin.sample, seeded(seed))]
        aspects = {way.name_of(aspect.key): aspect for way in ways for aspect in way.aspects}
        #: The case's own value of each aspect.
        self.own = {name: aspect.own for name, aspect in aspects.items()} | {OTHER_EDIT: "none"}
        singles = [(name, value) for name, aspect in aspects.items() for value in aspect.others]
        self._made = {each: made for each in singles if (made := self._changed(dict([each]), seeded(seed)))}
        #: The changes of the neighbours from index 1 on.
        self.singles = list(self._made)
        self.at = lru_cache(maxsize=1024)(self._at)

    @property
    def aspects(self) -> dict[str, list[str]]:
        """Those that can be judged, each with the case's own value and then the others.

        One cannot if it changes only together with another, whose change alone makes the case pass.
        """
        kept = set(self._origin.kept_by or self.singles)
        judged = {each[0] for each, made in self._made.items() if made.changes.items() - {each} <= kept}
        changes = [each for each in self.singles if each[0] in judged]
        values: dict[str, list[str]] = {}
        for name, value in (*changes, *((OTHER_EDIT, each) for each in _CHANGES if isinstance(each, str))):
            values.setdefault(name, [self.own[name]]).append(value)
        return {name: [*dict.fromkeys(each)] for name, each in values.items()}

    def _at(self, index: int) -> Neighbour:
        pick = seeded(self._seed, index)
        if index <= len(self.singles) and (found := self._changed(dict(self.singles[index - 1 : index]), pick)):
            return found
        swarm, turn = Swarm(pick), index % max(1, len(self.singles))
        for _ in range(_ATTEMPTS):
            if isinstance(changes := swarm.one_of(_CHANGES), str):
                return self._edited(changes, pick)
            others = swarm.sample(self._origin.kept_by or self.singles, changes - 1)
            if found := self._changed(dict([*others, *self.singles[turn : turn + 1]]), pick):
                return found
        return self._edited("a mutation", pick)

    def _changed(self, wanted: Values, pick: Pick) -> Neighbour | None:
        """None if the changes do not fit together."""
        program, changes = self._origin.program, dict[str, str]()
        for way in self._ways:
            edits = ((new, made) for new, made in _edits(way, program, wanted) if self._is_allowed(new))
            if (edited := next(edits, None)) is None:
                return None
            program, changes = edited[0], changes | edited[1]
        own = self._origin.variant
        for variant, made in _edits(settings(own, self._origin.sample, pick), own, wanted):
            try:
                checked = self._origin.target_kind.checked(variant, may_be_general=False)
            except InputError:
                continue
            return Neighbour(program, checked, changes | made, self.own | changes | made)
        return None

    def _is_allowed(self, program: Program) -> bool:
        return is_valid(program) and features_of(program) <= self._features

    def _edited(self, edit: str, pick: Pick) -> Neighbour:
        """It may have changed any aspect of the program, so it counts under none."""
        if edit == "a variation" and self._variations:
            program = Swarm(pick).one_of(self._variations)
        else:
            edit, program = "a mutation", mutate(self._origin.program, pick, features=self._features)
        return Neighbour(program, self._origin.variant, {OTHER_EDIT: edit}, {OTHER_EDIT: edit})

    @cached_property
    def _variations(self) -> list[Program]:
        return [each for each in variations(self._origin.program) if features_of(each) <= self._features]


_neighbours: Final = lru_cache(maxsize=2)(Neighbours)


def _edits(way: Way[Any], before: object, wanted: Values) -> Iterator[tuple[Any, dict[str, str]]]:
    """With the changes that concern this way. Some need one more, as a byte needs an array, so those edits follow."""
    changes = {each.key: wanted[name] for each in way.aspects if (name := way.name_of(each.key)) in wanted}
    if not changes:
        yield before, {}
        return
    further = [{each.key: value} for each in way.aspects if each.key not in changes for value in each.others]
    for made in (changes | more for more in ({}, *further)):
        if (after := way.edit(before, **made)) is not None:
            yield after, {way.name_of(key): value for key, value in made.items()}
