"""The JDKs that tests may use. A test skips without its JDK, or fails if SCHEDFUZZ_REQUIRE_VMS=1."""

import os
from pathlib import Path

import pytest

JDKS = {11: "SCHEDFUZZ_JAVA_HOME", 17: "SCHEDFUZZ_JDK17", 21: "SCHEDFUZZ_JDK21", 25: "SCHEDFUZZ_JDK25"}


def jdk_home(*releases):
    """The home of the first of these releases that is there."""
    for release in releases:
        if home := os.environ.get(JDKS[release]):
            return Path(home)
    reason = f"set {' or '.join(JDKS[release] for release in releases)} to a JDK's home"
    if os.environ.get("SCHEDFUZZ_REQUIRE_VMS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)
