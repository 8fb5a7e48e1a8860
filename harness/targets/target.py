"""The interface between the campaign and whatever is under test.

A *target* takes a program and says whether it was treated rightly. `Target` is its description, cheap and
picklable, and `Session` is the running thing. Engines, workers, reduction, replay and the reports are written
against this module and `composite.py`. A new target must define `open` and `run`; all else has a default.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Final, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from harness.analysis.hazards import Context
from harness.dedup.signature import Signature
from harness.language.features import ALL, Feature
from harness.language.tree import Program
from harness.pictures.panel import Panel
from oracles.errors import InputError
from oracles.graph import Graph

Source = Program | Graph
#: Why a failure is not new: it vanishes in a `--fixed-by` build, is in the `--baseline`, or is in a `--known` corpus.
KnownBy = Literal["", "fix", "baseline", "corpus"]
#: *Unsupported*: the target cannot take the program. *Inconclusive*: it ran, but proved nothing.
Status = Literal["passed", "failed", "unsupported", "inconclusive"]
DivergenceClass = Literal["miscompile", "crash", "quality", "neutral"]
CLASSES: Final[tuple[DivergenceClass, ...]] = ("miscompile", "crash", "quality", "neutral")
#: The subject of a failure that is our own fault, or that our static oracles failed to explain.
HARNESS: Final = "harness"


class NoPicture(InputError):
    """With the reason."""


class Variant(Struct, frozen=True, order=True):
    """One way in which a target runs programs, such as a strategy and a form, or a set of JVM flags.

    The settings are the `key=value` words of a case's header. One that leaves some out stands for all of their values.
    """

    target: str
    settings: tuple[tuple[str, str], ...] = ()


class Failure(Struct, frozen=True, order=True):
    """What failures are counted by. With `defects`, a repair of those built-in defects removes it."""

    subject: str
    kind: str
    defects: tuple[str, ...] = ()
    #: A target leaves these empty. The campaign fills them in when it tells bugs apart.
    bug: str = ""
    known_by: KnownBy = ""

    @property
    def family(self) -> str:
        return family_of(self.kind)

    @property
    def unlabelled(self) -> "Failure":
        """As a target gives it."""
        return Failure(self.subject, self.kind, self.defects)


class Divergence(Struct, frozen=True, order=True):
    """Two subjects treat a program differently."""

    subjects: tuple[str, str]
    cls: DivergenceClass


def family_of(kind: str) -> str:
    """The same for the kinds that one bug gives by chance: a broken edge may or may not take a read out of bounds."""
    return "dominance-chain" if kind == "order" else kind


def is_our_fault(what: Failure | Divergence) -> bool:
    """Our own crash, or a lost worker, is no verdict that a job could give again."""
    return isinstance(what, Failure) and what.subject == HARNESS and what.kind != "wrong-result"


def gave_no_answer(failure: Failure) -> bool:
    return failure.kind == "timeout" or failure.kind.endswith("crash")


class Observation(Struct, frozen=True, kw_only=True):
    """A failure or a divergence on one program."""

    what: Failure | Divergence
    #: In which it shows again, with every setting given.
    variant: Variant
    explanation: str = ""
    #: For a crash or a bailout, the error and the frame. Reduction keeps them.
    signature: Signature = Signature()
    #: Each independent fault, where the target can locate them, as with the kills that a scheduler has overlooked.
    faults: tuple[Signature, ...] = ()
    #: Whether it makes a poorer example, as one that took several faulty subjects does. Reduction never makes it so.
    compound: bool = False
    #: Of a divergence: the side that is right or better, and the defects that make the other worse.
    better: str | None = None
    causes: tuple[str, ...] = ()
    #: The rest is needed only for a job with `explain`, and is stored with the finding.
    witness: dict[str, Any] | None = None
    evidence: dict[str, Any] = {}
    #: Written beside the case, by suffix: `{".java": ...}`.
    files: dict[str, bytes] = {}

    def is_like(self, original: "Observation") -> bool:
        kept = (self.what, self.signature, self.better) == (original.what, original.signature, original.better)
        return kept and self.compound <= original.compound


class DefaultFlags(Struct, frozen=True):
    """Whether a failure shows on a VM that gets no flag."""

    fails: bool
    command: str
    #: If it fails: the text of the program, whose loops may have been made longer, and the calls that it was allowed.
    program: str = ""
    calls: int = 0


class Job(Struct, frozen=True):
    source: Source
    #: Without one, the target runs those variants that it picks by `number` alone, or with no number all of them.
    variant: Variant | None = None
    number: int | None = None
    #: Cases that a search runs close together share this. By it a target picks what is costly to change; 0 is plain.
    series: int = 0
    #: The one observation that is wanted, so that the target may skip other work, or try harder.
    seeking: Failure | Divergence | Literal["any divergence"] | None = None
    explain: bool = False
    #: With no number, whether the target may skip what only measures, or only checks its own oracles.
    is_fast: bool = False
    with_controls: bool = False


class Score(Struct, frozen=True):
    """How well a subject placed reads."""

    subject: str
    strategy: str
    reads: int = 0
    placed_best: int = 0
    #: Reads executed by the subject's right schedules, and by `reference` on the same cases and inputs.
    executed: int = 0
    executed_by_reference: int = 0


class GraphResult(Struct, frozen=True):
    """What only a target that judges graphs can say of a job."""

    #: For each subject that gave no answer worth judging, why. One that crashed or hung need not be listed.
    unanswered: Mapping[str, str] = {}
    #: For a job `with_controls`: the attributes of each site at which the subject could have had a located fault.
    controls: Sequence[frozenset[str]] = ()
    #: The numbers of the summary's `reach`.
    reach: Mapping[str, int] = {}
    contexts: frozenset[Context] = frozenset()
    scores: Sequence[Score] = ()
    #: The pairs of subjects whose comparison the run is for, if both got the case.
    compared: Sequence[tuple[str, str]] = ()
    #: The block in which each read stands, for a job with a variant and `explain`.
    blocks: Mapping[int, int | None] = {}


class Result(Struct, frozen=True):
    status: Status
    observations: Sequence[Observation] = ()
    #: Why it is unsupported or inconclusive, in words that do not vary with the program.
    reason: str = ""
    #: The target's own figures, which the summary adds up under its name.
    counts: Mapping[str, int] = {}
    #: The shapes that the case has, such as a loop with several exits.
    shapes: frozenset[str] = frozenset()
    graphs: GraphResult = GraphResult()
    #: Each optimization that the compiler can tell of, and whether it fired.
    optimizations: Mapping[str, bool] = {}
    #: Whether optimized code was entered, and always left through a trap.
    always_traps: bool = False


class Subject(Struct, frozen=True):
    """One of the things that a target tests. Most targets have one, of their own name."""

    name: str
    #: Stands for all the variants in which it runs by itself.
    variant: Variant
    #: Whether the user named it, and whether it is outside schedfuzz.
    named: bool = True
    outside: bool = True


class Comparison(Struct, frozen=True):
    """What `compare` has to say of one target. The observation that is most worth a look comes first."""

    result: Result
    #: The target's entries in the lists of `compare --json`, and its view for people. Both have a plain default.
    json: dict[str, list[dict[str, Any]]] | None = None
    show: Callable[[], None] | None = None
    #: What `compare --write` saves, by suffix. By default the files of the first observation.
    files: Callable[[], Mapping[str, bytes]] | None = None


class Options(Struct, frozen=True, kw_only=True):
    """What the command line says about targets. Each takes what concerns it."""

    targets: Sequence[str] = ()
    target_options: Sequence[str] = ()
    language: str | None = None
    #: The text of `--features`. Without it, an outside phase or scheduler gets only programs of version 1.
    features: str | None = None
    timeout: float | None = None
    #: The last good build, named like the subject or the target that it stands in for.
    baseline: str | None = None
    phases: Sequence[str] = ()
    schedulers: Sequence[str] = ()
    strategies: Sequence[str] = ()
    forms: Sequence[str] = ()
    cross: bool = False
    read_elimination: bool = False


class Session(ABC):
    """Starts its processes on demand, and again after a program has killed them. One thread uses it."""

    @abstractmethod
    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        """A result for each job, in order and streamed, so that a crash names its job. The caller may stop early."""

    def close(self) -> None:  # noqa: B027
        """Stops its processes and removes its files."""

    def result(self, job: Job) -> Result:
        return next(self.run([job]))

    def compare(self, source: Source, also: Sequence[Variant]) -> Comparison:
        """Every variant, and `also` those that the case's header expects something of."""
        results = list(self.run([Job(source, variant, explain=True) for variant in (*also, None)]))
        seen = {each.what: each for result in reversed(results) for each in result.observations}
        return Comparison(Result("failed", list(seen.values())) if seen else results[-1])

    def panels(self, source: Source, variant: Variant | None) -> list[Panel]:
        """What `draw` shows. Raises `NoPicture`."""
        raise NoPicture("this target has no graphs to draw")


