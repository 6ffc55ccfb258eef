"""Whole files, planes and tiles on separate cores or devices, which beats sharing each product."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from queue import SimpleQueue
from typing import Any, NamedTuple

import jax

from gdl_jax.cores import cpu_cores
from gdl_jax.errors import Cancelled

_PIXELS_AT_ONCE = 2**24  # which bounds the memory of the work in hand


class _Share(NamedTuple):
    """What a task may use. Work within it divides this further."""

    devices: list[Any]  # one for each worker
    stops: tuple[threading.Event, ...] = ()  # of the loops that it is inside


_share = ContextVar[_Share | None]("share", default=None)


def _own_share() -> _Share:
    if share := _share.get():
        return share
    chosen = jax.default_device.value
    if jax.default_backend() == "cpu":
        return _Share([chosen] * cpu_cores())
    return _Share(2 * ([chosen] if chosen else jax.local_devices()))  # one prepares, one computes


def workers_for(pixels: int = 1) -> int:
    """How many tasks that each hold so many pixels may run at once."""
    return max(1, min(len(_own_share().devices), _PIXELS_AT_ONCE // max(1, pixels)))


def in_parallel[Result](tasks: Iterable[Callable[[], Result]], workers: int) -> Generator[Result]:
    """Each task's result, in order. Only a few are started ahead of the one that is awaited."""
    devices, stops = _own_share()
    if workers == 1:
        for task in tasks:
            _check(stops)
            yield task()
        return
    free, stop = SimpleQueue[_Share](), threading.Event()
    for number in range(workers):
        free.put(_Share(devices[number::workers], (*stops, stop)))

    def run(task: Callable[[], Result]) -> Result:
        _share.set(share := free.get())
        try:
            _check(share.stops)
            with jax.default_device(share.devices[0]):
                return task()
        finally:
            free.put(share)

    with ThreadPoolExecutor(workers) as threads:
        started = deque[Future[Result]]()
        try:
            for task in tasks:
                started.append(threads.submit(copy_context().run, run, task))
                if len(started) == 2 * workers:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            stop.set()


def _check(stops: tuple[threading.Event, ...]) -> None:
    if any(stop.is_set() for stop in stops):
        raise Cancelled
