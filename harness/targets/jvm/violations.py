"""A violation in a compiler's own dump, as the failure of a trial."""

from msgspec import to_builtins
from msgspec.structs import replace

from harness.dedup.signature import Signature
from harness.dumps.report import DumpReport, witness_of
from harness.targets.jit.driver import Failed
from oracles.violations import leading


def failure_of(report: DumpReport, wrong: str | None, inputs: dict[str, int] | None = None) -> Failed:
    """It takes the place of what it causes. If a run on `inputs` went `wrong`, that becomes its witness."""
    # Blame goes to the first graph that is wrong.
    earliest = [found for found in report.violations if found.graph == report.violations[0].graph]
    violation = leading(found.violation for found in earliest)
    first, witness = next(found for found in earliest if found.violation is violation), witness_of(violation)
    if wrong and witness:
        witness = replace(witness, inputs=inputs, outcome=wrong)
        first = replace(first, violation=replace(violation, witness=witness))
    return Failed(
        violation.kind,
        f"after {first.phase}: {first.violation.explanation}",
        Signature(first.place, first.phase),
        evidence={"phase": first.phase, "ran_wrong": bool(wrong), "violation": first.to_json()},
        witness=to_builtins(witness) if wrong else None,
        is_static=not wrong,
    )
