"""Bring a neighbouring plane onto the present one, by optical flow between their pilots."""

from functools import partial

import cv2
import numpy as np

_LEAST_GAIN = 0.03  # in σ². On still or faint content the flow would otherwise align the noise.
_WINDOW = 15
_SMALLEST_SIDE = 32  # for OpenCV's pyramid


def differences(present: np.ndarray, other: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    """`other` less `present`, aligned where that helps. Each is (2, C, H, W): noisy, then pilot."""
    still = other - present
    # Planes are centred separately, and may flicker.
    offset = np.median(still[1, :, ::3, ::3], axis=(1, 2), keepdims=True)
    still -= offset
    before = _local_error(still[1])
    if min(before.shape) < _SMALLEST_SIDE or not (before > 2 * _LEAST_GAIN * variance).any():
        return still
    places = _flow(present[1].mean(0), (other[1] - offset).mean(0))
    places += np.indices(before.shape, np.float32)[::-1].transpose(1, 2, 0)
    warp = partial(
        cv2.remap,
        map1=places,
        map2=None,
        interpolation=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )
    moved = np.array([[warp(channel) for channel in picture] for picture in other]) - present
    moved -= offset
    return np.where(before - _local_error(moved[1]) > _LEAST_GAIN * variance, moved, still)


def _local_error(difference: np.ndarray) -> np.ndarray:
    return cv2.blur(np.square(difference).mean(0), (_WINDOW, _WINDOW))


def _flow(present: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(H, W, 2) steps across and down, from each pixel of `present` to its place in `other`."""
    low, high = np.quantile(present[::3, ::3], [0.002, 0.998]).astype(np.float32)
    scale = np.float32(255) / (high - low or 1)
    levels = [((x - low) * scale).clip(0, 255).astype(np.uint8) for x in (present, other)]
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    return search.calc(*levels, None)  # type: ignore[call-overload]