class Target(Struct, frozen=True, kw_only=True):
    #: Its row in `table.py`.
    kind: ClassVar[str]
    #: How many jobs are best run together: 1, or dozens where javac is paid for each batch.
    batch_size: ClassVar[int] = 1
    #: For the reports, a sentence on each kind of failure that is its own.
    meanings: ClassVar[Mapping[str, str]] = {}

    #: What findings and headers call it. By default it should name no path, so that moving a JDK voids nothing.
    name: str
    version: str = ""
    #: The seconds that one answer may take.
    timeout: float = 60.0
    #: The words that name it on a command line. `table.py` fills them in.
    arguments: tuple[str, ...] = ()

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        """`argument` follows the colon of `--target`. It should be quick, and raises `InputError`."""
        return cls(name=cls.kind)

    def check(self) -> None:
        """The slow checks, made once before a command does anything else. Raises `InputError`."""

    def open(self, in_process: bool = False) -> Session:
        """With `in_process`, subjects that are Python run in this process, for coverage or a debugger."""
        raise NotImplementedError

    @property
    def features(self) -> frozenset[Feature]:
        """Those that the generator draws from, unless `--features` says otherwise."""
        return ALL

    @property
    def subjects(self) -> Sequence[Subject]:
        return [Subject(self.name, Variant(self.name))]

    @property
    def judges_schedules(self) -> bool:
        """Whether it is a whole compiler whose schedules are judged, so that programs should tempt its scheduler."""
        return False

    @property
    def modules(self) -> Sequence[str]:
        """The Python modules under test, whose coverage can guide a search."""
        return ()

    @property
    def hang_seconds(self) -> float:
        """The longest that one job can take, with the start of its processes and all its timeouts."""
        return 180 + 4 * self.timeout

    def other_build(self, spec: str, options: Options) -> Self | None:
        """Itself with the build that `--fixed-by` or `--baseline` names in place, under the same names.

        None if that is a build of another kind of target. Raises `InputError`.
        """
        kind, _, argument = spec.partition(":")
        if kind != self.kind:
            return None
        return replace(self.from_options(argument or None, options), name=self.name, timeout=self.timeout)

    def flags(self, variant: Variant) -> Sequence[str]:
        """With which `compare` runs this variant on a finding's case."""
        return self.arguments

    def variants(self, program: Program, like: Variant) -> Sequence[Variant]:
        """A fixed sample of the ways in which it can run the program on the subjects of `like`."""
        return ()

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        """Variants closer to the defaults, the plainest first. Reduction takes the first that still fails."""
        return iter(())

    def without_optimizations(self, variant: Variant) -> Mapping[str, Variant]:
        """For each optimization that is on in `variant`, by name, the same variant with only that one switched off."""
        return {}

    def under_default_flags(self, program: Program, seen: Observation) -> tuple[DefaultFlags, dict[str, bytes]] | None:
        """With any further files for the finding, by suffix. None if it is no VM, or a plain run could not tell."""
        return None

    @classmethod
    def checked(cls, variant: Variant, may_be_general: bool) -> Variant:
        """A header's variant in its canonical form. Raises `InputError`."""
        return variant
