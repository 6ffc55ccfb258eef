"""What the rest of the package asks of a kind of shrinkage. The defaults suit one with no weights.

Its weights are a dict of arrays shaped (K, M, ...), which a model file holds under their names.
Codes are (M, N, H/s, W/s).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from jax import Array

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.network import Codes

Mix = Callable[[Array, Array], Array]  # an (M, N) matrix times N maps
KINDS: dict[str, type["Shrinkage"]] = {}  # by the lower-case name of the class


@dataclass(frozen=True)
class Shrinkage(ABC):
    architecture: Architecture

    rates: ClassVar[Mapping[str, float]] = {}  # the learning rate of each weight
    unconstrained: ClassVar[tuple[str, ...]] = ()  # those that `constrain` never changes
    threshold_scale: ClassVar[float] = 1.0  # of the starting thresholds
    mixes_turn: ClassVar[bool] = False  # `shrink` mixes only by matrices from `rotated_matrix`

    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__.lower()] = cls

    @abstractmethod
    def shrink(
        self, mix: Mix, weights: dict[str, Array], u: Array, tau: Array, context: Array
    ) -> Codes:
        """The rule of one layer. It must treat each position separately."""

    def for_spectrum(
        self, weights: dict[str, Array], gain: Array
    ) -> tuple[dict[str, Array], Array]:
        """Every layer's weights as `shrink` takes them, and factors on τ₁.

        `gain`, (K, M, N), is the noise that each subband passes, over what white noise gives it.
        """
        return weights, gain

    def spread(self, context: Array, inside: Array) -> Array:
        """Share context between the positions at which `inside` is 1, after each layer."""
        return context

    def start(self, omega: np.ndarray) -> dict[str, np.ndarray]:
        """One layer's untrained weights, given each subband's (M, 2) frequency."""
        return {}

    def constrain(self, weights: dict[str, Array]) -> dict[str, Array]:
        """Project stored weights onto those allowed, after a training step."""
        return weights

    def rotated(self, weights: dict[str, Array]) -> dict[str, Array]:
        """A turned model's (K, M/4, ...) weights, written out for every subband."""
        return weights

    def grown(
        self,
        old: Architecture,
        trained: dict[str, np.ndarray],
        fresh: dict[str, np.ndarray],
        added: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Weights of this architecture that compute what `trained` did in the `old` one.

        `trained` already has this many layers: those marked in `added` repeat the one before,
        and must pass their codes through. `fresh` is untrained, and may be overwritten.
        """
        return fresh
