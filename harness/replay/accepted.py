"""The bugs that a corpus accepts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from msgspec import Struct

from harness.dedup.signature import Signature, from_words
from harness.language.tree import Program
from harness.replay.case import Case
from harness.replay.corpus import read_corpus
from harness.replay.expectations import Fails
from harness.targets.errors import normalized_message
from harness.targets.target import HARNESS, Failure, Observation, family_of

# How earlier releases began the error of a subject that was killed, or that exited.
_SIGNAL: Final = "it died of signal "
_DEATHS: Final = _SIGNAL, "it exited with code "


class AcceptedBug(Struct, frozen=True):
    """One expected failure of one case. Several may share a name."""

    name: str
    link: str
    note: str
    case: str
    expected: Fails
    #: Its `when` lines. Without any, a run finds them from its programs, for a crash only with its `errors`.
    signatures: tuple[Signature, ...]
    programs: tuple[Program, ...]
    errors: tuple[str, ...]

    def concerns(self, seen: Observation) -> bool:
        """Whether it is of this subject and kind. A wrong result that no oracle explains has only its target."""
        what = seen.what
        if not isinstance(what, Failure) or what.family != family_of(self.expected.kind):
            return False
        return (seen.variant.target if what.subject == HARNESS else what.subject) in self.subjects

    def lists_error(self, seen: Observation) -> bool:
        """Earlier releases listed the message without its details, and so named no signal."""
        messages = {normalized_message(text) for text in (seen.explanation, seen.explanation.partition(": ")[2])}
        is_signal = seen.signature.error.startswith("SIG") and any(each.startswith(_SIGNAL) for each in self.errors)
        return is_signal or not self.errors or not {seen.signature.error, *messages}.isdisjoint(self.errors)

    @property
    def subjects(self) -> set[str]:
        variant = self.expected.variant
        return {variant.target, *(value for key, value in variant.settings if not key.startswith("other-"))}


def accepted_bugs(paths: Sequence[Path]) -> Iterator[AcceptedBug]:
    for path, case in read_corpus(paths).items():
        yield from _bugs_of(path, case)


def _bugs_of(path: Path, case: Case) -> Iterator[AcceptedBug]:
    for expected in case.expectations:
        if isinstance(expected, Fails) and not expected.defects:
            about = case.bug or path.stem, case.link, " ".join(case.notes), str(path)
            signatures = tuple([each for rule in case.rules if (each := _signature(rule, expected)) is not None])
            yield AcceptedBug(*about, expected, signatures, (case.program, *case.shapes), case.errors)


def _signature(words: frozenset[str], expected: Fails) -> Signature | None:
    """Also reads the `when` lines of 1.1.0. None for those that say too little, so that its programs decide."""
    signature = from_words(words)
    if signature.needs != words or not words:
        return signature
    if any(word.startswith(_DEATHS) for word in words):
        return None
    if frames := [word for word in words if word.startswith("in ") and len(words) == 2 and expected.kind == "crash"]:
        return Signature(min(words - {frames[0]}), frames[0].removeprefix("in "))
    if any(word.startswith("node ") for word in words):
        return Signature(min(words))
    # A crash now always has an error. The other old lines list the node classes of a reduced program.
    is_old = expected.kind.endswith(("crash", "bailout")) or any(word.startswith("needs ") for word in words)
    return None if is_old else signature
