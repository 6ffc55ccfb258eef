"""Timing a case in a process of its own, so that no library's threads or memory touch another's."""

import io
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

ROOT = Path(__file__).parent.parent
Case = Callable[[], float]  # gives its own seconds
_LONG_SECONDS = 10
_LEAST_SECONDS = 1  # a few quick calls would give a noisy median
_ROW_SECONDS = 150  # a first round that takes longer stands alone


def seconds(function: Callable[[], Any], repeats: int) -> float:
    """The median of `repeats` or more calls after a warm-up. A long first call stands alone."""
    times: list[float] = []
    while len(times) <= repeats or sum(times[1:]) < _LEAST_SECONDS:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
        if times[0] > _LONG_SECONDS:
            return times[0]
    return median(times[1:])


def _with_peak_memory(case: Case) -> tuple[float, float]:
    sys.stdout = sys.stderr = io.StringIO()
    taken = case()
    unit = 1e9 if sys.platform == "darwin" else 1e9 / 1024
    kinds = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return taken, max(resource.getrusage(kind).ru_maxrss for kind in kinds) / unit


def measure(case: Case) -> tuple[float, float]:
    """A case's seconds and peak gigabytes of host memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_with_peak_memory, case).result()


def interleaved(cases: list[Case], rounds: int) -> np.ndarray:
    """Each case's median seconds and gigabytes. They take turns, so a slow spell hits them all."""
    start, results = time.monotonic(), [[measure(case) for case in cases]]
    if time.monotonic() - start < _ROW_SECONDS:
        results += [[measure(case) for case in cases] for _ in range(rounds - 1)]
    return np.median(results, axis=0)


def on_one_core(case: Case) -> float:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    return case()


def noisy_picture(*shape: int) -> np.ndarray:
    """A ramp along the second axis, in [0, 1], under white noise of σ = 0.1."""
    ramp = np.linspace(0.3, 0.7, shape[1], dtype=np.float32).reshape(-1, *[1] * (len(shape) - 2))
    return ramp + np.float32(0.1) * np.random.default_rng(0).standard_normal(shape, np.float32)
