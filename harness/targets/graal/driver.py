"""Drives Graal through `java/Driver.java`: each program is compiled, its dump is checked, and its code is run.

    run        FOLDER  CLASS  OPTION ...  INPUT ...    ok  DEOPTIMIZED  DIGEST ...
    interpret  FOLDER  CLASS  OPTION ...  INPUT ...    ok  DIGEST ...
    library    CLASS  LIMIT                            ok  METHOD ...

Fields are joined by tabs, and the options to switch off by spaces. If Graal makes no code, the answer is `failed`
and its message.
"""

import re
import shutil
from pathlib import Path
from typing import Final

from msgspec import to_builtins
from msgspec.structs import replace

from harness.dedup.signature import Signature
from harness.dumps.check import check_dump
from harness.dumps.graal.check import DUMP_FILTER
from harness.dumps.report import DumpReport
from harness.language import mentions
from harness.language.runs import Run
from harness.language.tree import Program
from harness.targets.errors import normalized_message
from harness.targets.graal.setups import OPTIMIZATIONS, GraalSetup, Optimizations
from harness.targets.graal.vm import OPENJDK_11, GraalVm
from harness.targets.jit.driver import DriverResult, Failed, Passed, Reproducer, Unit, Unproven, wrong_result
from harness.targets.jvm.driver import CASES, STANDALONE, Bytecode, JvmDriver, crash_options
from harness.targets.jvm.violations import failure_of
from harness.targets.process import Died, Killed, NoAnswer, Server

_SOURCE: Final = Path(__file__).parent / "java" / "Driver.java"
# FloatingReadPhase, and the two schedules that last: those from which guards and reads are pinned.
_DUMP_FILTER: Final = "*GuardLoweringPhase.*SchedulePhase:3,*FixReadsPhase.*SchedulePhase:3,FloatingReadPhase:4"
_JVMCI: Final = "jdk.internal.vm.ci"
# Graal reports an exception of its own by class name, and a method that it merely declines in plain words.
_INTERNAL_ERROR: Final = re.compile(r"[\w.$]+(Error|Exception)\b")
# Each deoptimization costs one compilation, and the next input then meets new code.
_ROUNDS: Final = 3


