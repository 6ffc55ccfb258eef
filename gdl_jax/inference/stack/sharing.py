"""A plane's second pass: merged with its neighbours, and denoised for the noise that is left."""

from typing import NamedTuple

import cv2
import numpy as np

from gdl_jax.inference.frame import Scene
from gdl_jax.inference.grids import cell_sums, from_cells, stretched
from gdl_jax.inference.passes import find_residual
from gdl_jax.inference.plane import Pass
from gdl_jax.inference.progress import Progress
from gdl_jax.inference.stack import align, windows
from gdl_jax.model.colour import colour_basis, correlation_along
from gdl_jax.noise.blocks import BLOCK, cut
from gdl_jax.noise.spectrum import correlation_of

_LEAST_SHARED = 0.05  # of the noise's power, which repays a second pass
_TEXTURE_CORRELATION = 0.2  # between two residuals, from the detail that both lose
_REPEATED = 0.95  # the correlation of two planes' noise
_CAUTION = (0.8, 5.0)  # where the pilots differ by their own errors, and where the scene does
_REAL = (0.4, 1.2)  # the share of the pilots' difference that the noisy planes bear out
_APART = (0.5, 2.5)  # the nearest neighbour's real difference, over the noise's
_MOST_ALONE = 0.6
_SPOT_WIDTH = 1.5
_EVENT = (8.0, 14.0)  # a squared difference from all the neighbours, over the usual one
_CELL, _CELLS = 4, 13  # pixels in a side of a coarse cell; hops in a side of their neighbourhood


class View(NamedTuple):
    """What a plane offers its neighbours, in units that they have in common."""

    first: Pass
    planes: np.ndarray  # (2, C, H, W) on the opponent axes: noisy, and denoised alone (the pilot)
    unit: np.ndarray  # (C,) of the scene
    grain: np.ndarray  # samples of the finest noise, a normalised row for each block

    @classmethod
    def of(cls, first: Pass) -> "View | None":
        if first.found is None:
            return None
        frame, scene, residual = first.found
        unit = (frame.levels.white * frame.noise.sigma / frame.scales).astype(np.float32)
        both = np.stack([scene.picture, scene.picture - residual])
        planes = np.einsum("oc,phwc->pohw", colour_basis(len(unit)) * unit, both, order="C")
        return cls(first, planes, unit, _grain(residual))

    @property
    def variance(self) -> float:
        return self.first.part.noise.sigma**2


def shared(present: View, others: list[View], ensemble: bool, progress: Progress) -> Pass | None:
    """The pass with a better residual, or None if the neighbours have too little in common."""
    assert present.first.found is not None
    if not (others := _without_repeats([present, *others])[1:]):
        return None
    frame, scene, alone = present.first.found
    basis = colour_basis(len(present.unit)) * present.unit
    variance = np.square(scene.sigma * np.float32(present.first.part.noise.sigma / frame.sigma))
    differences = np.stack([align.differences(present.planes, o.planes, variance) for o in others])
    power = _power(scene, frame.scales)
    louder = np.array([other.variance / present.variance for other in others], np.float32)
    real, seen = _coarse_differences(differences[:, :, 0], power[0], variance, louder)
    caution = _CAUTION[0] * (_CAUTION[1] / _CAUTION[0]) ** _ramp(real / (seen + 1e-30), _REAL)
    merged = windows.merge(differences, power, variance, louder, caution)
    common = _common_noise([present, *others], np.r_[1, merged.weights])
    left = common + (1 - common) * merged.left
    if left.mean() > 1 - _LEAST_SHARED:
        return None
    change = np.einsum("co,ohw->hwc", np.linalg.inv(basis), merged.change)
    job = present.first.job._replace(progress=progress)
    residual = find_residual(job, _what_is_left(scene, change, left), ensemble) - change
    # Where even the nearest neighbour is far, the passes are as good, and err differently.
    kept = from_cells(_MOST_ALONE * _ramp(real.min(0), _APART), windows.HOP, variance.shape)
    kept += (1 - kept) * _events(differences[:, 0, 0])
    residual += kept[..., None] * (alone - residual)
    return present.first._replace(found=(frame, scene, residual))


def _ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1)


