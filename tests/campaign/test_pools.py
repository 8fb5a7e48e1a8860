from concurrent.futures import Future

import pebble.pool.process

from harness.campaign.pools import LocalPool, finished


def test_a_cancelled_future_is_finished_though_its_pool_never_agrees():
    cancelled, pending = Future(), Future()
    cancelled.cancel()
    assert finished([cancelled, pending]) == [cancelled]


def test_a_worker_that_starts_while_its_pool_closes_ends_in_silence(monkeypatch, capfd):
    # As on a busy machine, the worker gets on with its start before the signal to stop reaches it.
    monkeypatch.setattr(pebble.pool.process, "stop_process", lambda process: process.join())
    monkeypatch.setattr(pebble.CONSTS, "sleep_unit", 0.001)
    pool = LocalPool(1)
    assert pool.is_alive()
    pool.close()
    assert capfd.readouterr().err == ""
