"""The result of a run against Graal, for people and as `summary.json`."""

from typing import Any, Final

from msgspec import Struct, field, json

from harness.targets.graal.compiler import Trial
from harness.targets.graal.dumps.report import Tally

SUBJECT: Final = "graal"


class Finding(Struct, kw_only=True):
    """All the failures of one kind after one phase, and the reduced case of the smallest."""

    subject: str = SUBJECT
    kind: str
    phase: str | None
    #: Graal has no repairs to switch on, so nothing is attributed and everything is new.
    defects: tuple[str, ...] = ()
    new: bool = True
    count: int
    case: str
    reproducer: str
    dump: str | None
    statements: int
    first_seen_seconds: float
    #: Whether the reduced case also gives a wrong result.
    ran_wrong: bool
    violation: dict[str, Any]
    program: str


class Summary(Struct, kw_only=True):
    format: str = "summary"
    version: int = 1
    cases: int = 0
    seconds: float = 0.0
    divergences: tuple[()] = ()
    findings: list[Finding] = []
    folder: str
    seed: int
    java_version: str
    jvm_options: list[str]
    #: Runs of compiled code that were compared with the evaluator.
    runs: int = 0
    #: Programs of which some such run was wrong.
    wrong_results: int = 0
    bailouts: int = 0
    first_bailout: str | None = None
    #: Programs that were compiled, but whose dump is missing, damaged or partly unusable.
    incomplete_dumps: int = 0
    schedule_check: Tally = field(default_factory=Tally)
    phase_check: Tally = field(default_factory=Tally)
    interrupted: bool = False

    def count(self, trial: Trial) -> None:
        self.cases += 1
        self.runs += trial.runs
        self.wrong_results += trial.ran_wrong
        if trial.bailout is not None:
            self.bailouts += 1
            self.first_bailout = self.first_bailout or trial.bailout
        elif not trial.report or trial.report.damage or trial.report.skipped:
            self.incomplete_dumps += 1
        if trial.report:
            self.schedule_check.add(trial.report.schedule_check)
            self.phase_check.add(trial.report.phase_check)

    @property
    def exit_code(self) -> int:
        if self.findings:
            return 1
        return 0 if self.runs or self.schedule_check.right or self.phase_check.right else 3

    def to_json(self) -> bytes:
        return json.format(json.encode(self)) + b"\n"

    def lines(self) -> list[str]:
        lines = [
            f"{self.cases} programs in {self.seconds:.0f} s on Java {self.java_version}, seed {self.seed}"
            + (", interrupted" if self.interrupted else ""),
            f"  compiled code: {self.runs} runs, wrong in {self.wrong_results} programs",
            f"  fresh schedules: {self.schedule_check}",
            f"  FloatingReadPhase: {self.phase_check}",
        ]
        if self.bailouts:
            lines.append(f"  Graal declined {self.bailouts} programs, the first with: {self.first_bailout}")
        if self.incomplete_dumps:
            lines.append(f"  the dumps of {self.incomplete_dumps} programs could not be checked in full")
        for finding in self.findings:
            after = f" after {finding.phase}" if finding.phase else ""
            lines += ["", f"{finding.kind}{after} in {finding.count} programs: {finding.violation['message']}"]
            lines += [f"    {line}" for line in finding.program.splitlines()]
            files = (finding.case, finding.reproducer, finding.dump)
            lines.append(f"  saved as {', '.join(filter(None, files))}")
        verdict = {0: "No findings", 1: f"Findings: {len(self.findings)}", 3: "Nothing was checked"}
        return [*lines, "", f"{verdict[self.exit_code]}. The results are in {self.folder}"]
