"""Where tasks run: on threads here, or on a Dask cluster that sees the same files."""

import operator
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from fastanno.errors import FastannoError
from fastanno.library.pipeline.sources import all_shown, shown
from fastanno.library.progress import Progress
from fastanno.parallel import Item, Result, map_on, map_threads
from fastanno.photos.disk import outermost_missing
from fastanno.photos.records import Failure

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 10
_POLL_SECONDS = 1
_WAIT_FOR_WORKER_SECONDS = 60
_NAMED_ONE_BY_ONE = 10


def _missing_above(folder: str) -> str | None:
    return outermost_missing(folder) if folder and not os.path.exists(folder) else None


@dataclass
class Run:
    """One command's workers, progress and failures."""

    workers: int
    scheduler: str | None
    progress: Progress
    failures: list[Failure] = field(default_factory=list)

    def fail(self, failures: Iterable[Failure]) -> None:
        """Many photos of a folder that is gone, as on a disk that is not connected, are reported as one."""
        if not (failures := list(failures)):
            return
        gone, groups = cache(_missing_above), defaultdict[str | None, list[Failure]](list)
        for (path, reason), name in zip(failures, all_shown(path for path, _ in failures), strict=True):
            self.failures.append(Failure(name, reason))
            groups[gone(os.path.dirname(path))].append(self.failures[-1])
        for folder, group in groups.items():
            if folder and len(group) > _NAMED_ONE_BY_ONE:
                reason = f"no such folder, so its {len(group):,} photos are left out. Is its disk connected?"
                group = [Failure(shown(folder), reason)]
            for failure in group:
                self.progress.failed(failure)

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. Tasks write nothing, so a cluster may run one twice."""
        if self.scheduler:
            return _map_cluster(task, items, self.scheduler)
        return map_threads(task, items, self.workers)


class _WatchedFuture(Future[Any]):
    """A task on a cluster. One submitted just as the cluster closes is never answered, so waiting checks for that."""

    def __init__(self, inner: Future[Any], client: "Client") -> None:
        super().__init__()
        self._inner, self._client = inner, client

    def done(self) -> bool:
        return self._inner.done()

    def result(self, timeout: float | None = None) -> Any:
        while not wait([self._inner], _POLL_SECONDS).done:
            if self._client.status != "running":
                raise CancelledError
        return self._inner.result()


class _Cluster(Executor):
    def __init__(self, client: "Client") -> None:
        self._client, self._executor = client, client.get_executor(pure=False)

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        call = partial(task, *arguments, **options)  # Dask would search plain arguments for tasks
        return _WatchedFuture(self._executor.submit(operator.call, call), self._client)


def _map_cluster(task: Callable[[Item], Result], items: Iterable[Item], address: str) -> Iterator[Result]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise FastannoError('a scheduler needs the extra "dask": pip install ".[dask]" in the source folder') from None

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FastannoError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_SECONDS)
        yield from map_on(_Cluster(client), task, items, ahead=4 * sum(client.nthreads().values()))
    except Exception as error:
        if client.status != "running":  # what a closing client raises depends on the moment
            raise FastannoError(f"the cluster at {address} has closed. Start it again, or work without it") from None
        if not isinstance(error, CancelledError | KilledWorker | OSError | ImportError):
            raise
        raise FastannoError(f"the cluster at {address} failed: {str(error) or 'it has gone'}") from None
    finally:
        with suppress(Exception):  # closing also drops the tasks that are still under way
            client.close(timeout=_CONNECT_SECONDS)
