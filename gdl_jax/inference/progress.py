"""The share of the work that is done, from 0 to 1, summed over parts that run in any order."""

import threading
from collections.abc import Callable
from functools import partial

Progress = Callable[[float], None]


def ignore(done: float) -> None:
    """For callers that do not follow progress."""


def shares(progress: Progress, count: int) -> Callable[[int], Progress]:
    """The progress of each of so many equal parts, by its number. Calls never overlap."""
    parts, total, lock = [0.0] * count, 0.0, threading.Lock()

    def advance(number: int, done: float) -> None:
        nonlocal total
        with lock:
            total += done - parts[number]
            parts[number] = done
            progress(min(1.0, total / count))

    return lambda number: partial(advance, number)
