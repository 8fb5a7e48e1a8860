"""Several targets side by side, each opened when it is first needed."""

from collections.abc import Iterator, Sequence
from typing import Self

from harness.dedup.signature import Signature
from harness.targets.composite import CompositeTarget
from harness.targets.errors import describe_error, normalized_message
from harness.targets.target import HARNESS, Failure, Job, Observation, Result, Session, Subject, Target, Variant


class Sessions:
    def __init__(self, targets: Sequence[Target], *, in_process: bool = False) -> None:
        self.targets = {target.name: target for target in targets}
        self._in_process = in_process
        self._open: dict[str, Session] = {}

    def __getitem__(self, name: str) -> Session:
        if name not in self._open:
            self._open[name] = self.targets[name].open(self._in_process)
        return self._open[name]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def beside(self, others: Sequence[Target]) -> "Sessions":
        """These and some more. The two share their sessions, and closing either closes all."""
        more = Sessions([*self.targets.values(), *others], in_process=self._in_process)
        more._open = self._open
        return more

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    @property
    def named(self) -> list[Subject]:
        return [subject for target in self.targets.values() for subject in target.subjects if subject.named]

    def missing(self, variant: Variant) -> Sequence[str]:
        """The flags without which a header's variant must not run: a file never starts an outside program."""
        target = self.targets.get(variant.target)
        if isinstance(target, CompositeTarget):
            return list(target.missing(variant))
        return [] if target else ["--target", variant.target]

    def selects(self, variant: Variant) -> bool:
        """Whether a header's variant may run, and the command line leaves it in."""
        target = self.targets.get(variant.target)
        return not self.missing(variant) and (not isinstance(target, CompositeTarget) or target.selects(variant))

    def general(self, variant: Variant) -> Sequence[Variant]:
        """For each subject in `variant`, the variant that stands for all of its runs."""
        target = self.targets.get(variant.target)
        return target.general(variant) if isinstance(target, CompositeTarget) else [Variant(variant.target)]

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Result, ...]]:
        """For each job, the result of each target. An exception of our own is a finding, and costs no other job."""
        return zip(*(self.results(name, jobs) for name in self.targets), strict=True)

    def results(self, name: str, jobs: Sequence[Job]) -> Iterator[Result]:
        """Of one target."""
        done = 0
        while done < len(jobs):
            try:
                for result in self[name].run(jobs[done:]):
                    done += 1
                    yield result
                return
            except Exception as error:
                done += 1
                yield lost(Failure(HARNESS, "crash"), Variant(name), describe_error(error))


def lost(failure: Failure, variant: Variant, explanation: str) -> Result:
    """For a job on which the target itself gave no result."""
    seen = Observation(
        what=failure, variant=variant, explanation=explanation, signature=Signature(normalized_message(explanation))
    )
    return Result("failed", [seen])
