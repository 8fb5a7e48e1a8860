"""The commands that make or combine runs: `fuzz`, `nightly` and `merge`."""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from oracles.errors import InputError, one_of
from schedfuzz._cli import corpus, options

if TYPE_CHECKING:
    from harness.campaign.plan import Plan
    from harness.campaign.summary import Summary

_Seed = Annotated[int | None, Option(min=0, max=2**63 - 1, metavar="N", help="By default a fresh one.")]
_Shard = Annotated[str, Option(metavar="I/N", help="Take the I-th of every N cases. Combine shards with `merge`.")]
_Cache = Annotated[Path, Option(metavar="DIR", help="Holds the atheris corpus and the Hypothesis database.")]
_Known = Annotated[list[Path] | None, Option(metavar="DIR", help="A corpus whose failures count as known.")]


def fuzz(
    time: Annotated[str | None, Option(metavar="DURATION", help="How long to search. By default 30s.")] = None,
    cases: Annotated[int | None, Option(min=0, max=2**62, metavar="N", help="How many cases, over all shards.")] = None,
    seed: _Seed = None,
    jobs: options.Jobs = None,
    out: options.Out = None,
    engine: Annotated[str, Option(metavar="NAME", help="random, hypothesis, atheris or exhaustive.")] = "random",
    max_statements: Annotated[int | None, Option(min=1, max=12, metavar="N", help="The bound of `exhaustive`.")] = None,
    scheduler: options.Schedulers = None,
    phase: options.Phases = None,
    strategy: options.Strategies = None,
    form: options.Forms = None,
    cross: options.Cross = False,
    read_elimination: options.ReadElimination = False,
    timeout: options.Timeout = "2s",
    fail_on: options.FailOn = "violation",
    known: _Known = None,
    shard: _Shard = "1/1",
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    cache: _Cache = Path(".schedfuzz"),
) -> None:
    """Generate programs, run the subjects, and reduce and attribute what fails.

    \b
    Example:
      schedfuzz fuzz --time 60s --scheduler killmap --scheduler killset
    """
    from harness.campaign.plan import ENGINES, Plan
    from harness.targets.pipeline.matrix import checked_lineup

    if max_statements is not None and engine != "exhaustive":
        raise InputError("--max-statements belongs to --engine exhaustive")
    if time is None and cases is None and max_statements is None:
        time = "30s"
    this_shard, shards = options.parse_shard(shard)
    plan = Plan(
        lineup=checked_lineup(phase, scheduler, strategy, form, cross, read_elimination),
        engine=one_of("engine", engine, ENGINES),
        seed=random.getrandbits(32) if seed is None else seed,
        seconds=None if time is None else options.parse_duration(time),
        cases=cases,
        max_statements=max_statements,
        shard=this_shard,
        shards=shards,
        jobs=jobs or options.cores(),
        cluster=cluster,
        timeout=options.parse_timeout(timeout),
        cache=str(cache),
        known=tuple(map(str, known or ())),
        fail_on_divergence=options.fails_on_divergence(fail_on),
    )
    raise Exit(_report(*_run(plan, out)))


def nightly(
    time: Annotated[str, Option(metavar="DURATION", help="The search time of all engines together.")] = "1h",
    seed: _Seed = None,
    jobs: options.Jobs = None,
    out: options.Out = None,
    scheduler: options.Schedulers = None,
    phase: options.Phases = None,
    timeout: options.Timeout = "2s",
    known: _Known = None,
    shard: _Shard = "1/1",
    cache: _Cache = Path(".schedfuzz"),
) -> None:
    """Replay the corpus, run all four engines, and merge their results.

    The corpus is the one given with --known, or else the bundled one.

    \b
    Example:
      schedfuzz nightly --time 2h --shard 1/4 --seed 20260101 --out night-1
    """
    from harness.campaign import nightly
    from harness.campaign.plan import Plan
    from harness.targets.pipeline.matrix import checked_lineup

    this_shard, shards = options.parse_shard(shard)
    plan = Plan(
        lineup=checked_lineup(phase, scheduler),
        seed=random.getrandbits(32) if seed is None else seed,
        seconds=options.parse_duration(time),
        shard=this_shard,
        shards=shards,
        jobs=jobs or options.cores(),
        timeout=options.parse_timeout(timeout),
        cache=str(cache),
        known=tuple(map(str, known or ())),
    )
    folder = nightly.prepare(out)
    replayed = corpus.run_replay(known, plan.lineup, plan.jobs, plan.timeout, folder / "replay.xml")
    raise Exit(_report(nightly.search(plan, folder, replayed != 0, _run), folder))


def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Output folders, or their summary.json.")],
    out: options.Out = None,
) -> None:
    """Add up the output folders of shards, or of any runs.

    \b
    Example:
      schedfuzz merge shard-1 shard-2 --out merged
    """
    from harness.campaign import merging
    from harness.campaign.folder import claim

    summaries = merging.read_summaries(folders)
    folder = claim(out)
    summary = merging.merge(summaries, folder, whole=True)
    summary.save(folder)
    raise Exit(_report(summary, folder))


def _run(plan: "Plan", out: Path | None) -> tuple["Summary", Path]:
    from harness.campaign.run import run
    from harness.report.terminal_run import progress_line

    with progress_line() as show:
        return run(plan, out, show)


def _report(summary: "Summary", folder: Path) -> int:
    from harness.report.reports import write_reports
    from harness.report.terminal_run import show_summary

    write_reports(summary, folder)
    show_summary(summary, folder)
    return summary.exit_code
