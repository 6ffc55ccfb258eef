"""Local sums, coarse grids and filling in, on the first two axes of NumPy pictures."""

from collections.abc import Iterator

import numpy as np

_STRIP_PIXELS = 2**18


def strips(picture: np.ndarray, multiple: int = 1) -> Iterator[slice]:
    """Rows a few at a time, so that float64 temporaries stay small."""
    rows = max(1, _STRIP_PIXELS // picture.shape[1] // multiple) * multiple
    return (slice(top, top + rows) for top in range(0, len(picture), rows))


def thinned(picture: np.ndarray) -> np.ndarray:
    """Some tens of thousands of pixels. The step is odd, so as to meet every phase of a mosaic."""
    step = int((picture.shape[0] * picture.shape[1]) ** 0.5 / 128) | 1
    return picture[::step, ::step]


def box_sum(picture: np.ndarray, side: int) -> np.ndarray:
    """Over an odd side × side window, with zeros outside."""
    for axis in (0, 1):
        lines = picture.swapaxes(0, axis)
        total = lines.copy(order="K")
        for shift in range(1, side // 2 + 1):
            total[shift:] += lines[:-shift]
            total[:-shift] += lines[shift:]
        picture = total.swapaxes(0, axis)
    return picture


def cell_sums(picture: np.ndarray, cell: int) -> np.ndarray:
    """Over cell × cell squares. Those at the bottom and right may be smaller."""
    height, width = picture.shape[:2]
    rows = np.zeros((-(-height // cell), *picture.shape[1:]), np.result_type(picture, np.float32))
    for offset in range(min(cell, height)):
        rows[: len(picture[offset::cell])] += picture[offset::cell]
    return np.add.reduceat(rows, np.arange(0, width, cell), axis=1)


def stretched(grid: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A grid interpolated bilinearly at fractional rows and columns, as float32."""
    grid = grid.astype(np.float32, copy=False)
    for axis, at in ((1, columns), (0, rows)):
        at = at.clip(0, grid.shape[axis] - 1)
        share = (at % 1).astype(np.float32).reshape(-1, *[1] * (grid.ndim - axis - 1))
        slopes = np.diff(grid, axis=axis, append=0 * grid.take([0], axis))
        grid = grid.take(at.astype(int), axis)
        grid += share * slopes.take(at.astype(int), axis)
    return grid


def from_cells(grid: np.ndarray, cell: int, shape: tuple[int, ...]) -> np.ndarray:
    """A value for each cell, interpolated to each pixel."""
    return stretched(grid, *((np.arange(side) + 0.5) / cell - 0.5 for side in shape[:2]))


def fill_in(picture: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
    """With each missing pixel replaced by the mean of the nearest others, as floats."""
    if missing is None:
        return picture
    filled = np.where(missing, 0, picture).astype(np.result_type(picture, np.float32), copy=False)
    for c in range(picture.shape[2]):
        if missing[..., c].any() and not missing[..., c].all():
            _fill(filled[..., c], ~missing[..., c])
    return filled


def _fill(x: np.ndarray, known: np.ndarray) -> None:
    """In place, where x is 0: from the neighbours, and where there are none, at half the size."""
    counts = box_sum(known.view(np.uint8), 3)
    near = (counts > 0) & ~known
    x[near] = box_sum(x / 9, 3)[near] * (9 / counts[near])
    if not counts.all():
        half, reached = x[::2, ::2].copy(), counts[::2, ::2] > 0
        _fill(half, reached)
        doubled = half.repeat(2, 0).repeat(2, 1)[: x.shape[0], : x.shape[1]]
        np.copyto(x, doubled, where=counts == 0)
