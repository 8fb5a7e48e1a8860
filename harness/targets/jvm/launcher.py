"""A JDK as people run it: `java File.java`."""

from collections.abc import Sequence

from harness.language.emit.jtreg import JavaTest, Rounds
from harness.language.tree import Program
from harness.targets.jit.default_flags import Launcher, Phases
from harness.targets.jvm.jdk import Jdk
from harness.targets.jvm.regression import jtreg_source


def java_launcher(jdk: Jdk) -> Launcher:
    # With `-Xint`, the launcher's javac would take many seconds.
    return Launcher("java", ".java", "-XX:TieredStopAtLevel=1", _source, jdk.child)


def _source(program: Program, header: Sequence[str], phases: Phases) -> str:
    loops = [Rounds(rounds, tuple([run.arguments for run in runs])) for rounds, runs in phases]
    return jtreg_source(JavaTest(program, tuple(loops)), header)
