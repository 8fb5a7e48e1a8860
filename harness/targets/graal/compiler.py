"""Programs through the real Graal: each is compiled, its dump is checked, and its code is run."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language import mentions
from harness.language.emit.checking import call_of
from harness.language.emit.java import java_class
from harness.language.runs import Run, expected_runs
from harness.language.tree import Program
from harness.targets.errors import error_outline
from harness.targets.graal.dumps.check import check_dump
from harness.targets.graal.dumps.report import DumpReport, witness_of
from harness.targets.graal.jvm import Jvm, NotCompiled
from harness.targets.graal.vm import OPTIMIZATIONS, Optimizations, Vm
from harness.targets.jvm.crashes import read_crash
from harness.targets.jvm.javac import Javac
from harness.targets.process import Died, Hung
from oracles.errors import InputError
from oracles.violations import Crash, Timeout, Violation, WrongResult, leading

# Graal reports an exception of its own by class name, and a method that it merely declines in plain words.
_INTERNAL_ERROR: Final = re.compile(r"[\w.$]+(Error|Exception)\b")


class Bytecode(Struct, frozen=True):
    """A program's class, or javac's `error` in it."""

    program: Program
    folder: Path
    name: str
    error: str | None


class Compiled(Struct, frozen=True):
    #: The violation under which the program is filed, if it fails.
    violation: Violation | None = None
    #: The phase after which the dump shows that violation.
    phase: str | None = None
    #: Of a crash or an overlooked kill: the same for each program that runs into the same fault.
    place: str = ""
    #: Whether some run of the compiled code differed from the evaluator's, and whether the interpreter's did too.
    ran_wrong: bool = False
    is_our_fault: bool = False
    #: Runs that began in Graal's code, and those of them that ended in the interpreter.
    runs: int = 0
    deoptimized: int = 0
    #: Why Graal declined to compile the program.
    bailout: str | None = None
    report: DumpReport | None = None
    #: Gone when the next program is compiled.
    dump: Path | None = None


class Compiler:
    """Owns javac, a JVM for each set of optimizations, and their files. `seconds` limits one program."""

    def __init__(self, vm: Vm, seconds: float = 60.0) -> None:
        self._seconds = seconds
        self._folder = TemporaryDirectory(prefix="schedfuzz-graal-")
        work = Path(self._folder.name)
        self._javac = Javac(vm.jdk, work)
        self.jvms = {optimizations: Jvm(vm, optimizations, work) for optimizations in OPTIMIZATIONS}

    def close(self) -> None:
        for jvm in self.jvms.values():
            jvm.close()
        self._javac.close()
        self._folder.cleanup()

    @contextmanager
    def bytecode(self, programs: Sequence[Program]) -> Iterator[dict[Program, Bytecode]]:
        """Of those that fit a Java method. They share one run of javac, which costs about the same for dozens."""
        sources, names = {}, {}
        for number, program in enumerate(dict.fromkeys(programs)):
            try:
                sources[f"Case{number}"], names[program] = java_class(program, f"Case{number}"), f"Case{number}"
            except InputError:
                continue
        with self._javac.batch(sources) as classes:
            yield {
                program: Bytecode(program, classes.folder, name, classes.errors.get(name))
                for program, name in names.items()
                if "too large" not in classes.errors.get(name, "")
            }

    def compile(self, bytecode: Bytecode, optimizations: Optimizations) -> Compiled:
        if bytecode.error:
            return Compiled(Crash(None, f"javac rejects our Java: {bytecode.error}"), is_our_fault=True)
        jvm = self.jvms[optimizations]
        shutil.rmtree(jvm.dumps, ignore_errors=True)
        jvm.dumps.mkdir()
        try:
            compiled = self._run(jvm, bytecode)
        except NotCompiled as failure:
            message = str(failure)
            compiled = Compiled(bailout=message)
            if _INTERNAL_ERROR.match(message):
                compiled = Compiled(Crash(None, message), place=error_outline(message))
        except Died as death:
            crash = read_crash(jvm.crash_report(), death)
            compiled = Compiled(Crash(None, f"the JVM died: {crash.explanation}"), place=crash.place)
        except Hung:
            compiled = Compiled(Timeout(None, self._seconds))
        # Even after a crash or a hang, the dump may name the cause.
        dump = next(jvm.dumps.glob("*.bgv"), None)
        return _with_dump(compiled, dump) if dump and not compiled.is_our_fault else compiled

    def _run(self, jvm: Jvm, bytecode: Bytecode) -> Compiled:
        def ask(request: str, runs: Sequence[Run]) -> list[str]:
            inputs = [" ".join(map(str, run.arguments)) for run in runs]
            return jvm.ask(request, str(bytecode.folder), bytecode.name, *inputs, seconds=self._seconds)

        runs = expected_runs(bytecode.program)
        deoptimized, *digests = ask("run", runs)
        compiled = Compiled(runs=len(digests), deoptimized=int(deoptimized))
        for run, digest in zip(runs, digests, strict=False):
            if digest != str(run.digest):
                (interpreted,) = ask("interpret", [run])
                is_ours = interpreted != str(run.digest)
                got = f"the interpreter gives {interpreted}" if is_ours else f"Graal's code gives {digest}"
                names = [f"p{index}" for index in mentions.parameters(bytecode.program)]
                inputs = dict(zip(names, run.arguments, strict=True))
                wrong = WrongResult(None, inputs, f"{call_of(run)} must give {run.digest}, but {got}")
                return replace(compiled, violation=wrong, ran_wrong=True, is_our_fault=is_ours)
        return compiled


def _with_dump(compiled: Compiled, dump: Path) -> Compiled:
    """A violation in the dump takes the place of what it causes, and a wrong run becomes its witness."""
    report = check_dump(dump)
    compiled = replace(compiled, report=report, dump=dump)
    if not report.violations:
        return compiled
    # Blame goes to the first stage that is wrong.
    earliest = [found for found in report.violations if found.graph == report.violations[0].graph]
    violation = leading(found.violation for found in earliest)
    first = next(found for found in earliest if found.violation is violation)
    if isinstance(compiled.violation, WrongResult) and (witness := witness_of(violation)):
        witness = replace(witness, inputs=compiled.violation.inputs, outcome=compiled.violation.outcome)
        violation = replace(violation, witness=witness)
    return replace(compiled, violation=violation, phase=first.phase, place=first.place)
