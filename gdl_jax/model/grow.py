"""A trained model as the start of a deeper or wider one that computes the same function."""

from dataclasses import replace

import jax
import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.model.architecture import Model, assemble, untie
from gdl_jax.model.gabor import GaborParams
from gdl_jax.model.turns import Banks

_GROWING = ("layers", "subbands", "order", "context")


def grow(trained: Model, fresh: Model) -> Model:
    """`trained` in the architecture of the untrained `fresh`, which supplies the new weights.

    New layers pass their codes through, and new subbands, atoms and context add nothing, until
    training moves them. With a tied α, new layers are further iterations instead. They also
    update any trained context, which changes the result.
    """
    old, new = trained.architecture, fresh.architecture
    for name, value in vars(old).items():
        wanted = getattr(new, name)
        if name == "tied":
            fits = set(wanted) <= set(value)
        elif name == "turned":
            fits = value or not wanted
        else:
            fits = wanted >= value if name in _GROWING else wanted == value
        if not fits:
            shown = ",".join(value) if name == "tied" else value
            raise GdlError(
                f"the starting model cannot become one with {name}={wanted}; "
                f"pass --config.model.{name}={shown}"
            )
    # New layers are spread evenly, each after the trained layer that it copies.
    copied = np.arange(new.layers) * old.layers // new.layers
    silent = np.diff(copied, prepend=-1) == 0
    silent &= "alpha" not in new.tied

    def embed(small: np.ndarray, large: np.ndarray) -> np.ndarray:
        large = np.array(large)
        large[(slice(None), *map(slice, small.shape[1:]))] = np.asarray(small)[copied]
        return large

    start, fresh = replace(untie(trained), architecture=new), untie(fresh)
    grown = jax.tree.map(embed, start, fresh)
    analysis, synthesis = _amplitudes(grown.analysis), _amplitudes(grown.synthesis)
    analysis[silent] = 0
    synthesis[:, old.subbands :] = 0
    if new.filters == "gabor":
        analysis[:, : old.subbands, :, old.order :] = synthesis[..., old.order :] = 0
    for tau in jax.tree.leaves((grown.tau0, grown.tau1)):
        tau[silent] = 0
    if new.gated:
        kept = np.r_[: old.subbands, new.subbands : new.subbands + old.context]
        grown.gate[:] = fresh.gate
        grown.gate[:, kept] = 0
        grown.gate[:, kept[:, None], kept] = np.asarray(start.gate)[copied]
        grown.lateral[:, : old.subbands, old.subbands :] = 0
        # Only the last copy of a layer mixes its codes, once they have passed through the others.
        grown.lateral[np.append(silent[1:], False)] = np.eye(new.subbands)
    weights = (grown.analysis, grown.synthesis, grown.tau0, grown.tau1, grown.gate, grown.lateral)
    return jax.device_put(assemble(new, *weights))


def _amplitudes(banks: Banks) -> np.ndarray:
    return np.asarray(banks.alpha if isinstance(banks, GaborParams) else banks)
