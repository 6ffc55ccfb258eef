"""A plane's second pass: merged with its neighbours, and denoised for the noise that is left."""

from typing import NamedTuple

import cv2
import numpy as np

from gdl_jax.inference.frame import Scene
from gdl_jax.inference.grids import stretched
from gdl_jax.inference.passes import find_residual
from gdl_jax.inference.plane import Pass
from gdl_jax.inference.progress import Progress
from gdl_jax.inference.stack import align, windows
from gdl_jax.model.colour import colour_basis
from gdl_jax.noise.blocks import BLOCK, cut
from gdl_jax.noise.spectrum import correlation_of

_LEAST_SHARED = 0.05  # of the noise's power, which repays a second pass
_TEXTURE_CORRELATION = 0.2  # between two residuals, from the detail that both lose
_PILOT_SHARE = 0.3
_SHARE2 = 0.0
_SHADING_WIDTHS, _LOC, _CH = (6,), 10, 1.0
_EVENT = (4.0, 9.0)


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
    frame, scene, alone = present.first.found
    basis = colour_basis(len(present.unit)) * present.unit
    variance = np.square(scene.sigma * np.float32(present.first.part.noise.sigma / frame.sigma))
    differences = np.stack([align.differences(present.planes, o.planes, variance) for o in others])
    power = _power(scene, frame.scales)
    for difference in differences:
        _remove_shading(difference, power[:, 0, 0] * variance.mean())
    louder = np.array([other.variance / present.variance for other in others])
    merged = windows.merge(differences, power, variance, louder)
    common = _common_noise([present, *others], np.r_[1, merged.weights])
    left = common + (1 - common) * merged.left
    if left.mean() > 1 - _LEAST_SHARED:
        return None
    change = np.einsum("co,ohw->hwc", np.linalg.inv(basis), merged.change)
    job = present.first.job._replace(progress=progress)
    residual = find_residual(job, _what_is_left(scene, change, left), ensemble) - change
    # The two passes err differently, the more so the less was shared.
    kept = (
        _PILOT_SHARE * (1 - min(1, merged.weights.sum() / len(others))) + _SHARE2 * left.mean() ** 2
    )
    kept = kept + (1 - kept) * _events(differences[:, 1, 0], variance)
    residual += kept[..., None] * (alone - residual)
    return present.first._replace(found=(frame, scene, residual))


def _remove_shading(difference: np.ndarray, power: np.ndarray) -> None:
    """Take from a neighbour the differences in shading that are too wide for a window to see."""
    for width in _SHADING_WIDTHS:
        for c, chance in enumerate(power / (2 * np.pi * width**2)):
            shading = cv2.GaussianBlur(difference[1, c], (0, 0), width)
            energy = cv2.blur(shading**2, (_LOC * width + 1,) * 2)
            difference[:, c] -= shading * np.maximum(0, 1 - _CH * chance / (energy + 1e-30))


def _power(scene: Scene, scales: np.ndarray) -> np.ndarray:
    """(C, 16, 16): the variance of each coefficient of a window, on the opponent axes."""
    basis = colour_basis(len(scales)) * np.sqrt(np.mean(scales**2)) / scales
    reach, side = len(scene.correlation) // 2, windows.SIDE
    padded = np.pad(windows.ANALYSIS, [(0, 0), (reach, reach)])
    overlap = np.einsum(
        "ua,uia->ui", windows.ANALYSIS, np.lib.stride_tricks.sliding_window_view(padded, side, 1)
    )
    power = overlap @ np.einsum("ijcd,oc,od->oij", scene.correlation, basis, basis) @ overlap.T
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


def _common_noise(views: list[View], weights: np.ndarray) -> float:
    """The share that averaging cannot remove: a fixed pattern, or that of repeated frames."""
    grains = np.stack([view.grain for view in views], axis=1)
    between = np.median(grains @ grains.mT, axis=0)
    between = ((between - _TEXTURE_CORRELATION) / (1 - _TEXTURE_CORRELATION)).clip(0, 1)
    pairs = np.outer(weights, weights) * (1 - np.eye(len(views)))
    return float((pairs * between).sum() / (pairs.sum() + 1e-30))


def _events(differences: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """From 0 to 1, where the present pilot stands out from all the others, which agree."""
    apart = np.square(differences.mean(0))
    usual = cv2.blur(differences.var(0), (5, 5)) + cv2.blur(apart, (41, 41)) + 0.01 * variance
    contrast = cv2.blur(apart, (3, 3)) / (usual + 1e-30)
    found = ((contrast - _EVENT[0]) / (_EVENT[1] - _EVENT[0])).clip(0, 1)
    return cv2.blur(cv2.dilate(found, np.ones((5, 5), np.uint8)), (3, 3))
