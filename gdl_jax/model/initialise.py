"""Untrained models: the authors' random start, and a better one from quadrature pairs."""

from typing import Literal

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.colour import colour_basis
from gdl_jax.model.gabor import GaborParams, gabor_bank
from gdl_jax.model.parameters import Model, assemble
from gdl_jax.model.rotations import TURNS, Banks, rotated_banks
from gdl_jax.model.schedule.filterbank import analyse, synthesise
from gdl_jax.model.shrinkage import shrinkage_of


def initialise(
    architecture: Architecture,
    seed: int = 0,
    method: Literal["quadrature", "random"] = "quadrature",
) -> Model:
    """An untrained model, with one bank copied to every layer and scaled so that ‖DᵀD‖₂ = 1.

    `random` is the authors' start: every parameter from N(0, 1), and thresholds at 0.
    `quadrature` spreads cosine and sine pairs over the frequencies, and already denoises.
    """
    rng = np.random.default_rng(seed)
    layers, subbands, size = architecture.layers, architecture.subbands, architecture.size
    if method == "quadrature":
        atoms = _quadrature_bank(architecture, rng)
    else:
        shape = (subbands, architecture.channels, architecture.order)
        atoms = GaborParams(*(rng.normal(size=shape + tail) for tail in ((), (2,), (2,), ())))
        atoms = _as_stored(architecture, atoms)
    filters = np.asarray(gabor_bank(atoms, size))
    if (method, architecture.filters) == ("random", "free"):
        filters = _as_stored(architecture, rng.standard_normal(filters.shape, np.float32))
    scale = float(squared_norm(filters, architecture.stride)) ** -0.5
    atoms, filters = atoms._replace(alpha=atoms.alpha * scale), filters * scale

    def banks(gains: np.ndarray) -> Banks:
        if architecture.filters == "free":
            return np.multiply.outer(gains, filters)
        stacked = jax.tree.map(lambda leaf: np.stack([leaf] * layers), atoms)
        return stacked._replace(alpha=np.multiply.outer(gains, atoms.alpha))

    steps, tau0, tau1 = np.ones(layers), np.zeros((layers, subbands)), np.zeros((layers, subbands))
    omega, shrinkage = np.asarray(atoms.omega)[:, 0, 0], shrinkage_of(architecture)
    if method == "quadrature":
        # ISTA converges for steps up to 2, and thresholds fall as the noise is removed.
        steps[1:] = 1.8
        high_pass = np.minimum(1, (omega**2).sum(-1) / 0.6**2)
        norms = np.sqrt((filters**2).sum((1, 2, 3)))
        tau1 = np.outer(np.linspace(5.4, 1.8, layers), norms * high_pass)
        tau1 *= shrinkage.threshold_scale
        if architecture.thresholds == "constant":
            tau0 = tau1 * 25 / 255
    weights = {name: np.stack([leaf] * layers) for name, leaf in shrinkage.start(omega).items()}
    model = assemble(architecture, banks(steps), banks(np.ones(layers)), tau0, tau1, weights)
    return jax.device_put(jax.tree.map(lambda leaf: leaf.astype(np.float32), model))


@jax.jit(static_argnums=1)
def squared_norm(filters: Array, stride: int) -> Array:
    """‖DᵀD‖₂ of an (M, C, P, P) bank, by power iteration."""

    def iterate(picture: Array, _: None) -> tuple[Array, Array]:
        picture = synthesise(filters, analyse(filters, picture, stride), stride)
        norm = jnp.linalg.vector_norm(picture)
        return picture / norm, norm

    start = np.random.default_rng(0).normal(size=(filters.shape[1], 32 * stride, 32 * stride))
    return lax.scan(iterate, jnp.asarray(start, filters.dtype), length=60)[1][-1]


def _as_stored[Tree](architecture: Architecture, bank: Tree) -> Tree:
    """The (M, C) bank that a model would keep: where turned, every fourth filter in its turns."""
    if not architecture.turned:
        return bank
    stored = jax.tree.map(lambda leaf: leaf[None, ::TURNS], bank)
    return jax.tree.map(lambda leaf: np.asarray(leaf)[0], rotated_banks(stored))


def _spiral(count: int, sector: float) -> np.ndarray:
    """Frequencies on a golden-angle spiral, denser near 0, that fills the square's corners."""
    index = np.arange(count)
    radius = (index / max(count - 1, 1))[:, None] ** 0.7
    angle = sector * (index * (5**0.5 - 1) / 2 % 1)
    direction = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    omega = 0.92 * np.pi * radius * direction / np.abs(direction).max(1, keepdims=True) ** radius
    omega[:1] = (0.15, 0)  # at exactly 0 the sine of the pair would vanish
    return omega


def _quadrature_bank(architecture: Architecture, rng: np.random.Generator) -> GaborParams:
    """One bank with a nearly flat total response."""
    subbands, channels, size = architecture.subbands, architecture.channels, architecture.size
    # A family is a cosine and its sine, or four turns: at phase π/4 a half turn is in quadrature.
    family_size, phases = (TURNS, [np.pi / 4]) if architecture.turned else (2, [0, np.pi / 2])
    # Brightness holds most of the detail, so it gets three times the families of a colour axis.
    rota = [0, *range(channels), 0] if channels > 1 else [0]
    family_colours = np.sort(np.resize(rota, -(-subbands // family_size)))
    sector = 2 * np.pi / family_size
    centres = np.concatenate([_spiral(int(count), sector) for count in np.bincount(family_colours)])
    family = np.arange(subbands) // family_size
    colours = family_colours[family]

    # Atoms after the first are small and nearby.
    extra = np.arange(architecture.order) > 0
    shape = (subbands, 1, architecture.order)
    jitter = rng.normal(size=(2, *shape, 2)) * extra[:, None]
    atoms = GaborParams(
        alpha=np.broadcast_to(np.where(extra, 0.1, 1.0), shape),
        a=np.exp(0.15 * jitter[0]) / (2**0.5 * 0.22 * size),
        omega=centres[family, None, None] + 0.4 * jitter[1],
        psi=np.resize(phases, (subbands, 1, 1)) + rng.normal(size=shape) * extra,
    )
    atoms = _as_stored(architecture, atoms)
    power = (
        np.abs(np.fft.fft2(np.asarray(gabor_bank(atoms, size))[:, 0], (4 * size, 4 * size))) ** 2
    )
    power = (family[:, None] == family) @ power.reshape(subbands, -1)
    weights = np.ones(subbands)
    for _ in range(12):
        total = (colours[:, None] == colours) @ (weights[:, None] * power)
        weights *= power.sum(1) / (power * total).sum(1)
    alpha = atoms.alpha * (weights[:, None] ** 0.5 * colour_basis(channels)[colours])[..., None]
    rest = (np.repeat(leaf, channels, axis=1) for leaf in atoms[1:])
    return GaborParams(alpha, *rest)
