"""What pyproject.toml, tox.ini and the workflows assume of other people's tools."""

import re
from configparser import ConfigParser

from packaging.version import Version

from tests.lowest_versions import pins
from tests.support import ROOT


def test_lower_bounds_have_what_the_code_relies_on():
    lowest = {pin.name: Version(next(iter(pin.specifier)).version) for pin in pins()}
    assert lowest["msgspec"] >= Version("0.21"), "its DecodeError must be a ValueError"
    assert lowest["hypothesis"] >= Version("6.136.9"), "Dask workers run one test from several threads"


def test_tox_leaves_an_interrupted_night_the_time_to_write_its_report():
    settings = ConfigParser()
    settings.read(ROOT / "tox.ini")
    assert settings.getfloat("testenv:nightly", "interrupt_timeout", fallback=0.3) >= 30


def test_no_action_runs_on_node_20():
    first_on_node_24 = {
        "actions/checkout": 5,
        "actions/setup-python": 6,
        "actions/cache": 5,
        "actions/upload-artifact": 6,
        "actions/download-artifact": 7,
        "mamba-org/setup-micromamba": 3,
    }
    workflows = "".join(file.read_text() for file in ROOT.glob(".github/workflows/*.yml"))
    used = re.findall(r"uses: ([\w-]+/[\w-]+)\S*@v(\d+)", workflows)
    assert len(used) == workflows.count("uses: ") > 0
    assert [(action, major) for action, major in used if int(major) < first_on_node_24[action]] == []
