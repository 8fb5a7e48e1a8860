"""Makes a finding ready to send upstream: a standalone class, tried by itself with C2 and in the interpreter."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.language.emit.checking import WRONG
from harness.language.emit.java import SHOWN, standalone
from harness.language.runs import Run
from harness.language.tree import Program
from harness.targets.hotspot.flags import Setup
from harness.targets.hotspot.jvm import Vm, calls_for
from harness.targets.jvm.javac import NO_PERF_DATA, Javac
from harness.targets.jvm.jdk import java_environment
from harness.targets.process import Child, NoAnswer
from harness.targets.reproducers import command_lines, difference, prose
from harness.targets.target import Failure, Observation

_NAME: Final = "Reproducer"
_WRONG: Final = re.compile(rf"^{WRONG}(digest\(.*?\)) must be .*?: (.*)$", re.MULTILINE)
# What the JVM prints when a failure of each kind happens.
_SIGNS: Final = {"wrong-result": WRONG, "schedule-bailout": "COMPILE SKIPPED"}
_FATAL: Final = "A fatal error has been detected"


def explained(
    seen: Observation,
    program: Program,
    runs: Sequence[Run],
    setup: Setup,
    vm: Vm,
    javac: Javac,
    seconds: float,
) -> Observation:
    assert isinstance(seen.what, Failure)
    kind, calls = seen.what.kind, calls_for(setup.entry, len(runs))
    options = vm.options_for(setup.entry, _NAME, setup.options())
    options += ["-XX:+PrintCompilation"] if kind == "schedule-bailout" else []

    def source(header: Sequence[str]) -> str:
        return standalone(program, _NAME, header, runs, warm_up=calls.warm_up, rounds=calls.rounds)

    with javac.batch({_NAME: source([])}) as classes:
        code, output = (None, "") if kind == "timeout" else _run(vm, classes.folder, [*options, _NAME], seconds)
        interpreted_code, shown = _run(vm, classes.folder, ["-Xint", _NAME, "show"], seconds)
    fails_alone = _SIGNS.get(kind, _FATAL) in output or (kind != "wrong-result" and code not in (0, None))
    evidence = {
        "vm": vm.jdk.build,
        "command": shlex.join(["java", *options, _NAME]),
        "fails_alone": fails_alone,
        "passes_in_the_interpreter": interpreted_code == 0,
    }
    explanation = seen.explanation
    if wrong := _WRONG.search(output):
        right = re.search(rf"^{SHOWN}{re.escape(wrong[1])} is .*?: (.*)$", shown, re.MULTILINE)
        expected, got = difference(right[1] if right else "", wrong[2])
        evidence |= {"call": wrong[1], "expected": expected, "got": got}
        explanation = f"{wrong[1]} must leave {expected}, but leaves {got}"
    if not fails_alone and kind != "timeout":
        explanation += "; the standalone class did not fail by itself"
    header = [
        *prose(f"C2 {kind.replace('-', ' ')}: {explanation}."),
        f"Seen on {vm.jdk.build}. Found and reduced by schedfuzz.",
        "",
        "    javac -d . THIS_FILE.java",
        *command_lines(str(evidence["command"])),
        "",
        f"`java -Xint {_NAME}` {'passes' if interpreted_code == 0 else 'fails too'}. A wrong result exits with 1.",
    ]
    files = {**seen.files, ".java": source(header).encode()}
    return replace(seen, explanation=explanation, evidence=evidence, files=files)


def _run(vm: Vm, folder: Path, arguments: Sequence[str], seconds: float) -> tuple[int | None, str]:
    command = [vm.jdk.java, NO_PERF_DATA, "-XX:-CreateCoredumpOnCrash", "-cp", ".", *arguments]
    try:
        return Child(command, environment=java_environment(), folder=folder).finish(seconds)
    except NoAnswer as failure:
        return None, failure.output
