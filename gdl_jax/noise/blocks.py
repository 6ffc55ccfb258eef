"""The 16×16 blocks of a picture on which its noise is measured."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

BLOCK = 16
_BRIGHTNESS_SHARE = 0.2  # of the blocks of a large picture, chosen to span its brightness
_MOST, _ENOUGH = 1024, 1200  # blocks; and blocks times channels, past which they need not overlap
_SPARE_MISSING = 0.08  # the share of a block that may be missing, beyond what is usual
_CHANCE = 1.3  # by which the variances of two blocks of the same noise may differ


class Blocks(NamedTuple):
    pixels: np.ndarray  # (N, 16, 16, C) float64
    corners: np.ndarray  # (N, 2) the row and column of each one's first pixel
    cells: np.ndarray  # (N, 2) rows and columns in the grid; -1 for those added for brightness
    grid: tuple[int, int]
    partners: np.ndarray | None = None  # the same squares of another plane

    def only(self, chosen: np.ndarray | slice) -> "Blocks":
        partners = None if self.partners is None else self.partners[chosen]
        kept = self.pixels[chosen], self.corners[chosen], self.cells[chosen]
        return Blocks(*kept, self.grid, partners)

    @classmethod
    def joined(cls, several: "list[Blocks]") -> "Blocks":
        """Of planes with one grid. The blocks on it come first."""
        pixels, corners, cells, grids, partners = zip(*several, strict=True)
        paired = None if partners[0] is None else np.concatenate(partners)
        whole = cls(np.vstack(pixels), np.vstack(corners), np.vstack(cells), grids[0], paired)
        return whole.only(np.argsort(whole.cells[:, 0] < 0, kind="stable"))

    def less_picture(self, stabilise: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The stabilised blocks, without what their partners show too, where that leaves less."""
        own = stabilise(self.pixels)
        if self.partners is None:
            return own
        difference = (own - stabilise(self.partners)) / 2**0.5
        difference -= difference.mean((1, 2), keepdims=True)
        before, after = (x.var((1, 2)).sum(-1) for x in (own, difference))
        better = ((after < _CHANCE * before) & (after > 0))[:, None, None, None]
        return np.where(better, own.mean((1, 2), keepdims=True) + difference, own)


def pick_blocks(picture: np.ndarray, missing: np.ndarray | None, most: int | None) -> Blocks:
    """Up to `most` blocks of an (H, W, C) picture whose `missing` pixels have been filled in.

    They lie on a grid, and overlap by half at most. Constant ones say nothing of the noise and
    are left out, as are those that miss more than the scattered pixels usual in this picture.
    """
    height, width = (side - BLOCK + 1 for side in picture.shape[:2])
    if most is None:
        covering = int(height * width / BLOCK**2 / (1 - _BRIGHTNESS_SHARE))
        most = min(_MOST, max(covering, _ENOUGH // picture.shape[2]))
    step = max(BLOCK / 2, (height * width / (most * (1 - _BRIGHTNESS_SHARE))) ** 0.5)
    rows = min(most // 2, max(1, int(height / step + 0.5)))
    columns = max(
        1, min(int(width / (BLOCK / 2) + 0.5), int(most * (1 - _BRIGHTNESS_SHARE) / rows))
    )
    cells = np.indices((rows, columns)).reshape(2, -1).T
    corners = ((cells + 0.5) * (height / rows, width / columns)).astype(int)
    if step > BLOCK / 2:
        extra = _spanning_brightness(picture, missing, most - len(cells))
        corners, cells = np.vstack([corners, extra]), np.vstack([cells, np.full_like(extra, -1)])
    pixels = cut(picture, corners)
    usable = (pixels != pixels[:, :1, :1]).any((1, 2, 3))
    if missing is not None:
        absent = cut(missing, corners)
        share = absent.mean((1, 2, 3))
        scattered = ~np.any(absent.reshape(len(absent), 4, 4, 4, 4, -1).all((2, 4)), (1, 2, 3))
        usable &= share <= scattered * np.quantile(share, 0.1) + _SPARE_MISSING
    # Each channel lies together in memory, which makes sums over a block several times faster.
    planar = np.moveaxis(pixels[usable], -1, 1).astype(np.float64, order="C")
    return Blocks(np.moveaxis(planar, 1, -1), corners[usable], cells[usable], (rows, columns))


def cut(picture: np.ndarray, corners: np.ndarray, side: int = BLOCK) -> np.ndarray:
    """The (N, side, side, C) squares at these corners."""
    windows = np.lib.stride_tricks.sliding_window_view(picture, (side, side), (0, 1))
    return np.moveaxis(windows[corners[:, 0], corners[:, 1]], 1, -1)


def dct_matrix(side: int) -> np.ndarray:
    """The orthonormal DCT-II, with a row for each frequency."""
    index = np.arange(side)
    waves = np.cos(np.pi * np.outer(index, index + 0.5) / side).astype(np.float32)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


def _spanning_brightness(picture: np.ndarray, missing: np.ndarray | None, count: int) -> np.ndarray:
    """Corners that favour rare levels, such as those of a few cells on a dark field."""
    rows, columns = (side // BLOCK for side in picture.shape[:2])
    sparse = np.s_[2 : rows * BLOCK : 4, 2 : columns * BLOCK : 4]
    levels = picture[sparse].reshape(rows, 4, columns, -1).mean((1, 3), np.float64).ravel()
    bins = np.histogram_bin_edges(levels - levels.min(), 12).searchsorted(levels - levels.min())
    # Sampling without replacement, with weights, by Gumbel's trick.
    keys = np.log(np.bincount(bins)[bins]) - np.random.default_rng(0).gumbel(size=len(levels))
    if missing is not None:
        keys += 20 * missing[sparse].reshape(rows, 4, columns, -1).mean((1, 3)).ravel()
    chosen = np.argsort(keys)[:count]
    cells = np.unravel_index(chosen, (rows, columns))
    return BLOCK * np.column_stack(cells)
