"""Makes a finding ready to send upstream: a standalone script, tried by itself with TurboFan and without."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

from msgspec.structs import replace

from harness.language.emit.checking import WRONG
from harness.language.emit.js import ALL_RIGHT, with_checks
from harness.targets.process import NoAnswer
from harness.targets.reproducers import command_lines, difference, prose
from harness.targets.target import Failure, Observation
from harness.targets.v8.node import NO_OPTIMIZER, Node
from harness.targets.v8.trials import Trial, main_for

_WRONG: Final = re.compile(rf"^Error: {WRONG}(digest\(.*?\)) must be .*?: (.*)$", re.MULTILINE)
# A script that has hung once is given only this long by itself. Without a fault it takes milliseconds.
_HANG_SECONDS: Final = 10


def explained(seen: Observation, trial: Trial, node: Node, cures: Sequence[str], seconds: float) -> Observation:
    """`cures` are flags with which it may pass."""
    assert isinstance(seen.what, Failure)
    kind, code, runs, arguments = seen.what.kind, trial.script(), trial.runs, node.arguments(trial.setup.flags)
    main = [*main_for(code, trial.setup, node), ALL_RIGHT]

    def alone(main: list[str], *flags: str, seconds: float = seconds) -> tuple[int | None, str]:
        return _run(node, [*arguments, *flags], with_checks(code, (), runs, main), seconds)

    status, output = alone(main, seconds=min(seconds, _HANG_SECONDS) if kind == "timeout" else seconds)
    fails_alone = {"wrong-result": bool(_WRONG.search(output)), "timeout": status is None}.get(kind, bool(status))
    evidence: dict[str, Any] = {
        "vm": node.version,
        "command": shlex.join(["node", *arguments, "THIS_FILE.js"]),
        "fails_alone": fails_alone,
        "passes_in_the_interpreter": alone(main, NO_OPTIMIZER)[0] == 0,
    }
    explanation = seen.explanation
    if wrong := _WRONG.search(output):
        showing = ["let replaceOnStack = false;", f"{wrong[1]};", "console.log(state());"]
        expected, got = difference(alone(showing, NO_OPTIMIZER)[1].strip(), wrong[2])
        evidence |= {"call": wrong[1], "expected": expected, "got": got}
        explanation = f"{wrong[1]} must leave {expected}, but leaves {got}"
    if not fails_alone:
        explanation += "; the standalone script did not fail by itself"
    cures = evidence["passes_with"] = [flag for flag in cures if fails_alone and alone(main, flag)[0] == 0]
    control = f"With {NO_OPTIMIZER} it {'passes' if evidence['passes_in_the_interpreter'] else 'fails too'}."
    control += f" It also passes with {' or '.join(cures)}." if cures else ""
    header = [
        *prose(f"TurboFan {kind.replace('-', ' ')}: {explanation}."),
        f"Seen on {node.version}. Found and reduced by schedfuzz.",
        "",
        *command_lines(str(evidence["command"])),
        "",
        *prose(f"{control} A wrong result exits with 1."),
    ]
    files = {".js": with_checks(code, header, runs, main).encode(errors="replace")}
    if kind == "crash" and output:
        files[".log"] = output.encode()
    return replace(seen, explanation=explanation, evidence=evidence, files=files)


def _run(node: Node, arguments: Sequence[str], source: str, seconds: float) -> tuple[int | None, str]:
    """The exit code, or None if it hangs, and the output."""
    with TemporaryDirectory(prefix="schedfuzz-v8-") as folder:
        file = Path(folder, "finding.js")
        file.write_text(source, encoding="utf-8")
        try:
            return node.child([*arguments, str(file)]).finish(seconds)
        except NoAnswer as failure:
            return None, failure.output
