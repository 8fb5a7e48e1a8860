"""The commands that make or combine runs: `fuzz`, `nightly` and `merge`."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any, Final

from typer import Argument, Exit, Option

from harness.campaign.signals import stop_on_signal
from oracles.errors import InputError
from schedfuzz._cli import corpus, options

if TYPE_CHECKING:
    from harness.campaign.plan import Build, Plan
    from harness.campaign.summary import Summary
    from harness.targets.target import Target

_NEIGHBOURS: Final = 500


@dataclass(kw_only=True)
class _Run(options.PipelineOptions):
    """What `fuzz` and `nightly` both take."""

    seed: Annotated[int | None, Option(min=0, max=2**63 - 1, metavar="N", help="By default a fresh one.")] = None
    jobs: options.Jobs = None
    out: options.Out = None
    fail_on: options.FailOn = "violation"
    known: Annotated[list[Path] | None, Option(metavar="DIR", help="A corpus whose failures count as known.")] = None
    fixed_by: Annotated[
        options.Names,
        Option(metavar="NAME=SUBJECT", help="A build without the bug NAME. What vanishes there is known."),
    ] = None
    also: Annotated[
        options.Names, Option(metavar="TARGET", help="A build that is not fuzzed, on which each finding is tried.")
    ] = None
    previous: options.Previous = None
    verbose: options.Verbose = False
    shard: Annotated[str, Option(metavar="I/N", help="Take the I-th of every N cases. Combine with `merge`.")] = "1/1"
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None
    cache: Annotated[Path, Option(metavar="DIR", help="Holds what the guided engines learn.")] = Path(".schedfuzz")

    def report(self, summary: "Summary", folder: Path) -> int:
        # The paths are read in the folder where the user stands, which `--cwd` has left.
        return report(summary, folder.absolute() if self.cwd else folder, verbose=self.verbose)

    def plan(self, time: str | None, around: Path | None = None, **search: Any) -> "Plan":
        from harness.campaign.around import read_origin
        from harness.campaign.plan import Plan
        from harness.replay.accepted import accepted_bugs
        from harness.targets.table import features_for, further_targets, targets_of

        shard, shards = options.parse_shard(self.shard)
        seconds, targets = None if time is None else options.parse_duration(time), targets_of(self.options())
        return Plan(
            **search,
            around=read_origin(around, targets) if around else None,
            seconds=seconds,
            seed=random.getrandbits(32) if self.seed is None else self.seed,
            shard=shard,
            shards=shards,
            jobs=self.jobs or options.cores(),
            cluster=self.cluster,
            cache=str(self.cache),
            accepted=tuple(accepted_bugs(self.known or ())),
            builds=tuple(self._builds(targets)),
            fail_on_divergence=options.fails_on_divergence(self.fail_on),
            targets=targets,
            also=further_targets(targets, self.also or (), self.options()),
            features=features_for(targets, self.features),
        )

    def _builds(self, targets: Sequence["Target"]) -> Iterator["Build"]:
        from harness.campaign.plan import Build
        from harness.targets.table import other_builds

        for flag in self.fixed_by or ():
            name, spec = options.parse_named("--fixed-by", flag)
            yield from (Build("fix", name, build) for build in other_builds(targets, spec, self.options()))
        if self.baseline:
            yield from (Build("baseline", "", build) for build in other_builds(targets, self.baseline, self.options()))


@options.grouped
def fuzz(
    *,
    time: Annotated[str | None, Option(metavar="DURATION", help="How long to search. By default 30s.")] = None,
    cases: Annotated[int | None, Option(min=0, max=2**62, metavar="N", help="How many cases, over all shards.")] = None,
    engine: Annotated[str, Option(metavar="NAME", help="random, hypothesis, atheris or exhaustive.")] = "random",
    around: Annotated[
        Path | None,
        Option(metavar="FILE", help=f"Search the neighbours of this case. By default {_NEIGHBOURS} of them."),
    ] = None,
    max_constructs: Annotated[
        int | None, Option(min=0, max=8, metavar="N", help="The largest skeletons that `exhaustive` fills.")
    ] = None,
    max_statements: Annotated[
        int | None, Option(min=1, max=12, metavar="N", help="Let `exhaustive` take all small programs instead.")
    ] = None,
    run: _Run,
) -> None:
    """Generate programs, run the subjects, and reduce and attribute what fails.

    \b
    Example:
      schedfuzz fuzz --time 60s --scheduler killmap --scheduler killset
      schedfuzz fuzz --around bug.case --target hotspot:jdk --fixed-by bug=hotspot:patched
    """
    from harness.engines.table import AROUND, engine_named

    bounds = {"--max-constructs": max_constructs, "--max-statements": max_statements}
    given = [flag for flag, bound in bounds.items() if bound is not None]
    if not engine_named(engine).enumerates and given:
        raise InputError(f"{given[0]} belongs to --engine exhaustive")
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} bound different enumerations; give one")
    if engine == AROUND or (around and engine != "random"):
        raise InputError("--around FILE is an engine of its own; give it without --engine")
    if time is None and cases is None and not given:
        time, cases = (None, _NEIGHBOURS) if around else ("30s", None)
    engine = AROUND if around else engine
    plan = run.plan(
        time, around, engine=engine, cases=cases, max_constructs=max_constructs, max_statements=max_statements
    )
    earlier = _earlier(run.previous)
    with stop_on_signal() as stop:
        raise Exit(run.report(*run_plan(plan, run.out, stop, earlier)))


@options.grouped
def nightly(
    *,
    time: Annotated[str | None, Option(metavar="DURATION", help="How long the night lasts. By default 1h.")] = None,
    cases: Annotated[int | None, Option(min=0, max=2**62, metavar="N", help="How many, over all engines.")] = None,
    run: _Run,
) -> None:
    """Replay the corpus, run all four engines, and merge their results.

    The corpus is the one given with --known, or else the bundled one.

    \b
    Example:
      schedfuzz nightly --time 2h --shard 1/4 --seed 20260101 --out night-1
    """
    from functools import partial

    from harness.campaign import nightly
    from harness.campaign.folder import claim
    from harness.terminal import say

    plan, earlier = run.plan("1h" if time is None and cases is None else time, cases=cases), _earlier(run.previous)
    plan = nightly.begun(plan)
    nightly.check(plan)
    for engine, reason in nightly.left_out(plan).items():
        say(f"The {engine} engine is left out: {reason}.", "yellow", stderr=True)
    with stop_on_signal() as stop:
        folder = claim(run.out)
        replayed = corpus.run_replay(run.known, run, plan.jobs, folder / "replay.xml", stop)
        summary = nightly.search(plan, folder, replayed, earlier, partial(run_plan, stop=stop))
        raise Exit(run.report(summary, folder))


def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Output folders, or their summary.json.")],
    out: options.Out = None,
    previous: options.Previous = None,
    verbose: options.Verbose = False,
) -> None:
    """Add up the output folders of shards, or of any runs.

    \b
    Example:
      schedfuzz merge shard-1 shard-2 --out merged
    """
    from harness.campaign import merging
    from harness.campaign.folder import claim

    runs, earlier = merging.read_runs(folders), _earlier(previous)
    folder = claim(out)
    raise Exit(report(merging.merge(runs, folder, True, earlier), folder, verbose=verbose))


def _earlier(folders: list[Path] | None) -> list["Summary"]:
    from harness.campaign.merging import read_run

    return [read_run(folder)[0] for folder in folders or ()]


def run_plan(plan: "Plan", out: Path | None, stop: Event, earlier: Sequence["Summary"] = ()) -> tuple["Summary", Path]:
    from harness.campaign.run import run
    from harness.report.terminal_run import progress_line

    with progress_line() as show:
        return run(plan, out, show, stop, earlier)


def report(summary: "Summary", folder: Path, stored: dict[str, Any] | None = None, *, verbose: bool = False) -> int:
    """Writes and shows it, and gives the exit code. A full disk costs the files, but not what is new."""
    from harness.campaign.summary import write_summary
    from harness.report.reports import write_reports
    from harness.report.terminal_verdict import show_summary
    from harness.terminal import say

    try:
        write_summary(stored or summary.to_json(), folder)
        write_reports(summary, folder)
    except OSError as error:
        if summary.exit_code != 1:
            raise
        say(f"error: {error.filename}: {error.strerror}", "red", stderr=True)
    show_summary(summary, folder, verbose=verbose)
    return summary.exit_code
