"""The expectations in a case's header, and checking them against a run."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.language.tree import Program
from harness.targets.composite import CompositeTarget
from harness.targets.sessions import Sessions
from harness.targets.target import Divergence, Failure, Job, Observation, Result, Source, Target, Variant, is_our_fault


class Clean(Struct, frozen=True):
    """No failure, under each value of the settings that the variant leaves out."""

    variant: Variant


class Fails(Struct, frozen=True):
    variant: Variant
    kind: str
    defects: tuple[str, ...] = ()


class ReadInBlock(Struct, frozen=True):
    """The read stands in this block. None if it stands nowhere."""

    variant: Variant
    read: int
    block: int | None


class Diverges(Struct, frozen=True):
    """`cls` is None if the variant's two subjects agree."""

    variant: Variant
    cls: str | None


Expectation = Clean | Fails | ReadInBlock | Diverges


class NotChecked(Exception):
    """The target cannot take the program, or proved nothing about it."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"{result.status}: {result.reason}")
        self.is_unsupported = result.status == "unsupported"


def expectations_of(kind: type[Target], seen: Observation) -> tuple[Expectation, ...]:
    """The subject fails or diverges as it did and, if repairs explain that, is clean with all of its repairs."""
    what = seen.what
    if isinstance(what, Divergence):
        return (Diverges(seen.variant, what.cls),)
    if is_our_fault(what):
        return ()
    fails, repaired = Fails(seen.variant, what.kind, what.defects), None
    if what.defects and issubclass(kind, CompositeTarget):
        repaired = kind.repaired(seen.variant, what)
    return (fails, Clean(repaired)) if repaired else (fails,)


def implied_by(stated: Sequence[Expectation], sessions: Sessions) -> list[Clean]:
    """Each named subject that a header does not mention must be clean."""
    mentioned = {each for expected in stated for each in sessions.general(expected.variant)}
    return [Clean(subject.variant) for subject in sessions.named if subject.variant not in mentioned]


def job_for(expected: Fails | Diverges, source: Source) -> Job:
    """A header does not say which subject is to blame, so the failure that is sought names none."""
    if isinstance(expected, Fails):
        return Job(source, expected.variant, seeking=Failure("", expected.kind, expected.defects))
    return Job(source, expected.variant, seeking="any divergence")


def observe(expected: Expectation, program: Program, sessions: Sessions) -> tuple[Expectation, str]:
    """What really happens, in the form of an expectation, and its explanation. Raises `NotChecked`."""

    def checked(job: Job) -> Result:
        result = sessions[expected.variant.target].result(job)
        if result.status not in ("passed", "failed"):
            raise NotChecked(result)
        return result

    def failures(job: Job) -> dict[Fails, str]:
        seen = checked(job).observations
        return {
            Fails(s.variant, s.what.kind, s.what.defects): s.explanation for s in seen if isinstance(s.what, Failure)
        }

    if isinstance(expected, ReadInBlock):
        blocks = checked(Job(program, expected.variant, explain=True)).graphs.blocks
        return replace(expected, block=blocks.get(expected.read)), ""
    if isinstance(expected, Diverges):
        found = [seen.what for seen in checked(job_for(expected, program)).observations]
        return replace(expected, cls=next((what.cls for what in found if isinstance(what, Divergence)), None)), ""
    sought = failures(job_for(expected, program)) if isinstance(expected, Fails) else {}
    if any(replace(each, variant=expected.variant) == expected for each in sought):
        return expected, ""
    if other := failures(Job(program, expected.variant, explain=True)):
        return next(iter(other.items()))
    if isinstance(expected, Clean):
        return expected, ""
    # Once its bug is fixed, a case becomes a regression test for all variants, if all of them pass.
    everywhere = sessions.general(expected.variant)[0]
    return Clean(expected.variant if failures(Job(program, everywhere)) else everywhere), ""
