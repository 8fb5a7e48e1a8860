"""What a search around a case has shown. The names of the fields are keys of `summary.json`."""

from collections.abc import Iterable, Mapping
from typing import Final, Literal, Self

from msgspec import Struct, field

from harness.engines.around import OTHER_EDIT
from harness.text import counted

#: Of a neighbour on the build under test. *Failed* is with the case's bug.
Outcome = Literal["passed", "failed", "failed_otherwise", "inconclusive"]
# So many of the neighbours that fail with the fix are listed.
_LISTED: Final = 50
# A fix has mended a value if chance would hardly have spared all its neighbours.
_BY_CHANCE: Final = 0.02


class Outcomes(Struct):
    passed: int = 0
    failed: int = 0
    failed_otherwise: int = 0
    inconclusive: int = 0
    #: With the fix: those that `failed` and still do, and those that `passed` and now fail.
    still_failing: int = 0
    newly_failing: int = 0
    #: Those that `failed`, and on which the fix gave no verdict.
    unproven: int = 0

    @property
    def judged(self) -> int:
        return self.passed + self.failed

    def add(self, other: Self) -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))


class Unfixed(Struct, frozen=True, kw_only=True):
    """A neighbour that fails with the fix."""

    changes: dict[str, str]
    seed: int
    index: int
    program: str
    settings: dict[str, str]
    kind: str
    explanation: str
    #: Whether it passes without the fix.
    newly_failing: bool

    @property
    def case(self) -> str:
        """Relative to the output folder."""
        return f"neighbours/{self.seed}-{self.index}.case"


class Neighbourhood(Struct, kw_only=True):
    case: str
    program: str
    target: str
    settings: dict[str, str]
    #: The name of the case's bug. Empty if the case does not fail.
    bug: str
    #: The name of the `--fixed-by` build on which each neighbour was tried too.
    fixed_by: str = ""
    total: Outcomes = field(default_factory=Outcomes)
    #: By aspect and value, the neighbours that had it. The case's own value comes first.
    aspects: dict[str, dict[str, Outcomes]] = {}
    #: Those with the fewest changes.
    unfixed: list[Unfixed] = []

    def count(self, values: Mapping[str, str], outcomes: Outcomes) -> None:
        self.total.add(outcomes)
        for name in self.aspects.keys() & values:
            self.aspects[name].setdefault(values[name], Outcomes()).add(outcomes)

    def add(self, other: Self) -> None:
        self.total.add(other.total)
        for name, values in other.aspects.items():
            for value, outcomes in values.items():
                self.aspects.setdefault(name, {}).setdefault(value, Outcomes()).add(outcomes)
        self.keep(other.unfixed)

    def keep(self, unfixed: Iterable[Unfixed]) -> None:
        ranked = sorted([*self.unfixed, *unfixed], key=lambda each: (len(each.changes), each.index, each.seed))
        self.unfixed = ranked[:_LISTED]

    @property
    def left(self) -> int:
        return self.total.still_failing + self.total.newly_failing

    @property
    def problems(self) -> list[str]:
        """Why it does not show that the fix is complete."""
        if self.fixed_by and not self.bug:
            return [f"the case does not fail on {self.target}, so it cannot test --fixed-by {self.fixed_by}"]
        failing = counted(self.total.unproven, "failing neighbour")
        return [f"--fixed-by {self.fixed_by} gave no verdict on {failing}"] if self.total.unproven else []

    def _named(self) -> dict[str, dict[str, Outcomes]]:
        """The aspects whose values say what a neighbour is like."""
        return {name: values for name, values in self.aspects.items() if name != OTHER_EDIT}

    def needs(self) -> dict[str, str]:
        """The aspects of which other values were tried, and only the case's own failed."""
        needed = {}
        for name, values in self._named().items():
            (own, outcomes), *others = values.items()
            if outcomes.failed and any(each.judged for _, each in others) and not any(o.failed for _, o in others):
                needed[name] = own
        return needed

    def indifferent(self) -> list[str]:
        """The aspects of which several values were tried, and each failed."""
        judged = {name: [each for each in values.values() if each.judged] for name, values in self._named().items()}
        return [name for name, each in judged.items() if len(each) > 1 and all(one.failed for one in each)]

    def left_by_fix(self) -> dict[str, tuple[list[str], list[str]]]:
        """For each aspect that tells what still fails from what does not: the values that do, and the mended ones.

        The aspect that accounts for most comes first. The others may only go with it.
        """
        if not self.total.still_failing:
            return {}
        found = []
        for name, values in self._named().items():
            left = [value for value, each in values.items() if each.still_failing]
            mended = [value for value, each in values.items() if each.failed and not each.still_failing]
            spared, failed = sum(values[value].failed for value in mended), sum(o.failed for o in values.values())
            share = sum(each.still_failing for each in values.values()) / max(1, failed)
            # Among many values, some are spared by chance, so each must make that unlikely.
            if left and any((1 - share) ** values[value].failed < _BY_CHANCE / len(values) for value in mended):
                found.append((-spared, name, left, mended))
        return {name: (left, mended) for _, name, left, mended in sorted(found)}
