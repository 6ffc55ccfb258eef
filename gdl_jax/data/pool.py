"""Pictures of mixed sizes packed into one array, so that crops can be cut on the device.

A set that fits the memory budget is one pool. A larger set streams as a series of pools, each a
random part of it that depends only on the seed and the pool's number.
"""

import mmap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from gdl_jax.data.sources import Source
from gdl_jax.errors import GdlError, option

_LEVELS = 65535
_DECODED_AT_ONCE = 8


class Pool(NamedTuple):
    """Picture i's pixel (r, c) is low[i] + step[i] · pixels[start[i] + r · width[i] + c]."""

    pixels: Any  # (N, channels) uint16: half the memory of float32, and finer than any sensor
    count: Any  # the entries in use of the tables below
    start: Any
    height: Any
    width: Any
    low: Any
    step: Any
    mean: Any
    sigma: Any  # of the noise already in the picture


def _shuffled(source: Source, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    order = rng.permutation(len(source.names))
    with ThreadPoolExecutor() as threads:
        for first in range(0, len(order), _DECODED_AT_ONCE):
            indices = order[first : first + _DECODED_AT_ONCE].tolist()
            for index, planes in zip(indices, threads.map(source.load, indices), strict=True):
                yield from ((source.names[index], planes[i]) for i in rng.permutation(len(planes)))


def fill_pool(
    source: Source,
    seed: tuple[int, ...],
    gigabytes: float,
    crop: int,
    prepare: Callable[[str, np.ndarray], tuple[np.ndarray, float]] | None = None,
) -> tuple[Pool, bool]:
    """Pack pictures in a seeded order until the budget is spent, and say whether all fitted.

    Partial pools all have one shape, so that the training step is compiled once. `prepare`
    takes a name and a plane, and gives what to store and the σ of its noise.
    """
    # Pages of an anonymous map cost nothing until written, and CPU devices share it uncopied.
    memory = np.frombuffer(mmap.mmap(-1, 2 * max(1, int(gigabytes * 5e8))), np.uint16)
    rows, used, whole = [], 0, True
    for name, plane in _shuffled(source, np.random.default_rng(seed)):
        height, width, channels = plane.shape
        pixels = memory[: len(memory) // channels * channels].reshape(-1, channels)
        if height * width > len(pixels):
            raise GdlError(
                f"{name} alone exceeds {gigabytes} GB; raise {option('config.data.memory_gb')}"
            )
        if used + height * width > len(pixels):
            whole = False
            break
        plane, sigma = prepare(name, plane) if prepare else (plane, 0.0)
        low = plane.min()
        step = (plane.max() - low) / _LEVELS or 1.0
        pixels[used : used + height * width] = np.rint((plane - low) / step).reshape(-1, channels)
        rows.append((used, height, width, low, step, plane.mean(), sigma))
        used += height * width
    table = np.zeros((len(rows) if whole else len(pixels) // crop**2, 7))
    table[: len(rows)] = rows
    sizes, levels = table.T[:3].astype(np.int32), table.T[3:].astype(np.float32)
    return Pool(pixels[:used] if whole else pixels, np.int32(len(rows)), *sizes, *levels), whole
