"""`schedfuzz graal`. Every command imports this module, so the work is imported only where it is done."""

from pathlib import Path
from typing import Annotated

import typer

from harness.campaign.signals import stop_on_signal
from schedfuzz._cli.fuzz import report, run_plan
from schedfuzz._cli.options import parse_duration

app = typer.Typer(help="Fuzz the Graal JIT of a real JDK, and export cases as Java.", no_args_is_help=True)

_DEFAULT_SECONDS = 60.0


@app.command()
def fuzz(
    java_home: Annotated[
        Path | None,
        typer.Option(
            envvar=["SCHEDFUZZ_JAVA_HOME", "JAVA_HOME"], help="A GraalVM, or an OpenJDK 11, which includes Graal."
        ),
    ] = None,
    cases: Annotated[int | None, typer.Option(min=1, help="Stop after this many programs.")] = None,
    time: Annotated[
        str | None, typer.Option(help="Stop after this long, as 90s or 10m. 60s if there is no --cases.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same programs.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The folder for findings and summary.json.")] = None,
    jvm_option: Annotated[list[str] | None, typer.Option(help="An extra JVM option. Repeatable.")] = None,
) -> None:
    """Another name for `fuzz --target graal:JAVA_HOME --jobs 1`.

    \b
    Example:
      schedfuzz graal fuzz --java-home jdk11 --cases 200 \\
          --jvm-option=-Dgraal.LoopPeeling=true
    """
    from harness.campaign.plan import Plan
    from harness.targets.graal.released import with_graal_keys
    from harness.targets.graal.target import Graal
    from harness.targets.table import targets_of
    from harness.targets.target import Options

    seconds = parse_duration(time) if time is not None else None if cases else _DEFAULT_SECONDS
    (target,) = targets_of(Options(targets=[f"graal:{java_home or ''}"], target_options=jvm_option or ()))
    assert isinstance(target, Graal)
    plan = Plan(targets=(target,), features=target.features, seed=seed, cases=cases, seconds=seconds)
    with stop_on_signal() as stop:
        summary, folder = run_plan(plan, out, stop)
        raise typer.Exit(report(summary, folder, with_graal_keys(summary.to_json(), target, folder)))


@app.command()
def export(
    case: Annotated[Path, typer.Argument(help="A case file or a bare program.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The file to write, instead of standard output.")
    ] = None,
) -> None:
    """Write a case as a standalone Java program that checks its own results.

    \b
    Example:
      schedfuzz graal export finding.case -o Reproducer.java
    """
    from harness.files import check_output, write_atomically
    from harness.language.emit.table import EXPORT_OPENING
    from harness.replay.case import read_case
    from harness.targets.graal.reproducer import reproducer

    check_output(out, EXPORT_OPENING)
    source = reproducer(read_case(case).program)
    if out is None:
        typer.echo(source, nl=False)
    else:
        write_atomically(out, source)
