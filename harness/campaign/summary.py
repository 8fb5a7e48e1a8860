"""What a run leaves in `summary.json`. The names of these fields are its JSON keys."""

from pathlib import Path
from typing import Any, Final, Literal

import msgspec
from msgspec import Struct, field

from harness.campaign import released
from harness.campaign.coverage import Coverage
from harness.campaign.neighbourhood import Neighbourhood
from harness.files import read_text, write_atomically
from harness.targets.target import (
    DefaultFlags,
    Divergence,
    DivergenceClass,
    Failure,
    KnownBy,
    Observation,
    Score,
    Variant,
)
from harness.text import counted
from oracles.errors import MAX_JSON_BYTES, InputError
from oracles.serialization import decode_json, expect_format

VERSION: Final = 1
Ending = Literal["time", "cases", "exhausted", "interrupted", "workers-lost", "no-answers"]
#: A VM's failure shows under its default flags, needs flags, or shows only in our own driver.
Priority = Literal["high", "medium", "low"]


class Example(Struct, frozen=True, kw_only=True):
    """One of a group's smallest cases. `size` and `index` are those of the case as it was generated."""

    size: int
    index: int
    engine: str
    seed: int
    program: str = ""
    reduced: bool = False
    statements: int = 0
    #: The target's name and kind, the variant's settings, and the flags with which `compare` runs that variant.
    target: str
    target_kind: str
    settings: dict[str, str]
    flags: tuple[str, ...]
    #: The rest are those of its `Observation`.
    compound: bool = field(default=False, name="in_pipeline")
    #: Its signature's error, and all of the signature that reduction keeps.
    error: str = field(default="", name="signature")
    invariant: tuple[str, ...] = field(default=(), name="essence")
    explanation: str = ""
    witness: dict[str, Any] | None = None
    evidence: dict[str, Any] = {}
    #: Once it is reduced: the signature of its fault, and the optimizations that hide it.
    fault: tuple[str, ...] = field(default=(), name="traits")
    hidden_by: tuple[str, ...] = ()
    #: How each target of the run fares on it, and which of them are builds of the same kind, with the same settings.
    verdicts: dict[str, str] = {}
    builds: tuple[str, ...] = ()
    default_flags: DefaultFlags | None = None

    @property
    def variant(self) -> Variant:
        return Variant(self.target, tuple(self.settings.items()))

    def observation(self, what: Failure | Divergence) -> Observation:
        return Observation(
            what=what,
            variant=self.variant,
            witness=self.witness,
            evidence=self.evidence,
        )


class Group(Struct, frozen=True, kw_only=True):
    count: int = 0
    #: The best example's case file and the files beside it, relative to the output folder, and its size and text.
    case: str = ""
    files: tuple[str, ...] = ()
    statements: int = 0
    program: str = ""
    #: The best one first.
    examples: list[Example] = []


class Finding(Group, frozen=True, kw_only=True):
    subject: str
    kind: str
    defects: list[str]
    new: bool
    first_seen_seconds: float
    #: The index of the first case that showed it.
    first_seen_case: int
    #: The case of a `--known` corpus that makes it known.
    accepted_by: str | None = None
    witness: dict[str, Any] | None = None
    #: For a failure that no built-in defect explains: its name, its signatures, and why it is not new.
    bug: str = ""
    when: list[list[str]] = []
    known_by: KnownBy = field(default="", name="excuse")
    #: The name of the `--fixed-by` build in which it vanishes.
    fixed_by: str = ""
    hidden_by: tuple[str, ...] = ()
    builds: dict[str, str] = {}
    default_flags: DefaultFlags | None = None
    priority: Priority | None = None
    #: The date of the earliest run that is known to have had it, if earlier runs were given or had it.
    since: str | None = None

    @property
    def what(self) -> Failure:
        return Failure(self.subject, self.kind, tuple(self.defects), self.bug, self.known_by)

    @property
    def subjects(self) -> set[str]:
        """Its own, and the other builds that fail alike on its case."""
        return {self.subject, *(name for name, verdict in self.builds.items() if verdict == self.kind)}

    @property
    def programs(self) -> set[str]:
        return {example.program for example in self.examples if example.reduced}


class KnownBug(Struct, frozen=True, kw_only=True):
    """An accepted bug of one of the run's subjects."""

    name: str
    link: str = ""
    note: str = ""
    case: str
    #: In how many cases it was seen. One that was not, and whose own case passes, seems fixed.
    count: int = 0
    seen: bool = False
    seems_fixed: bool = False


class Gone(Struct, frozen=True, kw_only=True):
    """A finding of the latest earlier run that this one does not have."""

    subject: str
    kind: str
    bug: str
    since: str
    last_seen: str


class DivergenceGroup(Group, frozen=True, kw_only=True):
    subjects: tuple[str, str]
    cls: DivergenceClass = field(name="class")
    #: How often each side was the right or the better one.
    better: dict[str, int] = {}
    #: Among the cases that were studied closely, how often each defect of quality was a cause.
    defects: dict[str, int] = {}

    @property
    def what(self) -> Divergence:
        return Divergence(self.subjects, self.cls)


class Mixture(Struct, frozen=True):
    """Failures that only the repairs of several built-in defects together remove. They are counted, and not kept."""

    subject: str
    defects: tuple[str, ...]
    count: int


class ComparedPair(Struct, frozen=True):
    """An old and a new subject, or two that the user named, and the cases that both got."""

    subjects: tuple[str, str]
    cases: int


