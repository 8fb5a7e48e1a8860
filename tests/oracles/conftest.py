import pytest

from oracles import equivalence


@pytest.fixture(autouse=True)
def _brief_search(monkeypatch):
    """A right phase uses up the whole search, so the tests have to do with a part of it."""
    monkeypatch.setattr(equivalence, "MAX_INPUTS", 120)