def _coarse_differences(
    differences: np.ndarray, power: np.ndarray, variance: np.ndarray, louder: np.ndarray
) -> np.ndarray:
    """Around each hop, the energy of each neighbour's coarse difference, over that of its noise.

    The result is (2, N, H/8, W/8): of the noisy planes, less their noise's, and of the pilots.
    """

    def around(cells: np.ndarray) -> np.ndarray:
        return cv2.blur(cell_sums(cells, windows.HOP // _CELL), (_CELLS, _CELLS))

    passed = np.square(windows.ANALYSIS[:, windows.HOP - _CELL // 2 :][:, :_CELL].sum(1))
    white = np.square(windows.ANALYSIS).sum(1)
    chance = around(cell_sums(variance, _CELL)) * (passed @ power @ passed) / (passed @ white) ** 2
    energies = np.array([[around(cell_sums(x, _CELL) ** 2) for x in pair] for pair in differences])
    noisy, pilot = energies.swapaxes(0, 1) / (chance * (1 + louder[:, None, None]) + 1e-30)
    return np.stack([noisy - 1, pilot])


def _power(scene: Scene, scales: np.ndarray) -> np.ndarray:
    """(C, 16, 16): the variance of each coefficient of a window, on the opponent axes."""
    basis = colour_basis(len(scales)) * np.sqrt(np.mean(scales**2)) / scales
    reach, side = len(scene.correlation) // 2, windows.SIDE
    padded = np.pad(windows.ANALYSIS, [(0, 0), (reach, reach)])
    overlap = np.einsum(
        "ua,uia->ui", windows.ANALYSIS, np.lib.stride_tricks.sliding_window_view(padded, side, 1)
    )
    power = overlap @ correlation_along(basis, scene.correlation) @ overlap.T
    return np.maximum(power, 0.01 * power.mean()).astype(np.float32)


def _what_is_left(scene: Scene, change: np.ndarray, left: np.ndarray) -> Scene:
    """The merged scene. Its noise's power is taken as a map times a spectrum."""
    by_place = left.mean((2, 3))
    by_frequency = left.mean((0, 1)) / by_place.mean()
    side, reach = 2 * windows.SIDE, len(scene.correlation) // 2
    lags = np.pad(scene.correlation, [(0, side - 2 * reach - 1)] * 2 + [(0, 0)] * 2)
    power = np.fft.fft2(np.roll(lags, (-reach, -reach), (0, 1)), axes=(0, 1))
    index = np.minimum(np.abs(np.fft.fftfreq(side, 1 / side)), windows.SIDE - 1).astype(int)
    correlation = correlation_of(power * by_frequency[np.ix_(index, index)][..., None, None], reach)
    places = ((np.arange(length) + 0.5) / windows.HOP for length in scene.sigma.shape)
    sigma = scene.sigma * stretched(np.sqrt(by_place), *places)
    return Scene(scene.picture + change, sigma, correlation.astype(np.float32))


def _grain(residual: np.ndarray) -> np.ndarray:
    side = min(BLOCK, *residual.shape[:2])
    starts = [np.linspace(0, length - side, 8, dtype=int) for length in residual.shape[:2]]
    blocks = cut(residual, np.stack(np.meshgrid(*starts), -1).reshape(-1, 2), side).sum(-1)
    fine = np.diff(np.diff(blocks, axis=1), axis=2).reshape(len(blocks), -1)
    return fine / (np.linalg.norm(fine, axis=1, keepdims=True) + 1e-30)


def _noise_correlations(views: list[View]) -> np.ndarray:
    grains = np.stack([view.grain for view in views], axis=1)
    between = np.median(grains @ grains.mT, axis=0)
    return ((between - _TEXTURE_CORRELATION) / (1 - _TEXTURE_CORRELATION)).clip(0, 1)


def _without_repeats(views: list[View]) -> list[View]:
    """A repeated frame would pass for a perfect neighbour, and has nothing to add."""
    repeats = np.tril(_noise_correlations(views) > _REPEATED, -1).any(1)
    return [views[number] for number in np.flatnonzero(~repeats)]


def _common_noise(views: list[View], weights: np.ndarray) -> float:
    """The share that averaging cannot remove: a fixed pattern, or that of interpolated frames."""
    between = _noise_correlations(views)
    pairs = np.outer(weights, weights) * (1 - np.eye(len(views)))
    return float((pairs * between).sum() / (pairs.sum() + 1e-30))


def _events(differences: np.ndarray) -> np.ndarray:
    """From 0 to 1, where a spot of the present plane stands out from all the others."""
    spots = np.array([cv2.GaussianBlur(x, (0, 0), _SPOT_WIDTH) for x in differences])
    apart = np.square(spots.mean(0))
    usual = np.maximum(cv2.blur(spots.var(0), (11, 11)), cv2.blur(apart, (41, 41)))
    found = _ramp(apart / (usual + 1e-30), _EVENT)
    return cv2.blur(cv2.dilate(found, np.ones((5, 5), np.uint8)), (3, 3))
