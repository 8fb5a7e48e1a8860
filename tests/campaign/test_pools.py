from concurrent.futures import Future

from harness.campaign.pools import finished


def test_a_cancelled_future_is_finished_though_its_pool_never_agrees():
    cancelled, pending = Future(), Future()
    cancelled.cancel()
    assert finished([cancelled, pending]) == [cancelled]
