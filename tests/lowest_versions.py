"""Installs, for `tox -e lowest`, the very version that each lower bound in pyproject.toml names."""

import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet


def pins():
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    project, building = settings["project"], settings["build-system"]["requires"]
    for requirement in map(
        Requirement, chain(building, project["dependencies"], *project["optional-dependencies"].values())
    ):
        (lowest,) = [bound.version for bound in requirement.specifier if bound.operator == ">="]
        requirement.specifier = SpecifierSet(f"=={lowest}")
        yield requirement


if __name__ == "__main__":
    sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", *map(str, pins())]))
