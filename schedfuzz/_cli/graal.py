"""`schedfuzz graal`. Every command imports this module, so the work is imported only where it is done."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Fuzz the Graal JIT of a real JDK, and export cases as Java.", no_args_is_help=True)

_DEFAULT_SECONDS = 60.0


@app.command()
def fuzz(
    java_home: Annotated[
        Path | None,
        typer.Option(envvar=["SCHEDFUZZ_JAVA_HOME", "JAVA_HOME"], help="An OpenJDK 11, which includes Graal."),
    ] = None,
    cases: Annotated[int | None, typer.Option(min=1, help="Stop after this many programs.")] = None,
    time: Annotated[
        str | None, typer.Option(help="Stop after this long, as 90s or 10m. 60s if there is no --cases.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same programs.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The folder for findings and summary.json.")] = None,
    jvm_option: Annotated[list[str] | None, typer.Option(help="An extra JVM option. Repeatable.")] = None,
) -> None:
    """Compile generated programs with Graal, check its dumps, run its code and reduce what fails.

    \b
    Example:
      schedfuzz graal fuzz --java-home jdk11 --cases 200 \\
          --jvm-option=-Dgraal.LoopPeeling=true
    """
    from harness.targets.graal.fuzzing import fuzz_graal
    from harness.targets.graal.jdk import find_java
    from schedfuzz._cli.options import parse_duration

    seconds = parse_duration(time) if time is not None else None if cases else _DEFAULT_SECONDS
    summary = fuzz_graal(
        find_java(java_home),
        jvm_option or [],
        seed=seed,
        cases=cases,
        seconds=seconds,
        out=out,
        progress=lambda line: typer.echo(line, err=True),
    )
    typer.echo("\n".join(summary.lines()))
    raise typer.Exit(summary.exit_code)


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
    from harness.files import write_atomically
    from harness.replay.case import read_case
    from harness.targets.graal.java_class import reproducer

    source = reproducer(read_case(case).program)
    if out is None:
        typer.echo(source, nl=False)
    else:
        write_atomically(out, source)
