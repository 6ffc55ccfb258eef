"""The kinds of shrinkage. Each is a `Shrinkage` in a file of its own."""

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.shrinkage.base import Shrinkage
from gdl_jax.model.shrinkage.gated import Gated
from gdl_jax.model.shrinkage.soft import Soft


def shrinkage_of(architecture: Architecture) -> Shrinkage:
    return (Gated if architecture.gated else Soft)(architecture)
