"""What the loop in `loop.py` needs from one compiler.

A *setup* is one way to run a program, such as an entry and some flags. A *trial* runs one program in one setup, and
ends in an `DriverResult`. A driver only reports what happened. The loop decides what to run next, and whom to blame.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from msgspec import Struct

from harness.analysis.hazards import Context
from harness.dedup.signature import Signature
from harness.language.emit.checking import call_of
from harness.language.runs import Run, Specification, expected_runs
from harness.language.tree import Program
from harness.targets.process import Died, Exit
from harness.targets.target import Variant

Counts = Mapping[str, int]


class Settings(Struct, frozen=True):
    """The base of each compiler's setups. By itself it is the one setup of a compiler that has no settings."""

    @classmethod
    def all_of(cls, variant: Variant, program: Program | None = None) -> list[Self]:
        """Those that a variant stands for: a fixed sample, if it leaves a setting out. Raises `InputError`."""
        return [cls()]

    @property
    def is_biased(self) -> bool:
        """Whether the compiler gets a profile of some rows alone, which are then those of the unit's `warm_up`."""
        return False

    def variant(self, target: str) -> Variant:
        return Variant(target)

    def simpler(self) -> Iterator[Self]:
        """Setups closer to the defaults, the plainest first."""
        return iter(())


Code = TypeVar("Code")
AnySetup = TypeVar("AnySetup", bound=Settings)


class Unit(Struct, Generic[Code], frozen=True):
    """A program that is ready to run."""

    program: Program
    runs: Sequence[Run]
    code: Code
    #: The runs that come first, in turn and again and again, until the program has been compiled.
    warm_up: Sequence[Run] = ()


class Passed(Struct, frozen=True):
    """Every call was right, and at least one ran in optimized code to its end."""

    counts: Counts = {}
    optimizations: Mapping[str, bool] = {}
    #: That of each hazard in the compiler's own graphs.
    contexts: Sequence[Context] = ()


class Unproven(Struct, frozen=True):
    """No call was wrong, but none is known to have run in optimized code to its end."""

    #: In words that do not vary with the program.
    reason: str
    counts: Counts = {}
    optimizations: Mapping[str, bool] = {}
    contexts: Sequence[Context] = ()
    #: Whether optimized code was entered, and always left through a trap.
    always_traps: bool = False


class Declined(Struct, frozen=True):
    """The compiler, or its language, cannot take the program."""

    reason: str


class Failed(Struct, frozen=True):
    kind: str
    explanation: str
    signature: Signature = Signature()
    counts: Counts = {}
    #: Stored with the finding.
    evidence: dict[str, Any] = {}
    files: dict[str, bytes] = {}
    witness: dict[str, Any] | None = None
    #: Whether only a static check of the compiler's own graph failed, and every call was right.
    is_static: bool = False
    #: Whether schedfuzz is at fault, as when javac rejects its Java.
    is_ours: bool = False
    optimizations: Mapping[str, bool] = {}
    always_traps: bool = False


DriverResult = Passed | Unproven | Declined | Failed
Rejected = Declined | Failed


def wrong_result(run: Run, got: object, counts: Counts, always_traps: bool = False) -> Failed:
    explanation = f"{call_of(run)} must be {run.digest}, but is {got}"
    return Failed("wrong-result", explanation, counts=counts, always_traps=always_traps)


class WrongValue(Struct, frozen=True):
    """A call, what it must leave, and what it does leave, such as `a = 970` and `a = 2604`."""

    call: str
    expected: str
    got: str


class Reproducer(Struct, frozen=True):
    """A standalone program, which needs only the VM."""

    suffix: str
    #: The program, under an opening comment of these lines.
    source: Callable[[Sequence[str]], str]
    #: The VM's name and build.
    vm: str
    #: The last runs it, and those before build it.
    commands: Sequence[str]
    #: The option that keeps it in the interpreter.
    unoptimized: str
    #: Each takes a time limit. In the interpreter it prints the final state of every run.
    run: Callable[[float], Exit]
    interpret: Callable[[float], Exit]
    #: What it prints at a failure that leaves its exit code 0.
    message: str | None = None
    #: Reads its output, if that names the wrong value by itself. It then need not print the state in the interpreter.
    wrong_value: Callable[[str], WrongValue | None] | None = None
    #: The same with only what a failure needs, given its output, and a test of whether another still shows it.
    trimmed: "Callable[[str, Callable[[Reproducer], bool]], Reproducer] | None" = None


class Driver(ABC, Generic[Code, AnySetup]):
    """Starts its processes on demand, and again after a program has killed them.

    Any method may raise `MachineFault` or `OSError`, and is then called again.
    """

    #: The compiler's name, for people.
    compiler: ClassVar[str]
    #: Whether it checks the compiler's graphs, and so can judge a program that ends on no input.
    checks_graphs: ClassVar[bool] = False
    #: Whether a search draws the rows of inputs, or keeps to the standard ones.
    varies_inputs: ClassVar[bool] = True
    #: The fuel of a run, the number of rows and their budget, as far as they are not those of `expected_runs`.
    limits: ClassVar[tuple[int, ...]] = ()

    def __init__(self, timeout: float) -> None:
        #: The seconds that one trial may take.
        self.timeout = timeout

    def runs(self, program: Program) -> Sequence[Run]:
        """On the standard rows."""
        return expected_runs(program, *self.limits)

    def specification(self, program: Program) -> Specification:
        return Specification(program, *self.limits)

    def prepare(self, programs: Sequence[Program]) -> AbstractContextManager[Mapping[Program, Code | Rejected]]:
        """The programs in the form that the compiler takes, which lasts as long as the context. By default None."""
        return nullcontext(cast("dict[Program, Code]", dict.fromkeys(programs)))

    @abstractmethod
    def draw(self, number: int, program: Program) -> AnySetup:
        """The setup that a search gives the case of this number."""

    def in_series(self, setup: AnySetup, series: int) -> AnySetup:
        """With those flags that a series of cases shares, since a VM must be started anew to change them."""
        return setup

    def fit(self, setup: AnySetup) -> AnySetup:
        """Without the flags that this build lacks, or that the user has set."""
        return setup

    def reseeded(self, setup: AnySetup) -> Sequence[AnySetup]:
        """The same setup with other seeds, if the compiler makes random choices in it."""
        return ()

    def fallback(self, setup: AnySetup, unproven: Unproven) -> AnySetup | None:
        """Another setup, in which optimized code is more likely to run."""
        return None

    @abstractmethod
    def run(self, unit: Unit[Code], setup: AnySetup) -> DriverResult:
        """Raises `NoAnswer` if the process dies or hangs."""

    def interpret(self, unit: Unit[Code], setup: AnySetup) -> DriverResult | None:
        """`run` without the optimizer, or None if there is no way to."""
        return None

    @abstractmethod
    def crashed(self, died: Died) -> Failed:
        """What the process died of in the last trial."""

    def reproducer(self, unit: Unit[Code], setup: AnySetup, failed: Failed) -> Reproducer | None:
        """None if there is no VM to try one on."""
        return None

    def attachments(self, unit: Unit[Code], setup: AnySetup, failed: Failed) -> dict[str, bytes]:
        """Further files for the finding, by suffix. It is called straight after the trial that failed."""
        return {}

    @abstractmethod
    def close(self) -> None:
        """Stops its processes and removes its files."""
