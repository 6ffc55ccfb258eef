"""Which pixels are picture. The others are filled in while it is measured and denoised."""

from typing import Any, NamedTuple

import numpy as np

from gdl_jax.inference.grids import box_sum, fill_in, thinned
from gdl_jax.noise.model import NoiseModel

_FLAT_SIDE = 7  # of the smallest square that counts as constant
_LEAST_AREA = 256
_OUTLIER_SIGMAS = 6


class Usable(NamedTuple):
    """An (H, W, C) plane and masks of that shape, or None where a mask would be empty."""

    original: np.ndarray
    filled: np.ndarray  # with missing pixels and outliers replaced from their surroundings
    missing: np.ndarray | None  # no data, and constant or quiet areas
    outliers: np.ndarray | None
    saturated: np.ndarray | None

    def part(self, index: Any) -> "Usable":
        return Usable(*(None if array is None else array[index] for array in self))  # type: ignore[arg-type]

    @property
    def excluded(self) -> np.ndarray | None:
        """What takes no part in any measurement, and comes back as it was."""
        return _union(self.missing, self.outliers, self.saturated)

    def confirmed(self, noise: NoiseModel) -> "Usable":
        """Without the outliers that this noise accounts for, such as single photons."""
        if self.outliers is None:
            return self
        at = np.nonzero(self.outliers)
        values, around = self.original[at].astype(float), self.filled[at]
        explained, brighter = np.zeros(len(values), bool), np.maximum(values, around)
        for channel in np.unique(at[2]):
            curve = noise.curve(channel).extended(brighter.min(), brighter.max())
            near = np.abs(values - around) < _OUTLIER_SIGMAS * np.sqrt(curve(brighter))
            explained |= near & (at[2] == channel)
        at = tuple(axis[explained] for axis in at)
        filled, outliers = self.filled.copy(), self.outliers.copy()
        filled[at], outliers[at] = self.original[at], False
        return self._replace(filled=filled, outliers=_union(outliers))


def find_usable(plane: np.ndarray, declared: np.ndarray | None = None) -> Usable:
    """`declared` marks what the caller knows to be missing, and broadcasts against the plane."""
    missing = _union(None if declared is None else np.broadcast_to(declared, plane.shape))
    if plane.dtype.kind == "f":
        missing = _union(missing, ~np.isfinite(plane))
    extreme = _evident_no_data(fill_in(plane, missing))
    picture = fill_in(plane, _union(missing, extreme))
    lone = None if extreme is None else extreme & (box_sum(extreme.view(np.uint8), 3) <= 2)
    missing = _union(missing, None if extreme is None else extreme ^ lone)
    if (areas := _union(_constant_areas(picture), _quiet_borders(picture))) is not None:
        missing = _union(missing, np.broadcast_to(areas[..., None], plane.shape))
        picture = fill_in(picture, missing)
    outliers = _union(_outliers(picture), lone)
    if outliers is not None:
        outliers = outliers if missing is None else _union(outliers & ~missing)
        picture = fill_in(picture, _union(missing, outliers))
    return Usable(plane, picture, missing, outliers, _saturated(picture))


def _union(*masks: np.ndarray | None) -> np.ndarray | None:
    found = [mask for mask in masks if mask is not None and mask.any()]
    return np.logical_or.reduce(found) if len(found) > 1 else next(iter(found), None)


def _evident_no_data(picture: np.ndarray) -> np.ndarray | None:
    """A least or greatest value that lies far from all the others, such as −9999."""
    ends, sample = np.array([picture.min(), picture.max()]), thinned(picture)

    def far(others: np.ndarray) -> np.ndarray:
        others = others[(others != ends[0]) & (others != ends[1])]
        span = np.array([others.min(), others.max()], float) if others.size else np.zeros(2)
        return ends[(np.abs(ends - span) > 8 * np.ptp(span)) & (np.ptp(span) > 0)]

    return np.isin(picture, far(picture)) if far(sample).size else None


def _squares(mask: np.ndarray, side: int) -> np.ndarray:
    """The top left corners of the side × side squares that lie within a mask."""
    for axis in (0, 1):
        mask = mask.swapaxes(0, axis)
        run = 1
        while run < side:
            shift = min(run, side - run)
            mask, run = mask[shift:] & mask[:-shift], run + shift
        mask = mask.swapaxes(0, axis)
    return mask


