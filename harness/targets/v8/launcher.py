"""A node as people run it: `node file.js`."""

from collections.abc import Sequence

from harness.language.emit.js import ALL_RIGHT, script, with_checks
from harness.language.emit.js_dialect import Style
from harness.language.emit.writer import block
from harness.language.tree import Program
from harness.targets.jit.default_flags import Launcher, Phases
from harness.targets.v8.node import NO_OPTIMIZER, NodeJs


def node_launcher(node: NodeJs, style: Style) -> Launcher:
    def source(program: Program, header: Sequence[str], phases: Phases) -> str:
        runs, main = list(dict.fromkeys([run for _, some in phases for run in some])), []
        for rounds, some in phases:
            checks = [f"check(RUNS[{runs.index(run)}]);" for run in some]
            main += block(f"for (let round = 0; round < {rounds}; round++)", checks)
        return with_checks(script(program, style), header, runs, [*main, ALL_RIGHT])

    return Launcher("node", ".js", NO_OPTIMIZER, source, lambda arguments, folder: node.child(arguments))
