"""Builds a wheel whose only top-level name is `schedfuzz`, so that a user may have a `harness` or `oracles` too.

`sources` in pyproject.toml moves the private packages, and this hook makes the code follow: it renames them in
imports, and in strings that begin with one of their modules. Lines keep their numbers, so tracebacks fit a checkout.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PRIVATE = ("harness", "oracles")


def relocated(code: str, root: Path) -> str:
    for package in PRIVATE:
        moved = f"schedfuzz._{package}"
        members = "|".join(re.escape(member.stem) for member in (root / package).iterdir())
        code = re.sub(rf"(?m)^( *from ){package}\b", rf"\1{moved}", code)
        code = re.sub(rf"(?m)^( *import ){package}(?=[\w.]* as )\b", rf"\1{moved}", code)
        # A plain import binds the package's name, which the rest of the file uses.
        code = re.sub(rf"(?m)^( *import ){package}\b([\w.]*)", rf"\1{moved}\2, {moved} as {package}", code)
        code = re.sub(rf"""(?<=["']){package}(?=\.({members})\b)""", moved, code)
    return code


class Relocation(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._copies = TemporaryDirectory()
        if version == "editable":
            return
        for file in self.build_config.builder.recurse_included_files():
            if file.path.endswith(".py"):
                copy = Path(self._copies.name, file.distribution_path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(relocated(Path(file.path).read_text("utf-8"), Path(self.root)), "utf-8")
                build_data["force_include"][str(copy)] = file.distribution_path

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._copies.cleanup()
