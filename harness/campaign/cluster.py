"""A Dask cluster as a pool. Nothing here waits on the cluster without a limit, or changes it for other users."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Final, TypeVar

from harness import __version__
from harness.campaign import worker
from harness.campaign.plan import Plan
from oracles.errors import InputError

T = TypeVar("T")

_CALL_SECONDS: Final = 5.0
# Importing schedfuzz for the first time, on a busy machine.
_FIRST_CALL_SECONDS: Final = 60.0
# A worker reports twice a second or so. One that has not for this long gets no more work, and loses what it has.
_SILENT_SECONDS: Final = 10.0
# How long a cluster may have no worker before the run gives up on it.
_EMPTY_SECONDS: Final = 20.0


class ClusterPool:
    def __init__(self, plan: Plan) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--cluster needs Dask: install schedfuzz with its `cluster` extra") from None
        try:
            self._client: Any = Client(plan.cluster, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {plan.cluster}: {error}") from None
        self._started = plan.started
        #: Each future's worker, and the time by which it is due.
        self._running: dict[Future[Any], tuple[str | None, float]] = {}
        #: The threads of each worker that is heard from.
        self._threads: dict[str, int] = {}
        self._last_staffed = time.monotonic()
        self._is_lost = False
        self._check_installed()
        self.is_alive()

    @property
    def workers(self) -> int:
        return max(1, sum(self._threads.values()))

    def _check_installed(self) -> None:
        """The scheduler unpickles each task, so it needs schedfuzz as the workers do."""
        try:
            theirs = self._client.sync(self._on_scheduler, worker.version, callback_timeout=_FIRST_CALL_SECONDS)
        except Exception as error:
            theirs = f"none ({type(error).__name__}: {error})"
        if theirs != __version__:
            self._close_client()
            raise InputError(
                f"the Dask scheduler and its workers need schedfuzz {__version__}; the scheduler has {theirs}"
            )

    async def _on_scheduler(self, function: Callable[[], T]) -> T:
        result: T = await self._client.run_on_scheduler(function)
        return result

    def submit(self, timeout: float, function: Callable[..., T], *arguments: object) -> Future[T]:
        load = Counter(address for future, (address, _) in self._running.items() if not future.done())
        address = min(self._threads, key=lambda each: load[each] / self._threads[each], default=None)
        try:
            future: Future[T] = self._client.get_executor(pure=False, workers=address).submit(function, *arguments)
        except Exception as error:  # Dask has many ways to say that its scheduler has gone.
            self._is_lost, future = True, Future()
            future.set_exception(error)
        # It may wait behind one other task.
        self._running[future] = address, time.monotonic() + 2 * timeout
        return future

    def is_alive(self) -> bool:
        if self._is_lost or self._client.status != "running":
            return False
        with suppress(Exception):  # A scheduler that does not answer is an empty cluster.
            self._threads = {}
            self._threads = self._heard_from()
        now = time.monotonic()
        self._last_staffed = now if self._threads else self._last_staffed
        self._running = {future: each for future, each in self._running.items() if not future.done()}
        for future, (address, due) in self._running.items():
            if now > due or (address is not None and address not in self._threads):
                with suppress(Exception):
                    future.cancel()
        return now - self._last_staffed < _EMPTY_SECONDS

    def _heard_from(self) -> dict[str, int]:
        workers = self._client.sync(self._client.scheduler.identity, callback_timeout=_CALL_SECONDS)["workers"]
        heard = {
            address: each for address, each in workers.items() if time.time() - each["last_seen"] < _SILENT_SECONDS
        }
        return {address: each["nthreads"] for address, each in heard.items()}

    def close(self) -> None:
        if self._client.status == "running" and self._threads:
            with suppress(Exception):
                self._client.sync(self._stop_subjects, callback_timeout=_CALL_SECONDS)
        self._close_client()

    async def _stop_subjects(self) -> None:
        await self._client.run(worker.stop_subjects, self._started, workers=list(self._threads), on_error="ignore")

    def _close_client(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=_CALL_SECONDS)
