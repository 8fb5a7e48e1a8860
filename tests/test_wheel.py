"""The wheel, installed apart from the checkout and used in a project that has its own `harness` and `oracles`."""

import ast
import json
import site
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder

from hatch_build import PRIVATE, relocated
from tests.support import ANY_KILL_MISSED, ROOT, write

MINE = """
import oracles
import schedfuzz

assert oracles.MINE

def f(graph, strategy):
    return {block: [] for block in schedfuzz.schedule(graph, strategy)}
"""
# Imports every module, and looks up every string that names one, as the code would when it needs it.
IMPORT_ALL = """
import pkgutil, sys, schedfuzz
for module in pkgutil.walk_packages(schedfuzz.__path__, "schedfuzz."):
    try:
        __import__(module.name)
    except ModuleNotFoundError as error:
        assert error.name == "atheris", error
for name in sys.argv[1:]:
    pkgutil.resolve_name(name)
assert not {"harness", "oracles"} & sys.modules.keys()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (built,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"])
    return built


def strings_of(wheel):
    with ZipFile(wheel) as archive:
        modules = [ast.parse(archive.read(name)) for name in archive.namelist() if name.endswith(".py")]
    constants = [node.value for module in modules for node in ast.walk(module) if isinstance(node, ast.Constant)]
    return {value for value in constants if isinstance(value, str) and " " not in value}


def install(wheel, folder):
    """A path in a `.pth` file lends the dependencies, but not the `.pth` file by which they lead to the checkout."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", "--no-index", "--no-deps"]
    subprocess.run([*pip, wheel], check=True)
    write(next(folder.glob("lib/*/site-packages")) / "dependencies.pth", "\n".join(site.getsitepackages()))


def test_the_wheel_has_one_top_level_package_and_every_file(wheel):
    names = ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"schedfuzz"}
    for package in PRIVATE:
        files = [file for file in (ROOT / package).rglob("*") if file.is_file() and "__pycache__" not in file.parts]
        assert {f"schedfuzz/_{file.relative_to(ROOT)}" for file in files} <= set(names)
    assert len(names) == len(set(names))


def test_relocation_renames_modules_and_nothing_else():
    untouched = 'kind = "harness"\nfile = "harness.crash.case"\noracles.values()\nfrom harness_of_mine import x\n'
    assert relocated(untouched, ROOT) == untouched
    for code, expected in {
        "    from oracles import graph": "    from schedfuzz._oracles import graph",
        "import oracles.graph as g": "import schedfuzz._oracles.graph as g",
        "import harness.text": "import schedfuzz._harness.text, schedfuzz._harness as harness",
        'f"harness.engines.{name}:Engine"': 'f"schedfuzz._harness.engines.{name}:Engine"',
    }.items():
        assert relocated(code, ROOT) == expected


def test_the_installed_wheel_works_beside_a_users_own_packages(wheel, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    install(wheel, tmp_path / ".venv")

    def run(program, *arguments, code=0):
        done = subprocess.run([f".venv/bin/{program}", *arguments], capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    strings = strings_of(wheel)
    assert [text for text in strings if text.startswith(("harness.", "oracles.", "harness/", "oracles/"))] == []
    modules = [text for text in strings if text.startswith("schedfuzz._") and not text.endswith(".")]
    assert len(modules) > 5
    run("python", "-c", IMPORT_ALL, *modules)

    write(Path("harness/mine.py"), MINE)
    write(Path("oracles/__init__.py"), "MINE = True")
    for engine in ["random", "atheris"] if find_spec("atheris") else ["random"]:
        arguments = ["--engine", engine, "--cases", "3", "--seed", "1", "--jobs", "1", "--cache", "cache"]
        run("schedfuzz", "fuzz", *arguments, "--scheduler", "harness.mine:f", "--out", engine, code=1)
        findings = json.loads(Path(engine, "summary.json").read_text())["findings"]
        assert {(each["subject"], each["kind"]) for each in findings} == {("harness.mine:f", "placement")}
        assert "data:image/svg+xml" in Path(engine, "report.html").read_text()
    assert " passed" in run("schedfuzz", "replay", "--jobs", "1")

    write(Path("suite/query.case"), "SELECT 1;")
    write(Path("suite/ours.case"), f"// schedfuzz-case: 1\n{ANY_KILL_MISSED}")
    write(Path("suite/test_it.py"), "import harness.mine, schedfuzz\ndef test(): assert schedfuzz.parse('return 1;')")
    assert "2 passed in" in run("python", "-m", "pytest", "-q", "suite")
