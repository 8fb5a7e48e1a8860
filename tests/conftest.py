import shutil

import pytest

from tests.support import ROOT


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A user's folder, as the current one, with `mine.py` in it."""
    shutil.copy(ROOT / "tests/subjects_at_fault.py", tmp_path / "mine.py")
    monkeypatch.chdir(tmp_path)
    return tmp_path
