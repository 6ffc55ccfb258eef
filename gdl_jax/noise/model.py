"""A description of the noise in one picture. White noise is its simplest case."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class NoiseModel:
    """Noise of standard deviation `sigma · gain(brightness)`, in the picture's own units.

    Attributes:
        sigma: the root mean square over the picture and its channels.
        correlation: (R, R, C, C) covariance by lag of the noise over its σ; None if white.
        brightness: rising levels of the mean over channels; None if the noise is even.
        gain: at each of those levels.
    """

    sigma: float
    correlation: np.ndarray | None = None
    brightness: np.ndarray | None = None
    gain: np.ndarray | None = None

    def scaled(self, factor: float) -> "NoiseModel":
        return replace(self, sigma=self.sigma * factor)

    def __str__(self) -> str:
        parts = [f"σ {self.sigma:.3g}"]
        if self.gain is not None:
            dark, bright = self.sigma * self.gain[[0, -2]]
            parts.append(f"{dark:.3g} in the darkest parts and {bright:.3g} in the brightest")
        if self.correlation is None:
            return ", ".join([*parts, "white"])
        middle = len(self.correlation) // 2
        lags = np.trace(self.correlation, axis1=2, axis2=3)
        neighbours = (lags[middle, middle + 1] + lags[middle + 1, middle]) / (
            2 * lags[middle, middle]
        )
        parts.append(f"correlation {neighbours:.2f} between neighbours")
        if self.correlation.shape[-1] == 3:
            channels = self.correlation[middle, middle]
            shared = (channels.sum() / channels.trace() - 1) / 2
            parts.append(f"{shared:.2f} between colours")
        return ", ".join(parts)
