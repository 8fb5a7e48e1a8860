"""What the three reports say alike about a finding or a divergence."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import dedent
from typing import Any, Final

from harness.campaign.coverage import Coverage
from harness.campaign.summary import DivergenceGroup, Finding, Gone, KnownBug, Summary
from harness.dedup.signature import Signature, to_words
from harness.language.emit.table import SOURCE_LANGUAGES
from harness.report.old_against_new import PairReport
from harness.subjects.defects import STORIES, Story
from harness.targets.table import DEFAULT, kind_of
from harness.text import counted, percent

MEANINGS: Final = {
    "crash": "The subject raised an error, tripped one of its own assertions, or died.",
    "timeout": "The subject gave no answer in time.",
    "malformed": "The graph that came out cannot be scheduled, or is no longer the same program.",
    "wrong-last-access": "The memory graph ties a read to a last access that misses a later write or call.",
    "not-loop-closed": "A memory state or a value leaves a loop without a proxy.",
    "placement": "A node is lost or doubled, or a fixed node has moved.",
    "dominance-chain": "A read stands outside its bounds.",
    "order": "A node runs before one of its inputs.",
    "wrong-store": "A store runs out of turn, or not on just the paths on which it must.",
    "stale-read": "A read runs after a write or call that it should have come before.",
    "wrong-result": "The compiled program and its source behave differently.",
    "miscompile": "At least one side is wrong.",
    "quality": "Both sides are right, and one is better.",
    "neutral": "Both sides are right, and neither is better.",
}
# The function `run` or a helper, up to the brace that is indented as it is.
_UNDER_TEST: Final = re.compile(r"^( *)(?:static \S+|function) run(?:_\w+)?\(.*?^\1\}", re.MULTILINE | re.DOTALL)
_NO_FAILURE: Final = {"passed": "Passes on", "inconclusive": "Inconclusive on", "unsupported": "Unsupported on"}


def meaning(finding: Finding) -> str:
    return {**MEANINGS, **kind_of(finding.examples[0].target_kind).meanings}.get(finding.kind, finding.kind)


def status(finding: Finding) -> str:
    if finding.new:
        return "new"
    return "accepted" if finding.accepted_by else "known"


def cause(finding: Finding) -> str:
    reasons = {
        "corpus": f"{finding.bug}, accepted by {finding.accepted_by}",
        "fix": f"{finding.bug}, which the build {finding.fixed_by or finding.bug} has fixed",
        "baseline": f"{finding.bug or 'it'} is in the baseline too",
        "": finding.bug or "no known defect explains it",
    }
    return " + ".join(finding.defects) or reasons[finding.known_by]


def age(finding: Finding) -> str:
    if finding.since:
        return f"still there since {finding.since[:10]}"
    return "not seen in the earlier runs" if finding.known_by else "first seen in this run"


def gone(summary: Summary) -> list[Gone]:
    """An accepted bug that a run has missed is still there, unless its own case passes."""
    lasting = {bug.name for bug in summary.bugs if not bug.seems_fixed}
    return [each for each in summary.gone if each.bug not in lasting]


def sighting(bug: KnownBug) -> str:
    if bug.seen:
        return f"seen in {counted(bug.count, 'case')}"
    return "seems fixed: not seen, and its case passes" if bug.seems_fixed else "not seen"


def standalone(finding: Finding, folder: Path) -> str | None:
    """Its Java or JavaScript, if that is there. A summary cannot name a file elsewhere."""
    stem = finding.case.removesuffix(".case")
    paths = [folder / name for each in SOURCE_LANGUAGES.values() if (name := stem + each.suffix) in finding.files]
    inside = [path for path in paths if path.resolve().is_relative_to(folder.resolve()) and path.is_file()]
    return inside[0].read_text("utf-8", errors="replace") if inside else None


def code(finding: Finding, folder: Path) -> str:
    """Its program in the target's language: the functions under test, without what sets them up and checks them."""
    functions = [dedent(found[0]) for found in _UNDER_TEST.finditer(standalone(finding, folder) or "")]
    return "\n\n".join(functions) or finding.program


def has_graphs(summary: Summary) -> bool:
    """Whether phases or schedulers ran. Only they have defects, divergences and pictures."""
    return not summary.targets or any(target.name == DEFAULT for target in summary.targets)


def tally(summary: Summary) -> str:
    """It follows the number of new findings."""
    known = f"{sum(not finding.new for finding in summary.findings)} known"
    return f"{known}, {counted(len(summary.divergences), 'divergence')}" if has_graphs(summary) else known


def facts(finding: Finding) -> dict[str, str]:
    """What an engineer of a VM asks first, by label. A finding of the pipeline has at most the other targets."""
    found = {"Priority": f"{finding.priority}, since {_why_priority(finding)}"} if finding.priority else {}
    return found | run_facts(finding.examples[0].evidence) | build_facts(builds(finding), finding.hidden_by)


def needs(finding: Finding, signature: Sequence[str]) -> str:
    """Without the optimizations that its facts list."""
    listed = to_words(Signature(hidden_by=frozenset(finding.hidden_by)))
    return "; ".join([word for word in signature if word not in listed] or signature) or "always"


