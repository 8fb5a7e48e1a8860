"""What a run leaves in `summary.json`. The names of these fields are its JSON keys."""

from pathlib import Path
from typing import Any, Final, Literal

import msgspec
from msgspec import Struct, field

from harness.files import read_text, write_atomically
from harness.targets.pipeline.divergence import Class
from harness.targets.pipeline.runner import DEFAULT_TIMEOUT
from harness.targets.pipeline.setups import Setup
from oracles.errors import MAX_JSON_BYTES, InputError
from oracles.serialization import decode_json, expect_format

VERSION: Final = 1
Ending = Literal["time", "cases", "exhausted", "interrupted", "workers-lost"]


class Example(Struct, kw_only=True):
    """One of a group's smallest cases. `size` and `index` are those of the case as it was generated."""

    size: int
    index: int
    engine: str
    seed: int
    setup: Setup
    #: The other side of a divergence.
    other: Setup | None = None
    #: Whether it failed only in a whole pipeline. The others explain more, and are preferred.
    in_pipeline: bool = False
    #: A rough outline of a new failure. Each outline keeps an example, so that one bug hides no other.
    signature: str = ""
    program: str = ""
    reduced: bool = False
    statements: int = 0
    explanation: str = ""
    witness: dict[str, Any] | None = None
    #: What outside subjects answered on this program, so that a report can be drawn without starting them.
    answers: list["Answer"] = []


class Answer(Struct, frozen=True):
    role: Literal["phase", "scheduler"]
    subject: str
    #: A graph or a schedule as JSON, or None if there was no answer.
    value: dict[str, Any] | None


class Group(Struct, kw_only=True):
    count: int = 0
    #: The best example's case file, relative to the output folder, and that example's size and text.
    case: str = ""
    statements: int = 0
    program: str = ""
    #: The best one first.
    examples: list[Example] = []


class Finding(Group, kw_only=True):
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


class DivergenceGroup(Group, kw_only=True):
    subjects: list[str]
    cls: Class = field(name="class")
    #: How often each side was the right or the better one.
    better: dict[str, int] = {}
    #: Among the cases that were studied closely, how often each defect of quality was a cause.
    defects: dict[str, int] = {}


class Score(Struct):
    subject: str
    strategy: str
    reads: int = 0
    placed_best: int = 0
    #: Reads executed by the subject's right schedules, and by `reference` on the same cases and inputs.
    executed: int = 0
    executed_by_reference: int = 0


class Reach(Struct):
    """What the generator reached, summed over all cases."""

    statements: int = 0
    nodes: int = 0
    #: Reads whose earliest and latest blocks differ, and cases without one.
    movable_reads: int = 0
    immovable_cases: int = 0
    executions: int = 0
    inconclusive: int = 0
    #: The random cases in which `unaware` ran under a latest strategy.
    control_cases: int = 0
    #: For each feature, the cases that had it, and the features that met it in some case.
    features: dict[str, int] = {}
    feature_pairs: dict[str, list[str]] = {}
    #: For `exhaustive`, by size: how many places of the enumeration were visited, and how many held a program.
    visited: dict[int, int] = {}
    enumerated: dict[int, int] = {}
    #: For `exhaustive`, the size of each subject's smallest failing program.
    smallest_failures: dict[str, int] = {}


class Part(Struct, kw_only=True):
    """One run of one engine. A merged summary has several."""

    engine: str
    seed: int
    shard: int
    shards: int
    subjects: list[str]
    cases: int
    seconds: float
    ended: Ending
    #: The seconds that an outside subject had for each answer.
    timeout: float = DEFAULT_TIMEOUT
    #: For each time that a worker died or hung, what happened and on which cases.
    incidents: list[str] = []
    #: For `atheris`, the entries of its corpus at the start and at the end.
    corpus_loaded: int | None = None
    corpus_saved: int | None = None


class Summary(Struct, kw_only=True):
    format: str = "summary"
    version: int = VERSION
    cases: int
    seconds: float
    #: Why the run cannot be trusted. Empty if it can.
    doubts: list[str]
    #: For `exhaustive`, what has been shown and up to which size.
    claims: list[str]
    parts: list[Part]
    findings: list[Finding]
    divergences: list[DivergenceGroup]
    scores: list[Score]
    reach: Reach
    #: Whether divergences fail the run.
    fail_on_divergence: bool = False
    #: Whether a case of the corpus did not do what its header expects, in a nightly run.
    replay_failed: bool = False

    @property
    def exit_code(self) -> int:
        diverged = self.fail_on_divergence and self.divergences
        if diverged or self.replay_failed or any(finding.new for finding in self.findings):
            return 1
        return 3 if self.doubts else 0

    @property
    def verdict(self) -> str:
        new = sum(finding.new for finding in self.findings)
        if new:
            return f"{new} new finding{'s' * (new > 1)}"
        if self.replay_failed:
            return "the replay of the corpus failed; see replay.xml"
        if self.exit_code == 1:
            return "the subjects diverge"
        return f"the run cannot be trusted: {'; '.join(self.doubts)}" if self.doubts else "nothing new"

    def save(self, folder: Path) -> None:
        write_atomically(folder / "summary.json", msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")


def read_summary(path: Path) -> Summary:
    text = read_text(path, MAX_JSON_BYTES)
    try:
        return msgspec.convert(expect_format(decode_json(text), "summary", VERSION), Summary, str_keys=True)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None
