"""Noise whose strength varies with place, as after stitching or a flat-field correction."""

from typing import NamedTuple

import numpy as np

from gdl_jax.noise.blocks import Blocks
from gdl_jax.noise.curve import Curve, agreement, fit_curves, is_credible, noise_like
from gdl_jax.noise.periodogram import Power

_WINDOW = 5  # blocks
_EXPLAINED = 0.68  # the agreement of noise whose law is known
_LEAST_GAIN = 0.12  # of agreement. A map has many values, so it always gains a little.


class Law(NamedTuple):
    """The variance of a block is its channel's curve times its cell of the map."""

    curves: list[Curve]
    by_place: np.ndarray | None = None

    def place_factors(self, blocks: Blocks) -> np.ndarray:
        return np.ones(1) if self.by_place is None else self.by_place[tuple(blocks.cells.T)]

    def variances(self, blocks: Blocks, power: Power) -> np.ndarray:
        """(C, N)."""
        by_brightness = [curve(x) for curve, x in zip(self.curves, power.brightness, strict=True)]
        return np.stack(by_brightness) * self.place_factors(blocks)


def with_place(law: Law, blocks: Blocks, power: Power) -> Law:
    """`law` with a map, if that explains the blocks on the grid much better."""
    on_grid = blocks.cells[:, 0] >= 0
    blocks, power = blocks.only(on_grid), power.select(np.s_[:, on_grid])
    if on_grid.sum() < 4 * _WINDOW**2:
        return law
    overall = Power(*(part.mean(0) for part in power))
    chosen = noise_like(overall)

    def score(law: Law) -> float:
        return agreement(power.fine, law.variances(blocks, power))[:, chosen].mean()

    def mapped(curves: list[Curve]) -> Law:
        ratios = (power.fine / Law(curves).variances(blocks, power)).mean(0)
        return Law(curves, _smooth_map(blocks, ratios, chosen))

    if chosen.sum() < _WINDOW**2 or (plain := score(law)) > _EXPLAINED:
        return law
    # Brightness and place can stand in for each other, so try each first.
    level = [Curve(np.zeros(1), fine.mean(keepdims=True)) for fine in power.fine]
    firsts = (mapped(curves).place_factors(blocks) for curves in (level, law.curves))
    tried = [mapped(fit_curves(power.scaled(1 / factors))) for factors in firsts]
    best = max(tried, key=lambda law: score(law) - 0.005 * len(law.curves[0].brightness))
    # A map that explains less, as of noise that changes within a block, must gain the more.
    if score(best) - plain < _LEAST_GAIN + 2 * max(0, _EXPLAINED - score(best)):
        return law
    return best if is_credible(overall, best.variances(blocks, power).mean(0)) else law


def _smooth_map(blocks: Blocks, ratios: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The local median of the chosen blocks, which keeps seams sharp. It averages 1."""
    # Where there is only texture, the noise is no stronger than that, nor than it is elsewhere.
    usual = np.median(ratios[chosen])
    fallback = np.minimum(ratios, usual)
    trusted, rest = (
        _local_median(blocks.only(some), values[some])
        for some, values in ((chosen, ratios), (ratios > 0, fallback))
    )
    found = np.where(np.isnan(trusted), rest, trusted)
    found = np.where(np.isnan(found), np.nanmin(found), found)
    return found / found.mean()


def _local_median(blocks: Blocks, values: np.ndarray) -> np.ndarray:
    """NaN where there are fewer than three."""
    grid = np.full(blocks.grid, np.nan)
    grid[tuple(blocks.cells.T)] = values
    padded = np.pad(grid, _WINDOW // 2, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (_WINDOW, _WINDOW))
    ranked = np.sort(windows.reshape(*grid.shape, -1))
    counts = np.isfinite(ranked).sum(-1, keepdims=True)
    return np.where(counts >= 3, np.take_along_axis(ranked, counts // 2, -1), np.nan)[..., 0]
