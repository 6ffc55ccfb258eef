"""A description of the noise in a picture. White noise is its simplest case."""

from dataclasses import dataclass, replace

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.noise.curve import Curve


@dataclass(frozen=True)
class NoiseModel:
    """Noise of standard deviation `sigma · gain(brightness) · pattern(place)`, in picture units.

    Attributes:
        sigma: the root mean square over the picture and its channels.
        correlation: (R, R, C, C) covariance by lag of the noise over its σ; None if white.
        brightness: (K,) rising pixel values; None if the noise is signal-independent.
        gain: at each of those, as (K,), or (K, 3) for each of red, green and blue. Its square is
            linear between them, and a rise goes on past the ends.
        pattern: a coarse (h, w) map, stretched over the picture; None if place does not matter.
        channels: where channels are denoised separately, a model for each, which replace the above.
    """

    sigma: float
    correlation: np.ndarray | None = None
    brightness: np.ndarray | None = None
    gain: np.ndarray | None = None
    pattern: np.ndarray | None = None
    channels: tuple["NoiseModel", ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.sigma < np.inf:
            raise GdlError(f"sigma must be finite and not negative, not {self.sigma}")

    @classmethod
    def poisson_gaussian(
        cls, gain: float, offset: float = 0, read_noise: float = 0
    ) -> "NoiseModel":
        """A sensor's noise, whose variance is gain · (value − offset) + read_noise².

        Args:
            gain: the picture's levels for each photoelectron.
            offset: the level of black.
            read_noise: the standard deviation at black, in levels.
        """
        if not (0 < gain < np.inf and 0 <= read_noise < np.inf and np.isfinite(offset)):
            raise GdlError(
                "the gain must be positive, the offset finite and the read noise not negative, "
                f"not {gain:g}, {offset:g} and {read_noise:g}"
            )
        sigma = float(np.hypot(gain, read_noise))  # at one photoelectron
        levels = np.array([offset, offset + gain], float)
        return cls(sigma, brightness=levels, gain=np.array([read_noise / sigma, 1]))

    @classmethod
    def of_channels(cls, models: "list[NoiseModel]") -> "NoiseModel":
        if len(models) == 1:
            return models[0]
        return cls(float(np.sqrt(np.mean([m.sigma**2 for m in models]))), channels=tuple(models))

    def for_channels(self, channels: range) -> "NoiseModel":
        """For those of a picture's channels. A gray picture's model serves for any."""
        gain, correlation = self.gain, self.correlation
        if gain is not None and gain.ndim > 1:
            gain = gain[:, channels]
        if correlation is not None and correlation.shape[-1] == 1:
            correlation = correlation * np.eye(len(channels))
        elif correlation is not None:
            correlation = correlation[:, :, channels][..., channels]
        return replace(self, gain=gain, correlation=correlation)

    def curve(self, channel: int) -> Curve:
        if self.brightness is None or self.gain is None:
            return Curve(np.zeros(1), np.full(1, self.sigma**2))
        gain = self.gain if self.gain.ndim == 1 else self.gain[:, channel]
        return Curve(self.brightness, (self.sigma * gain) ** 2)

    @property
    def unevenness(self) -> float:
        """The most σ at any place over the least."""
        return 1.0 if self.pattern is None else float(self.pattern.max() / self.pattern.min())

    @property
    def neighbour_correlation(self) -> float:
        """Between pixels side by side or one above the other, on average."""
        if self.correlation is None:
            return 0.0
        lags, middle = np.trace(self.correlation, axis1=2, axis2=3), len(self.correlation) // 2
        beside = lags[middle, middle + 1 :][:1].sum() + lags[middle + 1 :, middle][:1].sum()
        return float(beside / (2 * lags[middle, middle] + 1e-30))

    def __str__(self) -> str:
        if self.channels:
            return "; ".join(f"channel {c}: {model}" for c, model in enumerate(self.channels))
        parts = [f"σ {self.sigma:.3g}"]
        if self.gain is not None and self.brightness is not None:
            dark, bright = (self.sigma * np.mean(self.gain[end]) for end in (0, -1))
            low, high = self.brightness[[0, -1]]
            parts.append(f"from {dark:.3g} at level {low:.4g} to {bright:.3g} at {high:.4g}")
        if self.pattern is not None:
            parts.append(f"varying {self.unevenness:.2g}-fold with place")
        if self.correlation is None:
            return ", ".join([*parts, "white"])
        parts.append(f"correlation {self.neighbour_correlation:.2f} between neighbours")
        if self.correlation.shape[-1] == 3:
            middle = len(self.correlation) // 2
            channels = self.correlation[middle, middle]
            shared = (channels.sum() / channels.trace() - 1) / 2
            parts.append(f"{shared:.2f} between colours")
        return ", ".join(parts)
