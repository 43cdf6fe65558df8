"""Running work on threads, or on any other `concurrent.futures` executor."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from fastanno.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_workers(workers: int | None) -> int:
    """`workers`, or the number of cores that this process may use if it is None."""
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    return workers


def map_on(executor: Executor, task: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    """`map(task, items)` on an executor, in order, with at most `ahead` tasks under way."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(task, item))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_threads(task: Callable[[Item], Result], items: Iterable[Item], workers: int | None) -> Iterator[Result]:
    """`map(task, items)` on threads, in order, in bounded memory."""
    workers = count_workers(workers)
    if workers == 1:
        yield from map(task, items)
        return
    with ThreadPoolExecutor(workers, thread_name_prefix="fastanno") as executor:
        yield from map_on(executor, task, items, ahead=4 * workers)


def spans(count: int, size: int) -> list[slice]:
    """`range(count)` cut into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run_blocks(task: Callable[[slice], Result], count: int, size: int, workers: int | None) -> list[Result]:
    """Call `task` on each slice of at most `size` of `range(count)`. One slice alone starts no thread."""
    workers = count_workers(workers)
    return list(map_threads(task, spans(count, size), workers if count > size else 1))