def symptom(finding: Finding) -> str:
    """Its explanation, unless its facts say just that."""
    return "" if finding.kind == "wrong-result" and "Expected" in facts(finding) else explanation(finding)


def builds(finding: Finding) -> dict[str, str]:
    """How each target and each further build fares on its case."""
    return finding.examples[0].verdicts | finding.builds


def _why_priority(finding: Finding) -> str:
    if (plain := finding.default_flags) and plain.fails:
        longer = "" if plain.program == finding.program else ", which has longer loops,"
        return f"its .default{Path(plain.command).suffix}{longer} fails under the default flags"
    if finding.priority == "low":
        return "its standalone program does not fail"
    return "it did not fail under the default flags" if plain else "it was not tried under the default flags"


def run_facts(evidence: Mapping[str, Any]) -> dict[str, str]:
    labels = {"call": "Call", "expected": "Expected", "got": "Got", "command": "Command", "vm": "VM"}
    found = {label: str(evidence[key]) for key, label in labels.items() if key in evidence}
    if "passes_in_the_interpreter" in evidence:
        found["Interpreter"] = "passes" if evidence["passes_in_the_interpreter"] else "fails too"
    return found


def build_facts(builds: Mapping[str, str], hidden_by: Sequence[str]) -> dict[str, str]:
    found = {
        "Fails on": [name for name, verdict in builds.items() if verdict not in _NO_FAILURE],
        **{label: [name for name in builds if builds[name] == verdict] for verdict, label in _NO_FAILURE.items()},
    }
    if len({builds[name] for name in found["Fails on"]}) > 1:
        found["Fails on"] = [f"{name} ({builds[name]})" for name in found["Fails on"]]
    hiding = (
        {"Hidden by": f"switching off {'any of ' * (len(hidden_by) > 1)}{', '.join(hidden_by)}"} if hidden_by else {}
    )
    return {label: ", ".join(sorted(names)) for label, names in found.items() if names} | hiding


def story(defect: str) -> Story | None:
    """None for a defect that only another version of this program knows."""
    return next((known for name, known in STORIES.items() if name == defect), None)


def sides(group: DivergenceGroup | PairReport) -> str:
    return " against ".join(group.subjects)


def command(group: Finding | DivergenceGroup, folder: Path) -> str:
    """Reproduces the best example, from any folder."""
    return shlex.join(["schedfuzz", "compare", str(folder.absolute() / group.case), *group.examples[0].flags])


def explanation(group: Finding | DivergenceGroup) -> str:
    return group.examples[0].explanation


def other_shapes(group: Finding | DivergenceGroup) -> dict[str, str]:
    """Each program with its explanation."""
    others = (example for example in group.examples if example.reduced and example.program != group.program)
    return {example.program: example.explanation for example in others}


def targets(summary: Summary) -> list[str]:
    """A sentence for each."""
    also = [f"{name} {version}: not fuzzed, but each finding was tried on it" for name, version in summary.also.items()]
    return [
        f"{target.name} {target.version}".strip()
        + f": {target.passed:,} passed, {target.failed:,} failed, {target.unsupported:,} unsupported, "
        + f"{target.inconclusive:,} inconclusive"
        + "".join(f"; {reason} ({count:,})" for reason, count in Counter(target.reasons).most_common(2))
        for target in summary.targets
    ] + also


def mixtures(summary: Summary) -> str:
    total = sum(mixture.count for mixture in summary.mixtures or ())
    return f"{counted(total, 'more failure')} mixed several built-in defects"


def unproven(summary: Summary) -> list[str]:
    """For each phase, the cases that it passed by execution alone, or that could not be judged."""
    counts = [(key.rpartition(" for "), count) for target in summary.targets for key, count in target.counts.items()]
    wanted = ("tested and not proven", "not judged")
    return [f"{name}: {what} in {counted(count, 'case')}" for (what, _, name), count in counts if what in wanted]


def incidents(summary: Summary) -> list[str]:
    return [
        f"{part.engine} engine, shard {part.shard}/{part.shards}: {incident}"
        for part in summary.parts
        for incident in part.incidents
    ]


def contexts(summary: Summary) -> str:
    """Whether a longer search would pay."""
    return _coverage(counted(summary.reach.hazards, "hazard"), summary.reach.contexts, "context")


def combinations(summary: Summary) -> str:
    source = f"The optimizations of {counted(summary.reach.reported_cases, 'program')}"
    return _coverage(source, summary.reach.combinations, "combination")


def _coverage(source: str, coverage: Coverage, unit: str) -> str:
    found = f"{source} reached {counted(coverage.reached, unit)}"
    if not coverage.rising:
        return f"{found}, and the count has levelled off"
    return f"{found}, and the count is still rising: a run twice as long may add up to {coverage.met_once:,}"


def optimizations(summary: Summary) -> list[tuple[str, int]]:
    """With the programs that each fired in, the commonest first."""
    return sorted(summary.reach.optimizations.items(), key=lambda each: (-each[1], each[0]))


def optimization_shares(summary: Summary) -> str:
    shares = [f"{name} {percent(count, summary.reach.reported_cases)}" for name, count in optimizations(summary)]
    return f"Optimizations that fired: {', '.join(shares)}"
