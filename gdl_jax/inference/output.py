"""The result in the type that was asked for, within the input's range and with its totals."""

import numpy as np
from numpy.typing import DTypeLike

from gdl_jax.errors import GdlError, option
from gdl_jax.inference.frame import Levels
from gdl_jax.inference.grids import cell_sums, strips

_CELL = 8
_MOST_BIAS = 0.0125  # of a cell's total, that plain rounding may add or lose
_R2 = (0.5698402909980532, 0.7548776662466927)  # steps of a low-discrepancy sequence (Roberts)


def write_result(
    out: np.ndarray,
    picture: np.ndarray,
    removed: np.ndarray,
    levels: Levels,
    kept: np.ndarray | None,
    corner: tuple[int, int],
) -> None:
    """Set `out` to picture − removed, except where `kept`. `corner` is its place in the plane."""
    for rows in strips(picture, _CELL):
        # float64 keeps every type exact.
        result = (picture[rows] - removed[rows] * np.float64(levels.white)).clip(
            levels.low, levels.high
        )
        if out.dtype.kind != "f":
            result = rounded(result, corner[0] + rows.start, corner[1])
            # The largest 64-bit integers round up, out of range, as floats.
            result = result.clip(max=np.nextafter(np.iinfo(out.dtype.name).max + 1.0, 0))
        np.copyto(out[rows], result, "unsafe", where=True if kept is None else ~kept[rows])


def rounded(result: np.ndarray, top: int, left: int) -> np.ndarray:
    """To the nearest level, but dithered where that would change the local total."""
    nearest = np.rint(result)
    if np.abs(result).min() * _MOST_BIAS > 0.5:
        return nearest
    bias, total = (cell_sums(x, _CELL) for x in (nearest - result, np.abs(result)))
    height, width = result.shape[:2]
    biased = (np.abs(bias) > _MOST_BIAS * total).repeat(_CELL, 0).repeat(_CELL, 1)[:height, :width]
    dither = np.add.outer(
        _R2[0] * np.arange(top, top + height), _R2[1] * np.arange(left, left + width)
    )
    dither -= np.floor(dither)
    raised = result + dither[..., None]
    dithered = np.floor(raised)
    return np.where(biased, dithered, nearest)


def converted(pixels: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """A copy with the same numbers in another type, which must be able to hold them."""
    wanted = check_dtype(dtype)
    if np.can_cast(pixels.dtype, wanted):
        return pixels.astype(wanted)
    with np.errstate(all="ignore"):
        near = pixels if wanted.kind == "f" or pixels.dtype.kind != "f" else np.rint(pixels)
        copy = near.astype(wanted)
    fits = np.isfinite(copy) == np.isfinite(near) if wanted.kind == "f" else copy == near
    if not np.all(fits):
        raise GdlError(f"{option('dtype', wanted.name)} cannot hold all the picture's values")
    return copy


def check_dtype(dtype: DTypeLike) -> np.dtype:
    try:
        if np.dtype(dtype).kind in "iuf":
            return np.dtype(dtype)
    except TypeError:
        pass
    raise GdlError(f"{option('dtype')} must be an integer or float type, not {dtype}")
