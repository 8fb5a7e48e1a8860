"""One-line faults, patched into the real compiler from the JDK's own src.zip."""

import re
import subprocess
import zipfile
from pathlib import Path

from harness.targets.graal.vm import GraalVm

MODULE = "jdk.internal.vm.compiler"
# The class, a pattern that matches once in its source, and what takes the place of the match.
FAULTS = {
    "sunk-read-ignores-kills": ("SchedulePhase", r"latestBlock\.canKill\(\w+\)", "false"),
    "inner-loop-kills-forgotten": ("FloatingReadPhase", r"result\.addAll(?=\(processLoop)", "String.valueOf"),
    "scheduler-throws": ("SchedulePhase", r"latestBlock\.canKill\(\w+\)", "(new boolean[0])[0]"),
}


def patch_option(vm: GraalVm, fault: str, folder: Path) -> str:
    """Builds the faulty class in `folder`, and returns the JVM option that puts it into the compiler."""
    java, (name, pattern, replacement) = Path(vm.jdk.java), FAULTS[fault]
    with zipfile.ZipFile(java.resolve().parents[1] / "lib" / "src.zip") as archive:
        (entry,) = (e for e in archive.namelist() if e.startswith(f"{MODULE}/") and e.endswith(f"/{name}.java"))
        patched, matches = re.subn(pattern, replacement, archive.read(entry).decode())
    assert matches == 1
    sources, classes = folder / "sources", folder / "classes"
    sources.mkdir(parents=True)
    (sources / f"{name}.java").write_text(patched)
    javac = [
        java.with_name("javac"),
        "-J-XX:TieredStopAtLevel=1",
        "-proc:none",
        f"--patch-module={MODULE}={sources}",
        "-d",
        classes,
    ]
    subprocess.run([*javac, sources / f"{name}.java"], check=True)
    return f"--patch-module={MODULE}={classes}"