def _constant_areas(picture: np.ndarray) -> np.ndarray | None:
    """Those with an abrupt edge. The gaps between sparse counts have none, and are picture."""
    corner, same = picture[:-1, :-1], np.ones(np.subtract(picture.shape[:2], 1), bool)
    for c in range(picture.shape[2]):
        same &= (corner[..., c] == picture[1:, :-1, c]) & (corner[..., c] == picture[:-1, 1:, c])
    cores = _squares(same, _FLAT_SIDE - 1)
    if not cores.any():
        return None
    from scipy import ndimage

    labels, count = ndimage.label(np.pad(cores, _FLAT_SIDE // 2))
    values = np.zeros((count + 1, picture.shape[2]), picture.dtype)
    values[labels[labels > 0]] = picture[labels > 0]
    areas = ndimage.maximum_filter(labels, _FLAT_SIDE)
    around = ndimage.maximum_filter(areas, 5)
    rim = (around > 0) & (areas == 0)
    steps = np.abs(picture[rim].astype(float) - values[around[rim]]).max(-1)
    length, equal, step = (
        np.bincount(around[rim], weights, count + 1) for weights in (None, steps == 0, steps)
    )
    contrast = np.ptp(np.quantile(thinned(picture).astype(float), [0.02, 0.98]))
    abrupt = (equal < 0.4 * length) & (step > 0.012 * contrast * length)
    abrupt &= (sizes := np.bincount(areas.ravel())) >= _LEAST_AREA
    found = abrupt[areas]
    found[rim] = abrupt[around[rim]] & (steps == 0)
    if not abrupt.any():
        return None
    # The largest also takes in its thin ends, such as those of a turned picture's corners.
    largest = np.argmax(sizes * abrupt)
    same = (picture == values[largest]).all(-1)
    return found | ndimage.binary_propagation(areas == largest, mask=same)


def _quiet_borders(picture: np.ndarray) -> np.ndarray | None:
    """Outer rows and columns that hold far less than the noise of those just inside them."""
    found = np.zeros(picture.shape[:2], bool)
    for lines, marked in ((picture, found), (picture.swapaxes(0, 1), found.T)):
        if min(lines.shape[:2]) < 16:
            continue
        at = np.unique(np.linspace(0, lines.shape[1] - 2, 64).astype(int))
        left, right = (lines[:, at + i].sum(-1, float) for i in (0, 1))
        spread, roughness = left.std(1), np.median(np.abs(left - right), axis=1)
        for way in (1, -1):
            # The line after the last quiet one may be a blend, so look at the one after that.
            so_far, inside = np.maximum.accumulate(spread[::way])[:-2], roughness[::way][2:]
            if (ends := np.flatnonzero(inside > 6 * so_far)).size:
                marked[::way][: ends[-1] + 1] = True
    return found


def _outliers(picture: np.ndarray) -> np.ndarray | None:
    """Pixels far outside the range of their neighbours, but for one, and of the usual steps."""
    height, width, channels = picture.shape
    if min(height, width) < 8:
        return None
    found = np.zeros(picture.shape, bool)
    for c in range(channels):
        x = picture[..., c].astype(np.result_type(picture.dtype, np.float32))
        steps = np.abs(np.diff(x[:: -(-x.size // 30_000)], axis=1))
        if not steps.any():
            continue
        least = 2.5 * np.quantile(steps[steps > 0], 0.95)
        padded = np.pad(x, 1, mode="reflect")
        pairs = (padded[1:-1, 2:], padded[1:-1, :-2]), (padded[2:, 1:-1], padded[:-2, 1:-1])
        across, down = (np.abs(x - one / 2 - other / 2) > least / 2 for one, other in pairs)
        rows, columns = np.nonzero(across & down)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[rows, columns]
        ranked = np.sort(np.delete(windows.reshape(-1, 9), 4, axis=1)).astype(float)
        low, high = ranked[:, 1], ranked[:, -2]
        excess = np.maximum(x[rows, columns] - high, low - x[rows, columns])
        found[rows, columns, c] = excess > np.maximum(least, 4 * (high - low))
    return _union(found)


def _saturated(picture: np.ndarray) -> np.ndarray | None:
    """Areas at a channel's greatest value."""
    found = np.zeros(picture.shape, bool)
    for c, channel in enumerate(np.moveaxis(picture, -1, 0)):
        cores = _squares(channel == channel.max(), 5)
        if cores.any() and not cores.all():
            found[..., c] = box_sum(np.pad(cores, 2).view(np.uint8), 5) > 0
    return _union(found)
