"""One layer of the network: equation (1) of "Gabor is Enough" (arXiv 2204.11146).

    zᵏ⁺¹ = ST(zᵏ − Aₖᵀ(mask ∘ Bₖzᵏ − y), τₖ₀ + σ·τₖ₁),    z⁰ = 0,    x̂ = Dzᴷ

The network is K of them, from a state of zeros. Each ends by synthesising the next one's Bz, and
the last one's synthesis bank is D, so its picture is x̂.
"""

from collections.abc import Callable
from typing import NamedTuple

from jax import Array


class Weights(NamedTuple):
    """Those of one layer."""

    analysis: Array  # Aₖ
    synthesis: Array  # Bₖ₊₁, or D
    tau0: Array
    tau1: Array
    shrinkage: dict[str, Array]  # the paper's soft threshold has none


class Observation(NamedTuple):
    y: Array  # the noisy picture, less its mean
    mask: Array  # 1 where y was observed
    sigma: Array  # of the noise under each code


class Codes(NamedTuple):
    """What shrinkage gives. In the paper, `z` is `sparse` and there is no context."""

    sparse: Array
    z: Array  # as the next layer takes them
    context: Array


class Operators(NamedTuple):
    analyse: Callable[[Array, Array], Array]  # (A, x) → Aᵀx
    synthesise: Callable[[Array, Array], Array]  # (B, z) → Bz
    shrink: Callable[[dict[str, Array], Array, Array, Array], Codes]  # (weights, u, τ, context)


def layer(
    operators: Operators, weights: Weights, seen: Observation, codes: Codes, picture: Array
) -> tuple[Codes, Array]:
    """From zᵏ and Bₖzᵏ to zᵏ⁺¹ and Bₖ₊₁zᵏ⁺¹."""
    analyse, synthesise, shrink = operators
    u = codes.z + analyse(weights.analysis, seen.y - seen.mask * picture)
    tau = weights.tau0 + seen.sigma * weights.tau1
    codes = shrink(weights.shrinkage, u, tau, codes.context)
    return codes, synthesise(weights.synthesis, codes.sparse)
