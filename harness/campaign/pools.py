"""Where batches run: on local processes that Pebble replaces when they die or hang, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Final, Protocol, TypeVar

import pebble

from harness.campaign import worker
from harness.campaign.plan import Plan
from harness.collector import collect_rarely
from oracles.errors import InputError

T = TypeVar("T")

# How long a cluster may have no worker before the run gives up on it.
_EMPTY_CLUSTER_SECONDS: Final = 20.0


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def submit(self, timeout: float, function: Callable[..., T], *arguments: object) -> Future[T]:
        """The future fails if the worker dies, or takes longer than `timeout`."""

    def is_alive(self) -> bool: ...

    def close(self) -> None: ...


def open_pool(plan: Plan) -> Pool:
    return ClusterPool(plan) if plan.cluster else LocalPool(plan.jobs)


class LocalPool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        # Forking a process that has threads, as this one does, can deadlock the child.
        context: Any = multiprocessing.get_context("spawn")
        self._pool = pebble.ProcessPool(workers, initializer=prepare_process, context=context)

    def submit(self, timeout: float, function: Callable[..., T], *arguments: object) -> Future[T]:
        future: Future[T] = self._pool.schedule(function, list(arguments), timeout=timeout)
        return future

    def is_alive(self) -> bool:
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


class ClusterPool:
    """Dask itself runs a dead worker's batch again elsewhere. It has no timeouts, so a timer gives up on one."""

    def __init__(self, plan: Plan) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--cluster needs Dask: install schedfuzz with its `cluster` extra") from None
        try:
            self._client: Any = Client(plan.cluster, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {plan.cluster}: {error}") from None
        self._executor = self._client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        self._started = plan.started
        self._deadlines: dict[Future[Any], float] = {}
        self._last_staffed = time.monotonic()
        self.workers = 1

    def submit(self, timeout: float, function: Callable[..., T], *arguments: object) -> Future[T]:
        future: Future[T] = self._executor.submit(function, *arguments)
        # It may wait behind one other task, and be run twice.
        self._deadlines[future] = time.monotonic() + 3 * timeout
        return future

    def is_alive(self) -> bool:
        now = time.monotonic()
        self._deadlines = {future: due for future, due in self._deadlines.items() if not future.done()}
        for future, due in self._deadlines.items():
            if now > due:
                future.cancel()
        threads = sum(self._client.nthreads().values()) if self._client.status == "running" else 0
        if threads:
            self.workers, self._last_staffed = threads, now
        return now - self._last_staffed < _EMPTY_CLUSTER_SECONDS

    def close(self) -> None:
        if self._client.status == "running":
            self._client.run(worker.stop_subjects, self._started, on_error="ignore")
        self._executor.shutdown(wait=False)
        self._client.close()
