"""A program as a standalone class, whose header says how to have Graal compile it."""

import shlex
from collections.abc import Sequence
from typing import Final

from harness.language.emit.java import standalone
from harness.language.printer import render
from harness.language.tree import Program
from harness.targets.graal.dumps.check import DUMP_FILTER
from harness.targets.graal.vm import Dialect, Optimizations, Vm
from harness.targets.reproducers import command_lines

_NAME: Final = "Reproducer"
# Each deoptimization costs one compilation, and the next input then meets new code.
_ROUNDS: Final = 3


def reproducer(program: Program, vm: Vm, optimizations: Optimizations) -> str:
    """Raises `InputError` past Java's limits, or if the program never ends."""
    # A patch reaches only the Graal that runs as Java, which is also the one that was tested.
    in_java = ["-XX:-UseJVMCINativeLibrary"] if "UseJVMCINativeLibrary" in vm.jdk.flags else []
    how = [f"To have the Graal of {vm.jdk.build} compile `run`:", ""]
    how += _command(vm.dialect, [*vm.options_for(optimizations, _NAME), *in_java])
    header = [
        *("Written by schedfuzz from this program:", ""),
        *(f"    {line}" for line in render(program).splitlines()),
        *("", "It exits with 1 if a run differs from the program's meaning. With -Xint, no compiler has a part in it."),
        *(*how, "", "A fault that changes none of these runs still shows in `schedfuzz check dumps`."),
    ]
    return standalone(program, _NAME, header, rounds=_ROUNDS)


def _command(dialect: Dialect, options: Sequence[str]) -> list[str]:
    words = [
        *options,
        *("-XX:+UseJVMCICompiler", "-XX:-TieredCompilation", "-Xcomp", f"-XX:CompileCommand=compileonly,{_NAME}::run"),
        *dialect.spelt("DumpPath=dumps", f"Dump={DUMP_FILTER}"),
        "THIS_FILE.java",
    ]
    return command_lines(shlex.join(["java", *words]))
