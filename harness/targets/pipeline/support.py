"""Which subjects can take a case. The others are passed over, and that is neither a pass nor a failure."""

from functools import cache, cached_property

from harness.language.features import ALL, NONE, Feature, features_of
from harness.language.graph_features import lacking
from harness.language.tree import Program
from harness.subjects.catalogue import REFERENCE, Role
from harness.targets.pipeline.matrix import Matrix, Selection
from harness.targets.pipeline.setups import ROLES, Setup, form_for
from harness.targets.target import Result, Source
from oracles.graph import DECLARED_FORMS, Form, forms_needed


@cache
def common_features(selection: Selection) -> frozenset[Feature]:
    """What all the selected subjects take."""
    if selection.is_default:
        return NONE  # The historical subjects are among them.
    named = [(role, name) for role in ROLES for name in selection.named(role)]
    return ALL.intersection(*(selection.features_of(*subject) for subject in named))


class Support:
    def __init__(self, source: Source, selection: Selection) -> None:
        self._source, self._selection = source, selection
        self._forms = frozenset[Form]() if isinstance(source, Program) else source.derived(forms_needed)
        #: The subjects that were asked about and cannot take the case, with the features or forms that they lack.
        self.refusals: dict[tuple[Role, str], frozenset[str]] = {}

    def takes(self, setup: Setup) -> bool:
        for role in ROLES:
            name = setup.subject(role)
            has = self._selection.features_of(role, name)
            if missing := self._lacking(has):
                self.refusals[role, name] = missing
                return False
        needed = self._forms | DECLARED_FORMS.get(form_for(setup.scheduler, setup.form), frozenset())
        if undeclared := needed.difference(self._selection.forms_of(setup.scheduler)):
            self.refusals["scheduler", setup.scheduler] = undeclared
        return not undeclared

    def takes_sides(self, setup: Setup, other: Setup) -> bool:
        """`reference` is the other side by default. It takes every program, and sits out a graph of version 4."""
        return self.takes(setup) and (other.name == REFERENCE or self.takes(other))

    def narrowed(self, matrix: Matrix) -> Matrix | None:
        """None if nothing is left to run."""
        is_declared = self._forms or any(setup.form in DECLARED_FORMS for setup in matrix.setups)
        if not is_declared and not self._lacking(common_features(self._selection)):
            return matrix
        setups = tuple(filter(self.takes, matrix.setups))
        pairs = tuple([pair for pair in matrix.pairs if all(map(self.takes, pair))])
        return Matrix(setups, pairs) if setups else None

    @property
    def counts(self) -> dict[str, int]:
        return {f"unsupported by {name}": 1 for _, name in self.refusals}

    def unsupported(self) -> Result:
        subjects = ", ".join(dict.fromkeys(name for _, name in self.refusals))
        return Result("unsupported", reason=f"it has features that are not given to {subjects}")

    def _lacking(self, has: frozenset[Feature]) -> frozenset[Feature]:
        if has == ALL:
            return NONE
        return self._features - has if isinstance(self._source, Program) else lacking(self._source, has)

    @cached_property
    def _features(self) -> frozenset[Feature]:
        assert isinstance(self._source, Program)
        return features_of(self._source)
