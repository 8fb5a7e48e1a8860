"""A new target needs a row in the table, and nothing else."""

import json

import pytest
from markupsafe import Markup
from typer.testing import CliRunner

from harness.targets import table
from schedfuzz._cli import app


@pytest.fixture
def schedfuzz(monkeypatch, tmp_path):
    monkeypatch.setitem(table.KINDS, "toy", "tests.targets.toy:Toy")
    monkeypatch.chdir(tmp_path)
    return lambda command: CliRunner().invoke(app, command, catch_exceptions=False)


def test_it_gets_a_reduced_finding_a_report_and_a_replay(schedfuzz, tmp_path):
    assert schedfuzz("fuzz --target toy --cases 60 --seed 1 --jobs 1 --out out").exit_code == 1
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    ((finding,), (target,)) = summary["findings"], summary["targets"]
    assert target["passed"] + target["failed"] + target["inconclusive"] == 60
    assert target["failed"] == finding["count"]
    assert finding["statements"] <= 3
    assert "repeat" in finding["program"]
    shown = Markup((tmp_path / "out/report.html").read_text()).striptags()
    assert f"schedfuzz compare {tmp_path / 'out' / finding['case']} --target toy" in shown

    case = tmp_path / "out" / finding["case"]
    assert "// expect: target=toy outcome=wrong-result\n" in case.read_text()
    assert "toy: wrong-result" in schedfuzz(f"compare {case} --target toy").stdout
    assert "2 passed" in schedfuzz("replay out --target toy --jobs 1").stdout
    case.write_text(case.read_text().replace("repeat (", "if ("))
    assert schedfuzz("replay out --target toy --jobs 1").exit_code == 1
