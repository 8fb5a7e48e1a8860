"""The measurements of docs/graal.md. Run from the repository: python -m benchmarks.graal --help"""

import gzip
import json
import resource
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from harness.targets.graal.vm import find_graal

app = typer.Typer(help=__doc__)


@app.command()
def library(java_home: Path, folder: Path, methods_each: int = 20) -> None:
    """Dump JDK methods into FOLDER, check them, and move each read past a kill."""
    from benchmarks.graal.library import CLASSES, check_and_move, dump_library
    from harness.dumps.report import ReadCounts

    folder.mkdir(parents=True)
    dumps = dump_library(find_graal(java_home), folder.resolve(), CLASSES, methods_each)
    schedules, phases, moved, violations, skipped = ReadCounts(), ReadCounts(), Counter[str](), 0, 0
    for dump in dumps:
        report, verdicts = check_and_move(dump)
        schedules.add(report.schedule_check)
        phases.add(report.phase_check)
        moved += verdicts
        violations += len(report.violations)
        skipped += report.counts.skipped_graphs
        if report.violations or report.damage or report.skipped or verdicts["missed"]:
            print(*report.lines(), dict(verdicts), sep="\n")
    print(f"{len(dumps)} methods, {violations} violations, {skipped} graphs skipped")
    print(f"fresh schedules: {schedules}\nFloatingReadPhase: {phases}")
    print(f"moved past a kill: {moved.total()}, called {dict(moved)}")


@app.command()
def reader(folder: Path) -> None:
    """Uncompressed bytes for each second of CPU time, over the dumps under FOLDER."""
    from harness.dumps.check import check_dump
    from harness.dumps.graal.bgv import Reader
    from harness.dumps.packing import is_dump

    size = reading = checking = 0.0
    for dump in filter(is_dump, sorted(folder.rglob("*"))):
        with (gzip.open if dump.suffix == ".gz" else open)(dump, "rb") as file:
            size += file.seek(0, 2) / 1e6
        started = time.process_time()
        with dump.open("rb") as file:
            for _ in Reader(file).graphs():
                pass
        reading += time.process_time() - started
        started = time.process_time()
        check_dump(dump)
        checking += time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{size:.0f} MB: read at {size / reading:.1f} MB/s, read and checked at {size / checking:.1f} MB/s")
    print(f"peak memory {peak:.0f} MiB")


@app.command()
def fault(java_home: Path, name: str = "sunk-read-ignores-kills", cases: int = 200) -> None:
    """Fuzz the real compiler with one of the faults of faults.py patched in."""
    from benchmarks.graal.faults import patch_option
    from benchmarks.running import fuzz

    with TemporaryDirectory() as scratch:
        option = f"--target-option={patch_option(find_graal(java_home), name, Path(scratch))}"
        summary = fuzz("--target", f"graal:{java_home}", option, "--cases", cases, "--seed", 0)
    for finding in summary["findings"]:
        print(f"{finding['kind']} in {finding['count']} of {cases} programs:\n{finding['program']}")


@app.command()
def agreement(java_home: Path, programs: int = 1000, seed: int = 0) -> None:
    """Give `modern` the graphs that a GraalVM makes of generated programs, and compare what becomes of each read."""
    from benchmarks.graal.agreement import verdicts
    from harness.generate.choices import seeded
    from harness.generate.grammar import generate
    from harness.language.features import ALL
    from harness.targets.graal.target import Graal
    from harness.targets.target import Job

    found = Counter[tuple[str, str]]()
    drawn = [generate(seeded(seed, index), ALL) for index in range(programs)]
    with closing(Graal(name="graal", vm=find_graal(java_home)).open()) as session:
        for index, result in enumerate(session.run([Job(each, number=n) for n, each in enumerate(drawn)])):
            found += (these := verdicts(session.driver.dump) if session.driver.dump else Counter())
            if result.status != "passed" or any(verdict == "unexplained" for _, verdict in these):
                print(f"program {index}: {result.observations or result.reason or dict(these)}", flush=True)
    for (role, verdict), count in sorted(found.items()):
        total = sum(reads for (other, _), reads in found.items() if other == role)
        print(f"{role}: {verdict}: {count:,} of {total:,} reads, {count / total:.1%}")


@app.command("atheris")
def fuzz_reader(corpus: Path, seconds: int = 180) -> None:
    """Fuzz the reader and both checks. CORPUS is a scratch folder, seeded with the sample dumps."""
    import atheris

    with atheris.instrument_imports(include=["harness.targets.graal", "oracles"]):
        from benchmarks.graal.dumps import check_bytes

    def check(data: bytes) -> None:
        report = check_bytes(data)
        json.dumps([report.to_json(), report.lines()])

    corpus.mkdir(parents=True, exist_ok=True)
    for dump in (Path(__file__).parents[2] / "tests/graal/dumps").rglob("*.gz"):
        (corpus / dump.name).write_bytes(dump.read_bytes())
        (corpus / dump.stem).write_bytes(gzip.decompress(dump.read_bytes()))
    flags = [f"-max_total_time={seconds}", "-max_len=40000", "-timeout=10", f"-artifact_prefix={corpus}/"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], check)
    atheris.Fuzz()


if __name__ == "__main__":
    app()
