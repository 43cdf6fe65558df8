"""Where tasks run: on threads here, or on a Dask cluster that sees the same files."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from fastanno.errors import FastannoError
from fastanno.library.pipeline.sources import shown
from fastanno.library.progress import Progress
from fastanno.parallel import Item, Result, map_on, map_threads
from fastanno.photos.records import Failure

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKER_SECONDS = 60


@dataclass
class Run:
    """One command's workers, progress and failures."""

    workers: int
    scheduler: str | None
    progress: Progress
    failures: list[Failure] = field(default_factory=list)

    def fail(self, failures: Iterable[Failure]) -> None:
        for path, reason in failures:
            self.failures.append(Failure(shown(path), reason))
            self.progress.failed(self.failures[-1])

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. Tasks write nothing, so a cluster may run one twice."""
        if self.scheduler:
            return _map_cluster(task, items, self.scheduler)
        return map_threads(task, items, self.workers)


def _map_cluster(task: Callable[[Item], Result], items: Iterable[Item], address: str) -> Iterator[Result]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise FastannoError('a scheduler needs the extra "dask". Install it with: pip install ".[dask]"') from None
    from concurrent.futures import CancelledError

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FastannoError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_SECONDS)
            calls = (partial(task, item) for item in items)  # Dask would search plain arguments for tasks
            ahead = 4 * sum(client.nthreads().values())
            yield from map_on(client.get_executor(pure=False), operator.call, calls, ahead)
        except (CancelledError, KilledWorker, OSError, ImportError) as error:
            raise FastannoError(f"the cluster at {address} failed: {str(error) or 'it has gone'}") from None
