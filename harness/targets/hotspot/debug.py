"""The driver for a debug build, which dumps each compilation. Each trial's dump is judged beside its results."""

import os
import re
from contextlib import suppress
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Final

from msgspec import to_builtins
from msgspec.structs import replace

from harness.dedup.signature import Signature
from harness.dumps.c2.check import judgements
from harness.dumps.c2.code import FinalCode
from harness.dumps.c2.contexts import contexts
from harness.dumps.c2.igv import ROOT
from harness.dumps.judgement import Judgement
from harness.dumps.report import DumpReport
from harness.language.tree import Program
from harness.targets.hotspot.driver import C2Driver, file_name
from harness.targets.hotspot.flags import NO_TRAPS, C2Setup
from harness.targets.hotspot.vm import DUMP, C2Vm, dumping
from harness.targets.jit.driver import Declined, DriverResult, Failed, Passed, Reproducer, Unit, Unproven
from harness.targets.jvm.driver import STANDALONE, Bytecode
from harness.targets.jvm.violations import failure_of
from harness.targets.process import Killed, MachineFault, NoAnswer
from oracles.errors import InputError

# The classes of a program, in a search and alone.
_OURS: Final = re.compile(rf"(Case\d+|{STANDALONE})\$")
_WITHOUT_TRAPS: Final = 3
_REPLAYING: Final = f"-XX:CompileCommand=option,{STANDALONE}*::run*,DumpReplay"


class Dumps:
    """Those of one JVM, which has a file for each compiler thread and keeps it open."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._pattern, self._taken = folder, f"{name}*.xml", dict[Path, int]()

    def take(self) -> bytes:
        """What was written since the last call, as one document. It is deleted, and leaves a hole in its file."""
        parts = []
        for path in sorted(self._folder.glob(self._pattern)):
            with path.open("r+b") as file:
                file.seek(self._taken.get(path, 0))
                parts.append(file.read())
                self._taken[path] = self._taken.get(path, 0) + len(parts[-1])
                os.truncate(file.fileno(), 0)
        opening, closing = f"<{ROOT}>\n".encode(), f"</{ROOT}>\n".encode()
        groups = b"".join([part.removeprefix(opening).removesuffix(closing) for part in parts])
        return opening + groups + (closing if groups.endswith(b"</group>\n") else b"")

    def delete(self) -> None:
        for path in self._folder.glob(self._pattern):
            path.unlink()


class DebugDriver(C2Driver):
    def __init__(self, vm: C2Vm, timeout: float) -> None:
        super().__init__(vm, timeout)
        self._javac_jdk = vm.javac or vm.jdk
        self._dumps: dict[C2Setup | None, Dumps] = {}
        #: That of the last trial. It is large, so only a failure that is to be explained takes it along.
        self._dump = b""

    def draw(self, number: int, program: Program) -> C2Setup:
        """A trap prunes a cold branch, and holds back every load whose value is live. So more programs get none."""
        setup = super().draw(number, program)
        return setup.changed(dict([NO_TRAPS])) if number % _WITHOUT_TRAPS == 0 else setup

    def run(self, unit: Unit[Bytecode], setup: C2Setup) -> DriverResult:
        if not self._vm.dumps_graphs:
            return super().run(unit, setup)
        self._dump = b""
        try:
            outcome = super().run(unit, setup)
        except NoAnswer as failure:
            # Even after a crash or a hang, the dump may name the cause.
            self._dump = self._dumps[setup.start].take()
            report, _ = _checked(self._dump, unit.program)
            if isinstance(failure, Killed) or not report.violations:
                raise
            self._take_crash_files()
            return _failure(report, None)
        assert not isinstance(outcome, Declined)
        self._dump = self._dumps[setup.start].take()
        report, judged = _checked(self._dump, unit.program)
        counts = {**outcome.counts, **_counts(report)}
        if report.violations:
            wrong = outcome.explanation if isinstance(outcome, Failed) and outcome.kind == "wrong-result" else None
            return replace(_failure(report, wrong), counts=counts, optimizations=outcome.optimizations)
        if isinstance(outcome, Failed):
            return replace(outcome, counts=counts)
        if isinstance(outcome, Passed) and not judged:
            return Unproven("its dump has no schedule that can be judged", counts, outcome.optimizations)
        return replace(outcome, counts=counts, contexts=[context for each in judged for context in contexts(each)])

    def reproducer(self, unit: Unit[Bytecode], setup: C2Setup, failed: Failed) -> Reproducer:
        if "violation" not in failed.evidence:
            return super().reproducer(unit, setup, failed)

        def violations(folder: Path) -> str:
            report, _ = _checked(Dumps(folder, DUMP).take(), unit.program)
            return "".join([f"\nviolation: {found.kind}" for found in report.violations])

        # Trimming could drop the option that names the dump's file.
        return replace(self._alone(unit, setup, dumping(DUMP), f"violation: {failed.kind}", violations), trimmed=None)

    def attachments(self, unit: Unit[Bytecode], setup: C2Setup, failed: Failed) -> dict[str, bytes]:
        """The dump, and the replay file of the standalone class. A crash leaves one of its own."""
        files = {".xml": self._dump} if self._dump else {}

        def keep_replay(folder: Path) -> str:
            replays = sorted(folder.glob("replay_*.log"), key=lambda path: (len(path.name), path.name))
            _, judged = _checked(Dumps(folder, DUMP).take(), unit.program)
            # That of the first compilation that is wrong, or else of the last.
            faulty = [replay for replay, each in zip(replays, judged, strict=False) if each.violations]
            if replays:
                files[".replay.log"] = (faulty[0] if faulty else replays[-1]).read_bytes()
            return ""

        if self._vm.dumps_graphs and not failed.kind.endswith(("crash", "timeout")):
            with suppress(InputError, MachineFault, OSError):
                self._alone(unit, setup, [*dumping(DUMP), _REPLAYING], None, keep_replay).run(self.timeout)
        return files

    def _follow_logs(self, start: C2Setup) -> None:
        super()._follow_logs(start)
        self._dumps[start] = Dumps(self.work, f"{file_name(start)}.{DUMP}")
        self._dumps[start].take()

    def _retire(self, start: C2Setup | None) -> None:
        super()._retire(start)
        if dumps := self._dumps.pop(start, None):
            dumps.delete()


def _checked(dump: bytes, program: Program) -> tuple[DumpReport, list[Judgement[FinalCode]]]:
    finals = tuple([name for each in program.classes for name in each.finals])

    def is_mutable(holder: str, field: str) -> bool:
        """A field's name in Java begins with its name in the program."""
        return bool(_OURS.match(holder)) and not holder.endswith("$Thrown") and not field.startswith(finals)

    report = DumpReport("", len(dump))
    return report, list(judgements(BufferedReader(BytesIO(dump)), report, is_mutable=is_mutable))


def _failure(report: DumpReport, wrong: str | None) -> Failed:
    """One function places all loads, whatever their kills are and wherever those stand. So neither tells bugs apart."""
    failed = failure_of(report, wrong)
    labels = "; ".join([f"{id} is {label}" for id, label in failed.evidence["violation"]["labels"].items()])
    return replace(failed, explanation=f"{failed.explanation} ({labels})", signature=Signature())


def _counts(report: DumpReport) -> dict[str, int]:
    counts = {f"schedule_check.{key}": count for key, count in to_builtins(report.schedule_check).items()}
    counts |= {"schedule_check.stores": report.counts.stores, "schedule_check.graphs": report.counts.fresh_graphs}
    return counts | {"incomplete_dumps": int(bool(report.damage or report.skipped))}