class TargetTally(Struct):
    """What became of the programs that one target got. Only those that passed or failed were checked."""

    name: str
    version: str = ""
    passed: int = 0
    failed: int = 0
    unsupported: int = 0
    inconclusive: int = 0
    #: Why programs were unsupported or inconclusive, and the target's own figures.
    reasons: dict[str, int] = {}
    counts: dict[str, int] = {}

    @property
    def programs(self) -> int:
        return self.passed + self.failed + self.unsupported + self.inconclusive


class Enumerated(Struct):
    #: By size: how many indices of an enumeration were visited, and how many held a program.
    visited: dict[int, int] = {}
    enumerated: dict[int, int] = {}
    #: The size of each subject's smallest failing program.
    smallest_failures: dict[str, int] = {}
    #: By size, the programs on which a target gave no verdict.
    unjudged: dict[int, int] = {}


class Reach(Enumerated):
    """What the generator reached, summed over all cases."""

    statements: int = 0
    nodes: int = 0
    #: Reads whose earliest and latest blocks differ, and cases without one.
    movable_reads: int = 0
    immovable_cases: int = 0
    #: Reads that one kill alone holds back, and where those kills stand.
    hazards: int = 0
    contexts: Coverage = Coverage()
    #: The cases of which a compiler said what fired, how many each optimization fired in, and which fired together.
    reported_cases: int = 0
    optimizations: dict[str, int] = {}
    combinations: Coverage = Coverage()
    executions: int = 0
    inconclusive: int = 0
    #: The cases in which `unaware` ran under a latest strategy.
    control_cases: int = 0
    #: For each feature, the cases that had it, and the features that met it in some case.
    features: dict[str, int] = {}
    feature_pairs: dict[str, list[str]] = {}
    #: The enumeration of skeletons. The same fields of this class itself are those of `--max-statements`.
    skeletons: Enumerated = field(default_factory=Enumerated)


class Part(Struct, frozen=True, kw_only=True):
    """One run of one engine. A merged summary has several."""

    engine: str
    seed: int
    shard: int
    shards: int
    subjects: list[str]
    #: Those beyond version 1 of the language.
    features: list[str] = []
    cases: int
    seconds: float
    ended: Ending
    #: The seconds that an outside subject had for each answer.
    timeout: float = 0.0
    #: For each time that a worker died or hung, what happened and on which cases.
    incidents: list[str] = []
    #: Why this part, taken alone, earns no green. A merge carries them on.
    problems: list[str] = field(default_factory=list, name="doubts")
    #: For `exhaustive`, whether it enumerated skeletons.
    by_constructs: bool = False
    #: What the command line left out or added, such as strategies, in words that a claim can end in.
    scope: str = ""
    #: For `atheris`, the entries of its corpus at the start and at the end.
    corpus_loaded: int | None = None
    corpus_saved: int | None = None


class Summary(Struct, frozen=True, kw_only=True):
    format: str = "summary"
    version: int = VERSION
    schedfuzz_version: str = ""
    #: When its last part began, in UTC and ISO 8601.
    date: str = ""
    cases: int
    seconds: float
    #: Why the run cannot be trusted. Empty if it can.
    problems: list[str] = field(name="doubts")
    #: The failures that were neither shown to be a known bug nor sorted into a new one.
    unexamined: int = 0
    #: For `exhaustive`, what has been shown and up to which size.
    claims: list[str]
    parts: list[Part]
    targets: list[TargetTally] = []
    #: The version of each `--also` build, by its name.
    also: dict[str, str] = {}
    findings: list[Finding]
    divergences: list[DivergenceGroup]
    compared: list[ComparedPair] = []
    #: None in a summary of a release that made a finding of each.
    mixtures: list[Mixture] | None = None
    bugs: list[KnownBug] = []
    #: The dates of the earlier runs that it was compared with, and what has gone since the latest.
    previous: list[str] = []
    gone: list[Gone] = []
    around: Neighbourhood | None = None
    scores: list[Score]
    reach: Reach
    #: Whether divergences fail the run.
    fail_on_divergence: bool = False
    #: Whether a case of the corpus did not do what its header expects, in a nightly run.
    replay_failed: bool = False

    @property
    def groups(self) -> list[Finding | DivergenceGroup]:
        return [*self.findings, *self.divergences]

    @property
    def exit_code(self) -> int:
        """The one place that decides it. `health.py` says what a green run has to show."""
        diverged = self.fail_on_divergence and self.divergences
        is_unfixed = self.around and self.around.left
        if diverged or is_unfixed or self.replay_failed or any(finding.new for finding in self.findings):
            return 1
        return 3 if self.problems else 0

    @property
    def verdict(self) -> str:
        new = sum(finding.new for finding in self.findings)
        left = self.around.left if self.around else 0
        reasons = [f"the fix leaves {counted(left, 'failing neighbour')}"] if left else []
        reasons += [counted(new, "new finding")] if new else []
        reasons += ["the replay of the corpus failed; see replay.xml"] if self.replay_failed else []
        if reasons:
            return ", and ".join(reasons)
        if self.exit_code == 1:
            return "the subjects diverge"
        return f"the run cannot be trusted: {'; '.join(self.problems)}" if self.problems else "nothing new"

    def to_json(self) -> dict[str, Any]:
        return released.with_released_keys(msgspec.to_builtins(self))


def write_summary(stored: dict[str, Any], folder: Path) -> None:
    write_atomically(folder / "summary.json", msgspec.json.format(msgspec.json.encode(stored), indent=1) + b"\n")


def read_summary(path: Path) -> Summary:
    text = read_text(path, MAX_JSON_BYTES)
    try:
        stored = released.upgraded(expect_format(decode_json(text), "summary", VERSION))
        return msgspec.convert(stored, Summary, str_keys=True)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None
