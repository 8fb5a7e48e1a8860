import os
from pathlib import Path

import pytest

from harness.targets.graal.jdk import find_java


@pytest.fixture(scope="session")
def java_home() -> Path:
    home = os.environ.get("SCHEDFUZZ_JAVA_HOME")
    if not home:
        reason = "set SCHEDFUZZ_JAVA_HOME to an OpenJDK 11, which includes Graal"
        if os.environ.get("SCHEDFUZZ_REQUIRE_GRAAL") == "1":
            pytest.fail(reason)
        pytest.skip(reason)
    return Path(home)


@pytest.fixture(scope="session")
def java(java_home: Path) -> Path:
    return find_java(java_home)
