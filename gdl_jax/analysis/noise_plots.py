"""A noise model for people: in words, and as a figure."""

import numpy as np
from matplotlib.figure import Figure

from gdl_jax.noise.model import NoiseModel

_GRID = 64


def in_words(noise: NoiseModel) -> list[str]:
    """A paragraph for each channel that has a model of its own."""
    if noise.channels:
        return [f"Part {c}: {in_words(one)[0]}" for c, one in enumerate(noise.channels)]
    if not noise.sigma:
        return ["No noise was removed."]
    said = [f"A pixel is typically off by {noise.sigma:.3g} of the file's levels."]
    if noise.gain is None:
        said.append("That is so at any brightness.")
    else:
        said.append("That depends on its brightness, as it does when light is counted.")
    if noise.pattern is not None:
        said.append(f"It varies {noise.pattern.max() / noise.pattern.min():.2g}-fold with place.")
    if abs(alike := noise.neighbour_correlation) < 0.05:
        said.append("Each pixel errs on its own, so the noise is as fine as the pixels.")
    else:
        said.append(
            f"Neighbours err together, with a correlation of {alike:.2f}, which makes grain."
        )
    return [" ".join(said)]


def plot_noise(noise: NoiseModel, darkest: float, brightest: float) -> Figure:
    """Variance against brightness between those levels, and the power spectrum."""
    figure = Figure((10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    levels, frequency = np.linspace(darkest, brightest), np.fft.fftfreq(_GRID)
    rings = np.rint(np.hypot(frequency[:, None], frequency) * _GRID).astype(int).ravel()
    for number, one in enumerate(noise.channels or (noise,)):
        coloured = one.gain is not None and one.gain.ndim > 1
        names = ("red", "green", "blue") if coloured else (f"part {number}",)
        for channel, name in enumerate(names):
            variance = one.curve(channel).extended(darkest, brightest)(levels)
            left.plot(levels, variance, label=name, color=name if coloured else None)
        lags = np.ones((1, 1)) if one.correlation is None else one.correlation.trace(0, 2, 3)
        power = np.abs(np.fft.fft2(lags, (_GRID, _GRID))).ravel()
        by_ring = np.bincount(rings, power / power.mean()) / np.bincount(rings)
        right.plot(np.arange(_GRID // 2) / _GRID, by_ring[: _GRID // 2])
    left.set(xlabel="brightness, levels", ylabel="variance, levels²")
    right.set(xlabel="frequency, cycles per pixel", ylabel="power, over its mean")
    for axes in (left, right):
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    if len(left.lines) > 1:
        left.legend()
    return figure