class GraalDriver(JvmDriver[GraalSetup]):
    compiler = "Graal"
    checks_graphs = True
    trims_tests = False

    def __init__(self, vm: GraalVm, timeout: float) -> None:
        super().__init__(vm.jdk, timeout)
        self._vm = vm
        self._jvms: dict[Optimizations, Server] = {}

    @property
    def dump(self) -> Path | None:
        """Of the last trial."""
        return next(self.work.glob("dumps/*.bgv"), None)

    def draw(self, number: int, program: Program) -> GraalSetup:
        return GraalSetup(OPTIMIZATIONS[number % len(OPTIMIZATIONS)])

    def fit(self, setup: GraalSetup) -> GraalSetup:
        return replace(setup, without=tuple(filter(self._vm.may_set, setup.without)))

    def run(self, unit: Unit[Bytecode], setup: GraalSetup) -> DriverResult:
        shutil.rmtree(self.work / "dumps", ignore_errors=True)
        (self.work / "dumps").mkdir()
        try:
            status, *fields = self._ask("run", unit, setup)
        except NoAnswer as failure:
            # Even after a crash or a hang, the dump may name the cause.
            if isinstance(failure, Killed) or not (report := self._report()) or not report.violations:
                raise
            self._take_crash_files()
            return _violation(report, unit.program, None)
        deoptimized, *digests = fields if status == "ok" else ["0"]
        report, wrong = self._report(), _first_wrong(unit, digests)
        is_declined = status != "ok" and not _INTERNAL_ERROR.match(fields[0])
        counts = {f"optimizations.{setup.optimizations}": 1, "runs": len(digests), "deoptimized_runs": int(deoptimized)}
        counts |= {"wrong_results": int(bool(wrong)), "bailouts": int(is_declined), **_counts(report, is_declined)}
        if report and report.violations:
            return replace(_violation(report, unit.program, wrong), counts=counts)
        always_traps = 0 < int(deoptimized) == len(digests)
        if wrong:
            return wrong_result(*wrong, counts, always_traps)
        if is_declined:
            return Unproven(f"Graal declined: {normalized_message(fields[0])}", counts)
        if status != "ok":
            return Failed("crash", fields[0], Signature(normalized_message(fields[0])), counts)
        if len(digests) > int(deoptimized) or (report and report.checked):
            return Passed(counts)
        reason = "no call ran in Graal's code to its end, and its dump has nothing to check"
        return Unproven(reason, counts, always_traps=always_traps)

    def interpret(self, unit: Unit[Bytecode], setup: GraalSetup) -> DriverResult:
        wrong = _first_wrong(unit, self._ask("interpret", unit, setup)[1:])
        return wrong_result(*wrong, {}) if wrong else Passed()

    def crashed(self, died: Died) -> Failed:
        return replace(super().crashed(died), kind="crash")

    def attachments(self, unit: Unit[Bytecode], setup: GraalSetup, failed: Failed) -> dict[str, bytes]:
        return {".bgv": dump.read_bytes()} if (dump := self.dump) else {}

    def reproducer(self, unit: Unit[Bytecode], setup: GraalSetup, failed: Failed) -> Reproducer:
        def violations(folder: Path) -> str:
            reports = map(check_dump, folder.glob("dumps/*.bgv"))
            return "".join([f"\nviolation: {found.kind}" for report in reports for found in report.violations])

        vm = self._vm
        options = [
            *vm.options_for(setup.off, STANDALONE),
            # A patch reaches only the Graal that runs as Java, which is also the one that was tested.
            *(["-XX:-UseJVMCINativeLibrary"] if "UseJVMCINativeLibrary" in vm.jdk.flags else []),
            *("-XX:+UseJVMCICompiler", "-XX:-TieredCompilation", "-Xcomp"),
            f"-XX:CompileCommand=compileonly,{STANDALONE}::run",
            *vm.dialect.spelt("DumpPath=dumps", f"Dump={DUMP_FILTER}", "CompilationFailureAction=Print"),
        ]
        # A JVM goes on in the interpreter after Graal has thrown, and only prints the exception.
        thrown = _INTERNAL_ERROR.match(failed.explanation)
        message = thrown[0] if thrown else f"violation: {failed.kind}"
        reproducer = self._standalone(unit, options, rounds=_ROUNDS, message=message, inspect=violations)
        return replace(reproducer, vm=f"Graal {vm.version}, {vm.jdk.build}")

    def jvm(self, optimizations: Optimizations) -> Server:
        """Some options act only as Graal starts, so each set has a JVM. It stays up, since Graal is slow to warm up."""
        if optimizations not in self._jvms:
            source, dialect = self.work / _SOURCE.name, self._vm.dialect
            source.write_text(_SOURCE.read_text("utf-8").replace(OPENJDK_11.package, dialect.package), "utf-8")
            arguments = [*crash_options(self.work), *_options(self._vm, optimizations)]
            arguments += [str(source), _DUMP_FILTER, str(self.work / "dumps")]
            self._jvms[optimizations] = self._vm.jdk.server(arguments, None)
            self._closers.append(self._jvms[optimizations].stop)
        return self._jvms[optimizations]

    def _report(self) -> DumpReport | None:
        return check_dump(dump) if (dump := self.dump) else None

    def _ask(self, request: str, unit: Unit[Bytecode], setup: GraalSetup) -> list[str]:
        fields = [request, str(unit.code.folder), unit.code.name, " ".join(setup.without)]
        fields += [" ".join(map(str, run.arguments)) for run in unit.runs]
        answer = self.jvm(setup.optimizations).ask("\t".join(fields).encode(), self.timeout)
        return answer.decode(errors="replace").split("\t")


def _options(vm: GraalVm, optimizations: Optimizations) -> list[str]:
    dialect = vm.dialect
    exported = [f"{_JVMCI}/jdk.vm.ci.{name}" for name in ("code", "hotspot", "meta", "runtime")]
    exported += [f"{dialect.module}/{dialect.package}.{name}" for name in ("bytecode", "debug", "hotspot", "options")]
    if dialect == OPENJDK_11:
        exported.append(f"{dialect.module}/{dialect.module}.collections")
    return [
        # The JVM's own JIT only runs Graal. Its top tier would cost more time than it saves.
        *("-XX:TieredStopAtLevel=1", "-Djvmci.Compiler=graal"),
        *dialect.spelt("ShowDumpFiles=false", "CompilationFailureAction=Silent"),
        *vm.options_for(GraalSetup(optimizations).off, CASES),
        # Or else the JVM's own JIT would put its code of `run` into `digest`.
        f"-XX:CompileCommand=dontinline,{CASES}::run",
        f"--add-modules={_JVMCI},{dialect.module}",
        *(f"--add-exports={package}=ALL-UNNAMED" for package in exported),
    ]


def _first_wrong(unit: Unit[Bytecode], digests: list[str]) -> tuple[Run, str] | None:
    return next(((run, got) for run, got in zip(unit.runs, digests, strict=False) if got != str(run.digest)), None)


def _violation(report: DumpReport, program: Program, wrong: tuple[Run, str] | None) -> Failed:
    if not wrong:
        return failure_of(report, None)
    inputs = dict(zip([f"p{index}" for index in mentions.parameters(program)], wrong[0].arguments, strict=True))
    return failure_of(report, wrong_result(*wrong, {}).explanation, inputs)


def _counts(report: DumpReport | None, is_declined: bool) -> dict[str, int]:
    is_whole = report is not None and not (report.damage or report.skipped or report.advice)
    counts = {"incomplete_dumps": int(not is_declined and not is_whole)}
    for check in ("schedule_check", "phase_check") if report else ():
        counts |= {f"{check}.{key}": n for key, n in to_builtins(getattr(report, check)).items()}
    return counts
