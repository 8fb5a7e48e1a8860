"""The bugs that a `--known` corpus accepts. A case accepts what its header says, and nothing else."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from harness.language import edits
from harness.language.tree import Program
from harness.reduce.rules import Rule
from harness.replay.corpus import read_corpus
from harness.replay.expectations import Fails
from harness.targets.edges import family_of
from harness.targets.target import HARNESS, Failure, Traits, Variant


class AcceptedBug(Struct, frozen=True):
    """One expected failure of one case. Several may share a name."""

    name: str
    link: str
    note: str
    case: str
    expected: Fails
    #: Its `when` lines. Without any, it is known by what its programs and errors show.
    rules: tuple[Rule, ...]
    programs: tuple[Program, ...]
    errors: tuple[str, ...]

    def concerns(self, failure: Failure, variant: Variant) -> bool:
        """Whether it is of this subject and kind. A wrong result that no oracle explains has only its variant."""
        own = self.expected.variant
        is_its = own == variant if failure.subject == HARNESS else failure.subject in self.subjects
        return is_its and family_of(failure.kind) == family_of(self.expected.kind)

    @property
    def subjects(self) -> set[str]:
        variant = self.expected.variant
        return {variant.target, *(value for key, value in variant.settings if not key.startswith("other-"))}

    def covers(self, witness: Traits) -> bool:
        return any(rule <= witness for rule in self.rules)

    def has_program(self, program: Program) -> bool:
        """Up to the names of locals, locations, parameters and labels."""
        return edits.renamed(program) in map(edits.renamed, self.programs)


def accepted_bugs(paths: Sequence[Path]) -> Iterator[AcceptedBug]:
    for path, case in read_corpus(paths).items():
        for expected in case.expectations:
            if isinstance(expected, Fails) and not expected.defects:
                about = case.bug or path.stem, case.link, " ".join(case.notes), str(path)
                yield AcceptedBug(*about, expected, case.rules, (case.program, *case.shapes), case.errors)
