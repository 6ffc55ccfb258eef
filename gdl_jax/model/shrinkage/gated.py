"""Group shrinkage, u · max(0, 1 − τ / W|u|), after which the next layer gets Vz.

`gate` is W, (M + R, M + R). The R maps of context count as further magnitudes, and its last R
rows give the new ones. `lateral` is V, (M, M). With W = V = I this is the soft threshold.
"""

from collections.abc import Mapping
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.network import Codes
from gdl_jax.model.rotations import rotated_matrix
from gdl_jax.model.shrinkage.base import Mix, Shrinkage
from gdl_jax.model.windows import local_mean

_CONTEXT_WINDOW = 7  # codes
TINY = 1e-15


class Gated(Shrinkage):
    rates: ClassVar[Mapping[str, float]] = {"gate": 0.002, "lateral": 0.0015}
    unconstrained: ClassVar[tuple[str, ...]] = ("lateral",)
    threshold_scale = 0.6
    mixes_turn = True

    def shrink(
        self, mix: Mix, weights: dict[str, Array], u: Array, tau: Array, context: Array
    ) -> Codes:
        strength, context = self.pool(mix, weights, jnp.abs(u), context)
        sparse = u * jax.nn.relu(strength - tau) / (strength + TINY)
        return Codes(sparse, mix(weights["lateral"], sparse), context)

    def pool(
        self, mix: Mix, weights: dict[str, Array], magnitudes: Array, context: Array
    ) -> tuple[Array, Array]:
        """Each code's strength, and the new context."""
        pooled = mix(weights["gate"], jnp.concatenate([magnitudes, context]))
        strength, context = jnp.split(pooled, [len(magnitudes)])
        return strength, jax.nn.relu(context)

    def spread(self, context: Array, inside: Array) -> Array:
        return local_mean(context, inside, _CONTEXT_WINDOW)

    def start(self, omega: np.ndarray) -> dict[str, np.ndarray]:
        """A gate is half a subband's own magnitude and half that of those near it in frequency.

        A map of context is half a subband's strength and half its own past. No gate uses it yet.
        """
        subbands, maps = len(omega), self.architecture.context
        distance = np.minimum(*(((omega[:, None] + sign * omega) ** 2).sum(-1) for sign in (1, -1)))
        near = np.exp(-distance / (2 * 0.35**2))
        own = (near / near.sum(1, keepdims=True) + np.eye(subbands)) / 2
        followed = np.linspace(0, subbands, maps, endpoint=False).astype(int)
        gate = np.block([[own, np.zeros((subbands, maps))], [own[followed] / 2, np.eye(maps) / 2]])
        return {"gate": gate, "lateral": np.eye(subbands)}

    def constrain(self, weights: dict[str, Array]) -> dict[str, Array]:
        """The subbands' rows of a gate are non-negative."""
        subbands, context = jnp.split(weights["gate"], [weights["lateral"].shape[1]], axis=1)
        return weights | {"gate": jnp.concatenate([jax.nn.relu(subbands), context], axis=1)}

    def rotated(self, weights: dict[str, Array]) -> dict[str, Array]:
        return jax.tree.map(rotated_matrix, weights)

    def grown(
        self,
        old: Architecture,
        trained: dict[str, np.ndarray],
        fresh: dict[str, np.ndarray],
        added: np.ndarray,
    ) -> dict[str, np.ndarray]:
        gate, lateral, subbands = fresh["gate"], fresh["lateral"], self.architecture.subbands
        kept = np.r_[: old.subbands, subbands : subbands + old.context]
        gate[:, kept] = lateral[:, : old.subbands] = 0
        gate[:, kept[:, None], kept] = trained["gate"]
        lateral[:, : old.subbands, : old.subbands] = trained["lateral"]
        # Only the last copy of a layer mixes its codes, once they have passed through the others.
        lateral[np.append(added[1:], False)] = np.eye(subbands)
        return fresh
