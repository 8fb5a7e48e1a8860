"""Programs through the real Graal: each is compiled, its dump is checked, and its code is run."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.tree import Program
from harness.targets.graal.dumps.check import check_dump
from harness.targets.graal.dumps.report import DumpReport, witness_of
from harness.targets.graal.java_class import KEEP_SHAPE, java_class
from harness.targets.graal.java_memory import Run, expected_runs
from harness.targets.graal.jvm import PATIENCE_SECONDS, Jvm, NotCompiled
from harness.targets.process import Died, Hung, NoAnswer
from oracles.errors import InputError
from oracles.violations import Crash, Timeout, Violation, WrongResult, leading

# Graal reports an exception of its own by class name, and a method that it merely declines in plain words.
_INTERNAL_ERROR: Final = re.compile(r"[\w.$]+(Error|Exception)\b")


class Compiled(Struct, frozen=True):
    program: Program
    #: The violation under which the program is filed, if it fails.
    violation: Violation | None = None
    #: The phase after which the dump shows that violation.
    phase: str | None = None
    #: Whether some run of the compiled code differed from the evaluator's.
    ran_wrong: bool = False
    runs: int = 0
    #: Why Graal declined to compile the program.
    bailout: str | None = None
    report: DumpReport | None = None
    #: Gone when the next program is compiled.
    dump: Path | None = None


class Compiler:
    """Owns a JVM and its files, and replaces the JVM when a program kills or hangs it."""

    def __init__(self, java: Path, options: Sequence[str], patience: float = PATIENCE_SECONDS) -> None:
        self._java, self._options, self._patience = java, [*KEEP_SHAPE, *options], patience
        self._folder = TemporaryDirectory(prefix="schedfuzz-graal-")
        self._work = Path(self._folder.name)
        self._jvm: Jvm | None = None

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def start(self) -> Jvm:
        self._jvm = self._jvm or Jvm(self._java, self._options, self._work)
        return self._jvm

    def compile_all(self, programs: Sequence[Program]) -> Iterator[Compiled]:
        """The programs share one run of javac, which costs about as much for one as for dozens."""
        source = "".join([java_class(program, f"Case{number}") for number, program in enumerate(programs)])
        (self._emptied("batch") / "Batch.java").write_text(source)
        for number, program in enumerate(programs):
            if number == 0 or self._jvm is None:
                try:
                    self.start().ask("load", "batch")
                except (NotCompiled, NoAnswer) as error:
                    raise InputError(f"{self._java} could not compile Java to bytecode: {error}") from None
            yield self._compile(program, f"Case{number}")

    def _compile(self, program: Program, name: str) -> Compiled:
        dumps, runs = self._emptied("dumps"), expected_runs(program)
        arguments = [" ".join(map(str, run.arguments)) for run in runs]
        compiled = Compiled(program)
        try:
            outcomes = self.start().ask("run", name, dumps.name, *arguments, seconds=self._patience)
            wrong = _first_difference(program, runs, outcomes)
            compiled = Compiled(program, wrong, ran_wrong=wrong is not None, runs=len(outcomes))
        except NotCompiled as failure:
            if _INTERNAL_ERROR.match(str(failure)):
                compiled = Compiled(program, Crash(None, str(failure)))
            else:
                compiled = Compiled(program, bailout=str(failure))
        except Died as death:
            self._stop()
            compiled = Compiled(program, Crash(None, f"the JVM died: {death.output[-2000:]}"))
        except Hung:
            self._stop()
            compiled = Compiled(program, Timeout(None, self._patience))
        # Even after a crash or a hang, the dump may name the cause.
        dump = next(dumps.glob("*.bgv"), None)
        return _with_dump(compiled, dump) if dump else compiled

    def _emptied(self, name: str) -> Path:
        folder = self._work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder

    def _stop(self) -> None:
        if self._jvm:
            self._jvm.close()
            self._jvm = None


def _first_difference(program: Program, runs: Sequence[Run], outcomes: Sequence[str]) -> WrongResult | None:
    # There are fewer outcomes than runs if the JVM discarded the code on the way.
    for run, outcome in zip(runs, outcomes, strict=False):
        if outcome != run.outcome:
            names = [f"p{index}" for index in tree.parameters(program)]
            inputs = dict(zip(names, run.arguments, strict=True))
            return WrongResult(None, inputs, f"the program gives {run.outcome} and Graal's code gives {outcome}")
    return None


def _with_dump(compiled: Compiled, dump: Path) -> Compiled:
    """A violation in the dump takes the place of what it causes, and a wrong run becomes its witness."""
    report = check_dump(dump)
    compiled = replace(compiled, report=report, dump=dump)
    if not report.violations:
        return compiled
    # Blame goes to the first stage that is wrong.
    first = report.violations[0]
    violation = leading(found.violation for found in report.violations if found.graph == first.graph)
    if isinstance(compiled.violation, WrongResult) and (witness := witness_of(violation)):
        witness = replace(witness, inputs=compiled.violation.inputs, outcome=compiled.violation.outcome)
        violation = replace(violation, witness=witness)
    return replace(compiled, violation=violation, phase=first.phase)
