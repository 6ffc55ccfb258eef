"""From a picture and its noise to what the network is shown, and from its residual back again."""

from typing import NamedTuple

import numpy as np

from gdl_jax.images import white_level
from gdl_jax.inference.grids import box_sum, cell_sums, from_cells, stretched, strips
from gdl_jax.inference.usable import Usable
from gdl_jax.noise.blind import REACH
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.stabilise import Stabiliser, make_stabiliser

_BACKGROUND_CELL, _FLUX_CELL = 8, 16
# In σ. The network's own error grows with the level that it must rebuild, and spreads around it.
_MOST_SHADING, MOST_CONTRAST = 40, 100
# Correlated noise has heavier tails, and more that is wider than the filters, than its model says.
CORRELATED_MARGIN = 0.3


class Scene(NamedTuple):
    """A centred picture whose noise is signal-independent, in units of the white level."""

    picture: np.ndarray  # (H, W, C) float32
    sigma: np.ndarray  # (H, W), perhaps broadcast
    correlation: np.ndarray  # (2·REACH + 1, 2·REACH + 1, C, C)


class Levels(NamedTuple):
    """Of a whole picture's usable pixels, so that every region of it is treated alike."""

    low: np.ndarray  # (C,), in the picture's type
    high: np.ndarray
    mean: np.ndarray  # (C,) float64
    white: float  # the level that the network sees as 1

    @classmethod
    def of(
        cls, usable: Usable, model_channels: int, given_mean: np.ndarray | None = None
    ) -> "Levels":
        found = []
        for c, channel in enumerate(np.moveaxis(usable.filled, -1, 0)):
            present = None if usable.missing is None else channel[~usable.missing[..., c]]
            present = channel if present is None or not present.size else present
            found.append((present.min(), present.max(), present.mean(dtype=float)))
        low, high, mean = map(np.array, zip(*found, strict=True))
        if given_mean is not None:
            mean[:] = given_mean.clip(low, high)
        if model_channels > 1:  # it was trained with one mean for all
            mean[:] = mean.mean()
        return cls(low, high, mean, white_level(np.r_[low, high].astype(usable.original.dtype)))


class Frame:
    """Stabilises and centres a picture, and limits its contrast."""

    def __init__(self, levels: Levels, noise: NoiseModel, strength: float) -> None:
        self.levels, self.noise = levels, noise
        # Each channel keeps its σ at its mean, and so its balance with the others.
        self.tables, self.scales = None, np.full(len(levels.mean), noise.sigma)
        if noise.gain is not None:
            ranges = enumerate(zip(levels.low.tolist(), levels.high.tolist(), strict=True))
            self.tables = [make_stabiliser(noise.curve(c), *limits) for c, limits in ranges]
            self.scales = np.array(list(map(Stabiliser.sigma_at, self.tables, levels.mean)))
        strength *= 1 + CORRELATED_MARGIN * max(0, noise.neighbour_correlation)
        self.sigma = float(np.sqrt(np.mean(self.scales**2)) * strength / levels.white)
        self.limit = np.float32(MOST_CONTRAST * self.sigma)

    def scene(self, picture: np.ndarray, window: tuple[slice, slice]) -> Scene:
        """What the network is shown of a window on the picture."""
        sigma, picture = self._sigma_map(picture.shape, window), picture[window]
        stabilised = np.empty(picture.shape, np.float32)
        for rows in strips(picture):
            stabilised[rows] = self._forward(picture[rows])
        peak = np.abs(self._forward(np.stack([self.levels.low, self.levels.high]))).max()
        if peak > _MOST_SHADING * self.sigma:
            _remove_background(stabilised, _MOST_SHADING * self.sigma * min(1, self.limit / peak))
            stabilised.clip(-self.limit, self.limit, out=stabilised)
        return Scene(stabilised, np.broadcast_to(sigma, picture.shape[:2]), self.correlation())

    def removed(self, picture: np.ndarray, scene: Scene, residual: np.ndarray) -> np.ndarray:
        """Turn the network's residual, in place, into what the window loses over its white."""
        for rows in strips(picture):
            residual[rows] *= np.abs(scene.picture[rows]) < self.limit
        if self.tables is None:
            return residual
        variance = np.empty_like(residual)
        for rows in strips(picture):
            for c, (table, scale) in enumerate(zip(self.tables, self.scales, strict=True)):
                x = picture[rows, :, c]
                z = table.forward(x) - residual[rows, :, c] * (self.levels.white / scale)
                denoised = table.inverse(z)
                residual[rows, :, c] = (x - denoised) / self.levels.white
                variance[rows, :, c] = (table.sigma_at(denoised) / scale) ** 2
        # No inverse is unbiased for every law of noise, so give back any light lost nearby. It
        # goes where the noise is, and so not from a star into the sky around it.
        lost, room = (box_sum(cell_sums(x, _FLUX_CELL), 5) for x in (residual, variance))
        variance *= from_cells(lost / room, _FLUX_CELL, picture.shape)
        residual -= variance
        return residual

    def _forward(self, picture: np.ndarray) -> np.ndarray:
        mean, white = self.levels.mean, self.levels.white
        if self.tables is None:
            return (picture - mean) / white
        channels = [
            (table.forward(picture[..., c]) - table.forward(mean[c])) * (self.scales[c] / white)
            for c, table in enumerate(self.tables)
        ]
        return np.stack(channels, axis=-1)

    def correlation(self) -> np.ndarray:
        """With one number of lags, so that there is one compiled program."""
        given, variance = self.noise.correlation, np.mean(self.scales**2)
        given = np.eye(len(self.scales))[None, None] if given is None else given
        extra = max(0, REACH - len(given) // 2)
        lags = np.pad(given, [(extra, extra)] * 2 + [(0, 0)] * 2)
        return (lags * np.outer(self.scales, self.scales) / (variance or 1)).astype(np.float32)

    def _sigma_map(self, shape: tuple[int, ...], window: tuple[slice, slice]) -> np.ndarray:
        if (pattern := self.noise.pattern) is None:
            return np.array(self.sigma, np.float32)
        places = (
            (np.arange(side)[part] + 0.5) * cells / side - 0.5
            for side, part, cells in zip(shape[:2], window, pattern.shape, strict=True)
        )
        return stretched(self.sigma * pattern, *places)


def _remove_background(picture: np.ndarray, allowed: float) -> None:
    """Subtract whatever of the shading lies further than `allowed` from 0."""
    ones = np.broadcast_to(np.float32(1), (*picture.shape[:2], 1))
    means = cell_sums(picture, _BACKGROUND_CELL) / cell_sums(ones, _BACKGROUND_CELL)
    if np.abs(means).max() <= allowed:
        return
    # Medians follow steps, and pass under stars.
    for axis in (0, 1):
        padded = np.pad(means, [(2, 2) if a == axis else (0, 0) for a in range(3)], "edge")
        means = np.sort(np.lib.stride_tricks.sliding_window_view(padded, 5, axis))[..., 2]
    picture -= from_cells(means - means.clip(-allowed, allowed), _BACKGROUND_CELL, picture.shape)
