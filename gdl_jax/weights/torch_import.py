"""Models from the authors' PyTorch release, nikopj/CDLNet-OJSP. PyTorch is not needed."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.gabor import GaborParams
from gdl_jax.model.leaves import from_named_leaves, named_leaves
from gdl_jax.model.parameters import Model, abstract_model, assemble
from gdl_jax.model.rotations import Banks

# The authors look for these substrings in their `shared` option.
_SHARED = {"alpha": "alpha", "a": "a_", "omega": "w0", "psi": "psi"}


def import_torch(state_dict: Mapping[str, np.ndarray], args: Mapping[str, Any]) -> Model:
    """Convert the authors' state dict, as NumPy arrays, given their args.json as a dict."""
    kind, options = args.get("type", "CDLNet"), args.get("model")
    if kind not in ("GDLNet", "CDLNet", "JDD_CDLNet") or not isinstance(options, Mapping):
        raise GdlError(f"args must hold a `model` of `type` GDLNet or CDLNet, not {kind}")
    gabor = kind == "GDLNet"
    architecture = Architecture(
        layers=options.get("K", 3),
        subbands=options.get("M", 64),
        size=options.get("P", 7),
        stride=options.get("s", 1),
        channels=options.get("C", 1),
        filters="gabor" if gabor else "free",
        order=options.get("order", 1),
        tied=tuple(name for name, mark in _SHARED.items() if mark in options.get("shared", "")),
        thresholds="adaptive" if options.get("adaptive") else "constant",
    )
    if f"A.{architecture.layers}.{'alpha' if gabor else 'weight'}" in state_dict:
        raise GdlError(f"the state dict has more than the {architecture.layers} layers in args")

    def banks(side: str, layers: list[int]) -> Banks:
        def stacked(name: str) -> np.ndarray:
            return np.stack([state_dict[f"{side}.{k}.{name}"] for k in layers]).astype(np.float32)

        if not gabor:
            return stacked("weight")
        leaves = (stacked("alpha")[..., 0, 0], stacked("a"), stacked("w0"), stacked("psi"))
        return GaborParams(*(np.moveaxis(leaf, 1, 3) for leaf in leaves))

    layers = list(range(architecture.layers))
    try:
        tau = np.asarray(state_dict["t"], np.float32)[..., 0, 0]
        # They keep D in B₀'s slot; here it comes last, where it is used.
        analysis, synthesis = banks("A", layers), banks("B", [*layers[1:], 0])
        model = assemble(architecture, analysis, synthesis, tau[:, 0], tau[:, 1], {})
        return jax.device_put(from_named_leaves(abstract_model(architecture), named_leaves(model)))
    except KeyError as error:
        raise GdlError(f"the state dict does not match args: it has no {error}") from None
    except GdlError as error:
        raise GdlError(f"the state dict does not match args: {error}") from None
