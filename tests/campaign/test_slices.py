import pytest

from harness.engines import engine
from harness.engines.engine import Search
from harness.engines.random import Random
from harness.targets.sessions import Sessions
from harness.targets.target import Result, Session
from tests.targets.toy import Toy


class Clock:
    now = 0.0

    def time(self):
        return self.now


@pytest.mark.parametrize(("preparing", "running", "done"), [(40, 2, 20), (1, 0.1, 20), (1, 10, 5)])
def test_a_batch_that_was_slow_to_prepare_is_finished_and_one_that_is_slow_to_run_is_left(
    monkeypatch, preparing, running, done
):
    clock = Clock()

    class Slow(Session):
        def run(self, jobs):
            clock.now += preparing
            for _ in jobs:
                clock.now += running
                yield Result("passed")

    monkeypatch.setattr(engine, "time", clock)
    monkeypatch.setattr(Toy, "batch_size", 20)
    monkeypatch.setattr(Toy, "open", lambda *given: Slow())
    assert len(list(Random(Search(), Sessions([Toy(name="toy")])).explore(range(20)))) == done
