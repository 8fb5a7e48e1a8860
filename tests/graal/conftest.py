import pytest

from harness.targets.graal.vm import find_graal
from tests.vms import graalvm_home, jdk_home


@pytest.fixture(scope="session")
def jdk11():
    return find_graal(jdk_home(11))


@pytest.fixture(scope="session")
def graalvm():
    return find_graal(graalvm_home())


@pytest.fixture(scope="session", params=["jdk11", "graalvm"])
def vm(request):
    return request.getfixturevalue(request.param)
