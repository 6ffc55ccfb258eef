"""The kinds of shrinkage. Each is a `Shrinkage` in a file of its own."""

from gdl_jax.errors import GdlError
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.shrinkage.base import KINDS, Shrinkage
from gdl_jax.model.shrinkage.garrote import Garrote
from gdl_jax.model.shrinkage.gated import Gated
from gdl_jax.model.shrinkage.soft import Soft

__all__ = ["Garrote", "Gated", "Shrinkage", "Soft", "shrinkage_of"]


def shrinkage_of(architecture: Architecture) -> Shrinkage:
    name = architecture.shrinkage or ("gated" if architecture.gated else "soft")
    if name not in KINDS:
        raise GdlError(
            f"no shrinkage is called {name}; run the code that defines it first, "
            f"or choose from {', '.join(sorted(KINDS))}"
        )
    return KINDS[name](architecture)
