"""Relative errors against vectors computed by the authors' PyTorch release."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import jax
import numpy as np

import gdl_jax
from gdl_jax.model.leaves import named_leaves

CASES = (
    "cdl_bayer",
    "cdl_gray",
    "gdl_colour",
    "gdl_mog1_stride1",
    "gdl_mog3_stride2",
    "gdl_stride3",
    "gdl_tied_all",
    "gdl_tied_but_alpha",
)


def worst_errors(path: Path) -> dict[str, float]:
    """For each quantity in a golden file, its largest error over its largest value."""
    golden = dict(np.load(path))
    args = json.loads(golden["args"].item())
    state = {key[6:]: value for key, value in golden.items() if key.startswith("state/")}
    model = gdl_jax.import_torch(state, args)
    noisy, clean, output, codes = (
        np.moveaxis(golden[key], 1, -1) for key in ("noisy", "clean", "output", "codes")
    )
    mask = np.moveaxis(golden["mask"], 1, -1) if "mask" in golden else None
    sigma = golden["sigma_255"].ravel() / 255

    def loss(model: gdl_jax.Model) -> tuple[jax.Array, tuple]:
        result = gdl_jax.encode(model, noisy, sigma, mask)
        dictionary = gdl_jax.generate_filters(model).synthesis[-1]
        return ((result.picture - clean) ** 2).mean(), (*result, dictionary)

    (value, found), gradient = jax.jit(jax.value_and_grad(loss, has_aux=True))(model)
    pairs = {
        "loss": (value, golden["loss"]),
        "codes": (found[0], codes),
        "output": (found[1], output),
        "dictionary": (found[2], golden.get("dictionary", state.get("D.weight"))),
    }
    # A gradient has the layout of a state dict, but lists a tied parameter only where it first is.
    first = defaultdict(list)
    for key in sorted(state):
        first[key[0], key.rpartition(".")[2]].append(key)
    gradients: dict[str, Any] = {}
    for keys in first.values():
        latest = None
        for key in keys:
            gradients[key] = latest = golden.get(f"grad/{key}", latest)
    expected = named_leaves(gdl_jax.import_torch(gradients, args))
    pairs |= {
        f"grad/{name}": (leaf, expected[name]) for name, leaf in named_leaves(gradient).items()
    }
    return {
        name: float(abs(got - want).max() / abs(want).max()) for name, (got, want) in pairs.items()
    }
