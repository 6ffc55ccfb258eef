"""A trained model as the start of a deeper or wider one that computes the same function."""

import jax
import numpy as np

from gdl_jax.errors import GdlError, option
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.gabor import GaborParams
from gdl_jax.model.parameters import Model, assemble, untie
from gdl_jax.model.rotations import Banks
from gdl_jax.model.shrinkage import shrinkage_of

_GROWING = ("layers", "subbands", "order", "context")


def obstacle(old: Architecture, new: Architecture) -> str | None:
    """Why a model of the one architecture cannot grow into the other, if it cannot."""
    for name, value in vars(old).items():
        wanted = getattr(new, name)
        if name == "tied":
            fits = set(wanted) <= set(value)
        elif name == "turned":
            fits = value or not wanted
        elif name == "shrinkage":
            fits = wanted == value or isinstance(shrinkage_of(new), type(shrinkage_of(old)))
        else:
            fits = wanted >= value if name in _GROWING else wanted == value
        if not fits:
            shown = ",".join(value) if name == "tied" else value
            return (
                f"the starting model cannot become one with {name}={wanted}; "
                f"pass {option(f'config.model.{name}', shown)}"
            )
    return None


def grow(trained: Model, fresh: Model) -> Model:
    """`trained` in the architecture of the untrained `fresh`, which supplies the new weights.

    New layers pass their codes through, and new subbands, atoms and context add nothing, until
    training moves them. With a tied α, new layers are further iterations instead. They also
    update any trained context, which changes the result, as does a shrinkage that subclasses the
    trained one.
    """
    old, new = trained.architecture, fresh.architecture
    if problem := obstacle(old, new):
        raise GdlError(problem)
    # New layers are spread evenly, each after the trained layer that it copies.
    copied = np.arange(new.layers) * old.layers // new.layers
    added = np.diff(copied, prepend=-1) == 0
    added &= "alpha" not in new.tied

    trained, fresh = jax.tree.map(np.array, (untie(trained), untie(fresh)))
    trained = jax.tree.map(lambda leaf: leaf[copied], trained)
    analysis, synthesis, tau0, tau1 = jax.tree.map(
        _embed, *((m.analysis, m.synthesis, m.tau0, m.tau1) for m in (trained, fresh))
    )
    analysis_gain, synthesis_gain = _amplitudes(analysis), _amplitudes(synthesis)
    analysis_gain[added] = 0
    synthesis_gain[:, old.subbands :] = 0
    if new.filters == "gabor":
        analysis_gain[:, : old.subbands, :, old.order :] = synthesis_gain[..., old.order :] = 0
    for tau in jax.tree.leaves((tau0, tau1)):
        tau[added] = 0
    shrinkage = shrinkage_of(new).grown(old, trained.shrinkage, fresh.shrinkage, added)
    return jax.device_put(assemble(new, analysis, synthesis, tau0, tau1, shrinkage))


def _embed(small: np.ndarray, large: np.ndarray) -> np.ndarray:
    large[tuple(map(slice, small.shape))] = small
    return large


def _amplitudes(banks: Banks) -> np.ndarray:
    return np.asarray(banks.alpha if isinstance(banks, GaborParams) else banks)
