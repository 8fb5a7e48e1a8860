"""Where batches run: on local processes that Pebble replaces when they die or hang, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, InvalidStateError, wait
from contextlib import suppress
from multiprocessing.context import SpawnContext
from multiprocessing.synchronize import RLock
from typing import Any, Final, Protocol, TypeVar

import pebble

from harness.campaign import worker
from harness.campaign.cluster import ClusterPool
from harness.campaign.plan import Plan
from harness.collector import collect_rarely

T = TypeVar("T")

# How often a pool that has broken is built again.
_REBUILDS: Final = 5


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def submit(self, timeout: float, function: Callable[..., T], *arguments: object) -> Future[T]:
        """The future fails if the worker dies, or takes longer than `timeout`."""

    def is_alive(self) -> bool: ...

    def close(self) -> None: ...


def open_pool(plan: Plan) -> Pool:
    return ClusterPool(plan) if plan.cluster else LocalPool(plan.jobs)


class _Spawning(SpawnContext):
    """Starts workers without `fork`, which can deadlock the child of a process that has threads, as this one does.

    Pebble drops its locks before it stops its workers, and one that is still starting then dies with a traceback.
    So they are kept for as long as the pool.
    """

    def __init__(self) -> None:
        self._locks: list[RLock] = []

    def RLock(self) -> RLock:
        self._locks.append(super().RLock())
        return self._locks[-1]


class LocalPool:
    """Pebble replaces a worker that dies in a task. One that dies outside any breaks the pool: it is rebuilt."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._rebuilds = 0
        self._futures: list[Future[Any]] = []
        self._pool = self._built()

    def _built(self) -> pebble.ProcessPool:
        context: Any = _Spawning()
        return pebble.ProcessPool(self.workers, initializer=prepare_process, context=context)

    def submit(self, timeout: float, function: Callable[..., T], *arguments: object) -> Future[T]:
        try:
            future: Future[T] = self._pool.schedule(function, list(arguments), timeout=timeout)
        except RuntimeError as broken:
            future = Future()
            future.set_exception(broken)
        self._futures = [*(each for each in self._futures if not each.done()), future]
        return future

    def is_alive(self) -> bool:
        if not self._pool.active and self._rebuilds < _REBUILDS:
            self.close()
            for future in self._futures:
                with suppress(InvalidStateError):
                    future.set_exception(BrokenExecutor("its pool broke"))
            self._pool, self._rebuilds = self._built(), self._rebuilds + 1
        return self._pool.active

    def close(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()


def prepare_process() -> None:
    """Makes a child end with its parent, however that ends, and take its outside subjects with it."""

    def leave(*signal_arguments: object) -> None:
        worker.stop_subjects()
        os._exit(1)

    def outlive_nobody() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            leave()

    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=outlive_nobody, daemon=True).start()
    collect_rarely()


def finished(futures: Collection[Future[T]]) -> list[Future[T]]:
    """After a short wait for one. `wait` reports a cancelled future only once its pool agrees, which Dask may never."""
    wait(futures, timeout=0.2, return_when=FIRST_COMPLETED)
    return [future for future in futures if future.done()]
