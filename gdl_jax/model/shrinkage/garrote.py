"""The gated garrote, u · max(0, 1 − (τ / W|u|)²), which shrinks strong codes less.

The next layer gets Vz and a share, `kept`, of what was shrunk away.

Under correlated noise a magnitude means more in a quiet subband than in a loud one. With ℓ the
subbands' log noise gains, each |u| is weighed by exp(`weighing` · ℓ) and each τ is scaled by
exp(`raising` · ℓ). Both are (M, M), and white noise has ℓ = 0.
"""

from collections.abc import Mapping
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.network import Codes
from gdl_jax.model.rotations import rotated_thresholds
from gdl_jax.model.shrinkage.base import Mix
from gdl_jax.model.shrinkage.gated import TINY, Gated

_SPECTRAL = ("weighing", "raising")
_MOST_LOG_GAIN = 3


class Garrote(Gated):
    rates: ClassVar[Mapping[str, float]] = {
        **Gated.rates,
        **dict.fromkeys(_SPECTRAL, 0.001),
        "kept": 0.003,
    }
    unconstrained = ("lateral", *_SPECTRAL)
    threshold_scale = 1.3

    def for_spectrum(
        self, weights: dict[str, Array], gain: Array
    ) -> tuple[dict[str, Array], Array]:
        # Centred, so that the scale of the correlation only scales σ.
        logs = jnp.log(gain) - jnp.log(gain).mean(1, keepdims=True)
        logs = _MOST_LOG_GAIN * jnp.tanh(logs / _MOST_LOG_GAIN)
        weight, rise = (
            jnp.exp(jnp.matmul(weights[name], logs, precision="highest")) for name in _SPECTRAL
        )
        rest = {name: leaf for name, leaf in weights.items() if name not in _SPECTRAL}
        return rest | {"weight": weight[..., None, None]}, gain * rise

    def shrink(
        self, mix: Mix, weights: dict[str, Array], u: Array, tau: Array, context: Array
    ) -> Codes:
        strength, context = self.pool(mix, weights, jnp.abs(u) * weights["weight"], context)
        # Not by `maximum`, whose derivative tests equality and so fails if XLA rounds τ two ways.
        share = jax.nn.relu(strength - tau) / (strength + TINY)
        sparse = u * share * (2 - share)
        kept = weights["kept"][:, None, None, None] * (u - sparse)
        return Codes(sparse, mix(weights["lateral"], sparse) + kept, context)

    def start(self, omega: np.ndarray) -> dict[str, np.ndarray]:
        """Halfway to a gate that compares each magnitude with its own noise."""
        spectral = dict.fromkeys(_SPECTRAL, -np.eye(len(omega)) / 2)
        return super().start(omega) | spectral | {"kept": np.zeros(len(omega))}

    def rotated(self, weights: dict[str, Array]) -> dict[str, Array]:
        matrices = {name: leaf for name, leaf in weights.items() if name != "kept"}
        return super().rotated(matrices) | {"kept": rotated_thresholds(weights["kept"])}

    def grown(
        self,
        old: Architecture,
        trained: dict[str, np.ndarray],
        fresh: dict[str, np.ndarray],
        added: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Added subbands move the mean of ℓ, and so change the result for correlated noise."""
        fresh, size = super().grown(old, trained, fresh, added), old.subbands
        for name in _SPECTRAL:  # a plain gate has none of these
            fresh[name][:, :size, :size] = trained.get(name, 0)
        fresh["kept"][:, :size] = trained.get("kept", 0)
        return fresh
