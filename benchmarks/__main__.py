"""The one benchmark command. Each figure of `docs/performance.md` comes from one of its subcommands."""

import typer

from benchmarks import (
    c2_dumps,
    detection,
    inputs,
    jit,
    limits,
    lowered,
    optimizations,
    phases,
    scaling,
    search,
    throughput,
    triage,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
for command in (
    throughput.throughput, throughput.startup, scaling.growth, scaling.nests, scaling.reduction,
    detection.engines, detection.mutants, inputs.loaders, limits.limits, triage.compilers, triage.schedulers,
    lowered.digests, lowered.control, phases.phases, jit.hotspot, optimizations.optimizations,
    c2_dumps.debug_build, c2_dumps.c2_dumps,
    search.rare, search.reads, search.defects, search.contexts, search.skeletons,
):  # fmt: skip
    app.command()(command)

if __name__ == "__main__":
    app()
