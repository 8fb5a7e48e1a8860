"""What a target adds to the interface if it tests several subjects on graphs, as the pipeline does."""

from collections.abc import Collection, Sequence

from harness.language.tree import Program
from harness.pictures.panel import Panel
from harness.targets.target import Failure, Observation, Target, Variant


class CompositeTarget(Target, frozen=True, kw_only=True):
    """Each of its variants names some of its subjects, and the command line may narrow which variants run."""

    @property
    def scope(self) -> str:
        """How its variants differ from all of them, if they do."""
        raise NotImplementedError

    @property
    def problems(self) -> Sequence[str]:
        """Why a run on it cannot be green, as far as that is known before the run."""
        raise NotImplementedError

    def selects(self, variant: Variant) -> bool:
        """Whether the command line leaves a header's variant in."""
        raise NotImplementedError

    def missing(self, variant: Variant) -> Collection[str]:
        """The flags that would name the outside subjects of a header's variant, where they are not named."""
        raise NotImplementedError

    @classmethod
    def general(cls, variant: Variant) -> Sequence[Variant]:
        """For each subject in `variant`, the variant that stands for all of its runs."""
        raise NotImplementedError

    @classmethod
    def repaired(cls, variant: Variant, failure: Failure) -> Variant | None:
        """The variant that a failure with known defects must leave clean."""
        raise NotImplementedError

    @classmethod
    def panels(cls, program: Program, observation: Observation) -> list[Panel]:
        """A finding's picture, from what was stored with it: nothing is started. Raises `NoPicture`."""
        raise NotImplementedError
