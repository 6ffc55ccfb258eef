"""Figures of a model and of its work on a picture. Each function returns a matplotlib Figure."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gdl_jax.analysis.atoms import dictionary_atoms
from gdl_jax.analysis.mosaic import dictionary_mosaic
from gdl_jax.model.initialise import squared_norm
from gdl_jax.model.parameters import Model, generate_filters
from gdl_jax.model.schedule.unroll import Iterate


def _axes(columns: int = 1, height: float = 3.4, width: float = 5) -> tuple[Figure, Any]:
    figure = Figure((width * columns, height), layout="constrained")
    return figure, figure.subplots(1, columns)


def _by_layer(axes: Any, label: str) -> None:
    axes.set(xlabel="layer", ylabel=label)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _gallery(
    pictures: Mapping[str, np.ndarray], columns: int, side: float, cmap: str = "gray"
) -> Figure:
    rows = -(-len(pictures) // columns)
    height, width = next(iter(pictures.values())).shape[:2]
    tall = side * min(2, max(0.3, height / width)) + 0.35
    figure = Figure((side * columns, tall * rows), layout="constrained")
    for number, (title, picture) in enumerate(pictures.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(picture.clip(0, 1), cmap, vmin=0, vmax=1, interpolation="auto")
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set_axis_off()
    return figure


def plot_dictionaries(models: Mapping[str, Model]) -> Figure:
    """Each model's dictionary under its title, every filter at full contrast."""
    mosaics = {title: dictionary_mosaic(model) for title, model in models.items()}
    figure = _gallery(mosaics, len(models), 5)
    figure.set_layout_engine("constrained", wspace=0.08)
    return figure


def plot_frequency_plane(model: Model) -> Figure:
    """Each dictionary atom at ±ω, with its half-power ellipse; stronger atoms are darker."""
    alpha, a, omega, _ = np.split(dictionary_atoms(model).reshape(-1, 6), [1, 3, 5], axis=1)
    centres = (np.concatenate([omega, -omega]) + np.pi) % (2 * np.pi) - np.pi
    widths = np.tile(2 * np.sqrt(2 * np.log(2)) * np.abs(a), (2, 1))
    strength = np.tile(np.abs(alpha[:, 0]) / (np.abs(alpha).max() + 1e-20), 2)
    figure, axes = _axes(height=5.4, width=5.6)
    outlines = EllipseCollection(
        widths[:, 1],
        widths[:, 0],
        0,
        units="xy",
        offsets=centres[:, ::-1],
        offset_transform=axes.transData,
        facecolors="none",
        edgecolors=[(0.12, 0.35, 0.6, 0.03 + 0.5 * s) for s in strength],
    )
    axes.add_collection(outlines)
    axes.scatter(centres[:, 1], centres[:, 0], 2 + 30 * strength, "#b3401e", linewidths=0)
    axes.set(xlim=(-np.pi, np.pi), ylim=(np.pi, -np.pi), aspect=1)
    axes.set(xlabel="ω along columns, rad/pixel", ylabel="ω along rows, rad/pixel")
    return figure


def plot_thresholds(model: Model) -> Figure:
    """The median threshold over subbands, for a filter of norm 1, against σ and against layer."""
    model = generate_filters(model)
    norms = np.sqrt((np.asarray(model.analysis) ** 2).sum((2, 3, 4))) + 1e-12
    tau0, tau1 = (0 if tau is None else np.asarray(tau) for tau in (model.tau0, model.tau1))
    sigmas = np.arange(76)
    medians = np.array([np.median((255 * tau0 + sigma * tau1) / norms, axis=1) for sigma in sigmas])
    figure, (left, right) = _axes(2)
    for layer in sorted({0, len(norms) // 2, len(norms) - 1}):
        left.plot(sigmas, medians[:, layer], label=f"layer {layer}")
    for sigma in (15, 25, 50):
        right.plot(medians[sigma], marker=".", label=f"σ = {sigma}")
    left.set(xlabel="σ, of 255", ylabel="threshold, of 255")
    _by_layer(right, "threshold, of 255")
    left.legend()
    right.legend()
    return figure


def step_sizes(model: Model) -> np.ndarray:
    """‖Aₖ‖₂ · ‖Bₖ₊₁‖₂ for each layer: ISTA's step, in units of 1/L, when A and B are one bank."""
    filters, stride = generate_filters(model), model.architecture.stride
    banks = np.concatenate([filters.analysis, filters.synthesis])
    norms = np.nan_to_num(jax.lax.map(lambda bank: squared_norm(bank, stride), banks))
    return np.sqrt(norms.reshape(2, -1).prod(0))


def plot_step_sizes(model: Model) -> Figure:
    figure, axes = _axes()
    axes.plot(step_sizes(model), marker="o")
    _by_layer(axes, "step size")
    return figure


def plot_layers(layers: Iterate) -> Figure:
    """The picture after each layer, from `encode(..., every_layer=True)` of one picture."""
    pictures = {f"layer {k}": picture for k, picture in enumerate(np.asarray(layers.picture))}
    return _gallery(pictures, min(6, len(pictures)), 1.8)


def plot_sparsity(layers: Iterate) -> Figure:
    """The share of codes that are not zero after each layer."""
    figure, axes = _axes()
    axes.plot(100 * (np.asarray(layers.codes) != 0).mean((1, 2, 3)), marker="o")
    _by_layer(axes, "non-zero codes, %")
    return figure


def plot_busiest(layers: Iterate, count: int = 12) -> Figure:
    """The magnitudes of the final codes in the subbands that hold the most energy."""
    codes = np.abs(np.asarray(layers.codes[-1]))
    busiest = np.argsort(-(codes**2).sum((0, 1)))[:count]
    maps = {f"subband {m}": codes[..., m] / (codes[..., m].max() + 1e-20) for m in busiest}
    return _gallery(maps, min(6, len(maps)), 1.8, cmap="magma")


def plot_removed(noisy: np.ndarray, layers: Iterate) -> Figure:
    """The picture, the result, and their difference with ±3 standard deviations as its range."""
    result = np.asarray(layers.picture[-1])
    removed = 0.5 + (noisy - result) / (6 * np.std(noisy - result) + 1e-20)
    return _gallery({"given": noisy, "denoised": result, "removed": removed}, 3, 3.6)
