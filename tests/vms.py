"""The VMs that tests may use. A test skips without its VM, or fails if SCHEDFUZZ_REQUIRE_VMS=1."""

import os
import re
import shutil
from pathlib import Path

import pytest

JDKS = {11: "SCHEDFUZZ_JAVA_HOME", 17: "SCHEDFUZZ_JDK17", 21: "SCHEDFUZZ_JDK21", 25: "SCHEDFUZZ_JDK25"}


def jdk_home(*releases):
    """The home of the first of these releases that is there."""
    for release in releases:
        if home := os.environ.get(JDKS[release]):
            return Path(home)
    return _missing(f"set {' or '.join(JDKS[release] for release in releases)} to a JDK's home")


def graalvm_home():
    return Path(os.environ.get("SCHEDFUZZ_GRAALVM") or _missing("set SCHEDFUZZ_GRAALVM to a GraalVM's home"))


def node():
    return shutil.which("node") or _missing("put node on PATH")


def started(pattern):
    """The children of this process whose command line matches."""
    pids = [pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()]
    return [int(pid) for pid in pids if re.search(pattern, Path(f"/proc/{pid}/cmdline").read_text())]


def _missing(reason):
    if os.environ.get("SCHEDFUZZ_REQUIRE_VMS") == "1":
        pytest.fail(reason)
    return pytest.skip(reason)
