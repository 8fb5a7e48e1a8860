"""What a case's header expects, and what is found when it is tried."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from harness.subjects.catalogue import Role, built_in, correctness_repairs
from harness.targets.pipeline.attribution import HARNESS, Failure, diagnose
from harness.targets.pipeline.comparison import read_rows
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.divergence import Comparer
from harness.targets.pipeline.setups import Setup
from harness.targets.pipeline.witness import with_inputs
from oracles.graph import FORMS, STRATEGIES
from oracles.violations import leading


class Clean(Struct, frozen=True):
    """No violation. With `everywhere`, under every strategy and form, not just those of the setup."""

    setup: Setup
    everywhere: bool = True


class Fails(Struct, frozen=True):
    setup: Setup
    kind: str
    defects: tuple[str, ...] = ()


class Places(Struct, frozen=True):
    """The read stands in this block. None if it stands nowhere."""

    setup: Setup
    read: int
    block: int | None


class Diverges(Struct, frozen=True):
    """`cls` is None if the two setups agree."""

    setup: Setup
    other: Setup
    cls: str | None


Expectation = Clean | Fails | Places | Diverges


def setups_of(expectation: Expectation) -> tuple[Setup, ...]:
    return (expectation.setup, expectation.other) if isinstance(expectation, Diverges) else (expectation.setup,)


def expectations_of_failure(setup: Setup, failure: Failure) -> tuple[Expectation, ...]:
    """The subject fails as it did and, if repairs explain that, is clean with all of its repairs."""
    if failure.subject == HARNESS and failure.kind != "wrong-result":
        return ()  # Our own crash, or a lost worker, is no verdict on the setup that a replay could give again.
    fails = Fails(setup, failure.kind, failure.defects)
    role: Role = "phase" if failure.subject == setup.phase else "scheduler"
    known = built_in(role, failure.subject)
    if not (known and failure.defects and correctness_repairs(known.base)):
        return (fails,)
    return fails, Clean(replace(Setup(), **{role: f"{known.base}+all"}))


def observe(expectation: Expectation, compilation: Compilation) -> tuple[Expectation, str]:
    """The expectation that would be met in place of this one, and the evidence. It is equal if this one is met."""
    setup = expectation.setup
    if isinstance(expectation, Places):
        rows = read_rows(compilation.run(setup))
        block = next((row.optimal for row in rows if expectation.read in row.replaces), None)
        return replace(expectation, block=block), ""
    if isinstance(expectation, Diverges):
        found = Comparer(compilation).diverge(setup, expectation.other)
        return replace(expectation, cls=found.cls if found else None), ""
    for tried in _variants(expectation):
        if verdict := diagnose(compilation, tried):
            failure, violations = verdict
            observed = Fails(tried, failure.kind, failure.defects)
            if observed == expectation:
                return observed, ""
            return observed, leading(with_inputs(compilation, compilation.run(tried)) or violations).explanation
    if isinstance(expectation, Clean):
        return expectation, ""
    # A case whose bug is fixed goes on to guard every strategy and form that it can.
    everywhere = Clean(Setup(setup.phase, setup.scheduler, read_elimination=setup.read_elimination))
    return (everywhere if observe(everywhere, compilation)[0] == everywhere else Clean(setup, everywhere=False)), ""


def _variants(expectation: Clean | Fails) -> Iterator[Setup]:
    yield expectation.setup
    if isinstance(expectation, Clean) and expectation.everywhere:
        yield from (replace(expectation.setup, strategy=s, form=form) for s in STRATEGIES for form in FORMS)
