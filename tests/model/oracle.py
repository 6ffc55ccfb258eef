"""The network of docs/model.md, written plainly on `lax.conv_general_dilated`.

It reads a model's stored arrays by their names in the model file, and shares no code with it.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def _stored(model):
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(model)
    }


def _bank(shape, stored, side, k):
    """Layer k's (M, C, P, P) filters."""

    def at(name):
        leaf = stored[name]
        if len(leaf) == shape.layers:
            return leaf[k]
        return leaf[-1 if k == shape.layers - 1 else 0]

    if shape.filters == "free":
        filters = at(side)
    else:
        alpha, a, omega, psi = (at(f"{side}/{name}") for name in ("alpha", "a", "omega", "psi"))
        x = np.moveaxis(np.indices((shape.size,) * 2) - shape.size // 2, 0, -1)[
            :, :, None, None, None
        ]
        atoms = alpha * jnp.exp(-((a * x) ** 2).sum(-1)) * jnp.cos((omega * x).sum(-1) + psi)
        filters = atoms.sum(-1).transpose(2, 3, 0, 1)
    if not shape.turned:
        return filters
    return jnp.stack([jnp.rot90(filters[m // 4], m % 4, (1, 2)) for m in range(shape.subbands)])


def _thresholds(shape, stored, name, k):
    if name not in stored:
        return jnp.zeros(shape.subbands)
    return stored[name][k][np.arange(shape.subbands) // (4 if shape.turned else 1)]


def _matrix(shape, stored, name, k):
    matrix = stored[name][k]
    if not shape.turned:
        return matrix
    row, column = np.indices((matrix.shape[1],) * 2)
    return matrix[row // 4, column // 4 * 4 + (column - row) % 4]


def _noise_passed(filters, correlation):
    """√(Σ|Â|²·PSD / Σ|Â|²), in the frequency domain."""
    lags = np.arange(len(correlation)) - len(correlation) // 2
    side = len(lags) + 2 * filters.shape[-1]
    waves = np.exp(-2j * np.pi * np.outer(np.arange(side), lags) / side)
    power = jnp.einsum("ui,vj,ijcd->cduv", waves, waves, correlation)
    response = jnp.fft.fft2(filters, (side, side))
    passed = jnp.einsum("mcuv,cduv,mduv->m", response.conj(), power, response).real
    return jnp.sqrt(passed / (jnp.abs(response) ** 2).sum((1, 2, 3)))


def _mean_of_7_by_7(maps):
    def total(x):
        return lax.reduce_window(x, 0.0, lax.add, (1, 7, 7), (1, 1, 1), "SAME")

    return total(maps) / total(jnp.ones_like(maps))


def oracle(model, y, sigma, mask=None, correlation=None):
    """The codes and the result for one (H, W, C) picture and an (H, W) map of σ."""
    shape, stored = model.architecture, _stored(model)
    subbands, stride, (height, width, _) = shape.subbands, shape.stride, y.shape
    mask = jnp.ones_like(y) if mask is None else mask
    mean = (mask * y).sum() / mask.sum()
    excess = [(e // 2, e - e // 2) for e in (-height % stride, -width % stride)]
    y, mask, sigma = (
        jnp.pad(x, [*excess, (0, 0)], mode="reflect").transpose(2, 0, 1)
        for x in (mask * (y - mean), mask, sigma[..., None])
    )
    sigma = sum(sigma[:, i::stride, j::stride] for i, j in np.ndindex(stride, stride)) / stride**2

    def analyse(filters, picture):
        padding = [(shape.size // 2,) * 2] * 2
        return lax.conv_general_dilated(picture[None], filters, (stride,) * 2, padding)[0]

    def synthesise(filters, codes):
        return jax.vjp(lambda picture: analyse(filters, picture), y)[1](codes)[0]

    garrote = shape.shrinkage == "garrote"
    z, picture = jnp.zeros((subbands, *sigma.shape[1:])), jnp.zeros_like(y)
    context = jnp.zeros((shape.context, *sigma.shape[1:]))
    for k in range(shape.layers):
        analysis = _bank(shape, stored, "analysis", k)
        u = z - analyse(analysis, mask * picture - y)
        tau0, tau1 = (_thresholds(shape, stored, name, k) for name in ("tau0", "tau1"))
        gain = jnp.ones(subbands) if correlation is None else _noise_passed(analysis, correlation)
        tau1, magnitudes = tau1 * gain, jnp.abs(u)
        if garrote:
            logs = 3 * jnp.tanh((jnp.log(gain) - jnp.log(gain).mean()) / 3)
            tau1 *= jnp.exp(_matrix(shape, stored, "raising", k) @ logs)
            magnitudes *= jnp.exp(_matrix(shape, stored, "weighing", k) @ logs)[:, None, None]
        tau = tau0[:, None, None] + sigma * tau1[:, None, None]
        if shape.gated:
            gate, lateral = (_matrix(shape, stored, name, k) for name in ("gate", "lateral"))
            pooled = jnp.tensordot(gate, jnp.concatenate([magnitudes, context]), 1)
            codes = u * jnp.maximum(0, 1 - (tau / pooled[:subbands]) ** (1 + garrote))
            context = _mean_of_7_by_7(jnp.maximum(0, pooled[subbands:]))
            z = jnp.tensordot(lateral, codes, 1)
            z += _thresholds(shape, stored, "kept", k)[:, None, None] * (u - codes)
        else:
            z = codes = jnp.sign(u) * jnp.maximum(0, jnp.abs(u) - tau)
        picture = synthesise(_bank(shape, stored, "synthesis", k), codes)
    (top, _), (left, _) = excess
    result = picture[:, top : top + height, left : left + width] + mean
    return codes.transpose(1, 2, 0), result.transpose(1, 2, 0)
