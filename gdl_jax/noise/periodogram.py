"""A plain measurement of each block: its brightness, and its power at high frequencies.

The window keeps shading from leaking into those frequencies. Noise has a smooth power spectrum, so
peaks are picture, and are left out.
"""

from typing import Any, NamedTuple

import numpy as np

from gdl_jax.noise.blocks import BLOCK

_TAPER = np.sin(np.pi * (np.arange(BLOCK) + 0.5) / BLOCK) ** 2
_WINDOW = (np.outer(_TAPER, _TAPER) / np.sum(_TAPER**2)).astype(np.float32)
_RADIUS = np.hypot(np.fft.fftfreq(BLOCK)[:, None], np.fft.rfftfreq(BLOCK))  # cycles a pixel
_FINE, _MIDDLE = _RADIUS > 0.3, (_RADIUS > 0.14) & (_RADIUS <= 0.3)
_DFT = np.fft.fft(np.eye(BLOCK, dtype=np.float32))
_HALF_DFT = np.fft.rfft(np.eye(BLOCK, dtype=np.float32)).view(np.float32)
_PEAK = 6  # times the mean, which noise passes at one frequency in 400
_BELOW_PEAK = 1 - _PEAK / np.expm1(_PEAK)  # the mean of an exponential that is cut off there


class Power(NamedTuple):
    """Each is (C, N). For white noise, `fine` and `middle` are its variance at `brightness`."""

    brightness: np.ndarray
    fine: np.ndarray
    middle: np.ndarray
    peaks: np.ndarray  # what was left out of `fine`
    nyquist: np.ndarray  # the most at any of the three frequencies of a 2×2 pattern

    def select(self, index: Any) -> "Power":
        return Power(*(part[index] for part in self))

    def scaled(self, factor: np.ndarray | float) -> "Power":
        return Power(self.brightness, *(part * factor for part in self[1:]))


def _periodogram(blocks: np.ndarray) -> np.ndarray:
    """|rfft2|², by products, which are several times faster than NumPy's FFT at this size."""
    rows = (blocks @ _HALF_DFT).view(np.complex64)
    spectra = _DFT @ rows
    return spectra.real**2 + spectra.imag**2


def measure_power(blocks: np.ndarray) -> Power:
    """Of (N, 16, 16, C) blocks."""
    channels = np.moveaxis(blocks, -1, 0)
    brightness = np.einsum("cnij,ij->cn", channels, _WINDOW.astype(float) ** 2)
    brightness /= np.sum(_WINDOW.astype(float) ** 2)
    centred = channels - brightness[..., None, None]
    unit = np.abs(centred).max(initial=0) or 1.0  # so that squares stay within float32
    power = _periodogram((centred / unit).astype(np.float32, order="C") * _WINDOW)
    high, half = power[..., _FINE], BLOCK // 2
    fine = np.sort(high, axis=-1)[..., high.shape[-1] // 2] / np.float32(np.log(2))
    for _ in range(2):
        smooth = high <= _PEAK * fine[..., None]
        fine = (high * smooth).sum(-1) / np.maximum(smooth.sum(-1), 1) / _BELOW_PEAK
    peaks = (high * ~smooth).mean(-1)
    nyquist = power[..., [half, 0, half], [0, half, half]].max(-1)
    parts = (fine, power[..., _MIDDLE].mean(-1), peaks, nyquist)
    return Power(brightness, *(part.astype(float) for part in parts)).scaled(float(unit) ** 2)
