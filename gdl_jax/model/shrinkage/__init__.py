"""The kinds of shrinkage. Each is a `Shrinkage` in a file of its own."""

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.shrinkage.base import Shrinkage
from gdl_jax.model.shrinkage.garrote import Garrote
from gdl_jax.model.shrinkage.gated import Gated
from gdl_jax.model.shrinkage.soft import Soft


def shrinkage_of(architecture: Architecture) -> Shrinkage:
    kind = Garrote if architecture.garrote else Gated if architecture.gated else Soft
    return kind(architecture)
