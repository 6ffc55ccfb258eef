"""A pytree's leaves by name, as model files and checkpoints hold them."""

from collections.abc import Mapping
from typing import Any

import jax

from gdl_jax.errors import GdlError


def named_leaves(tree: Any) -> dict[str, Any]:
    """A pytree's leaves under names such as `analysis/alpha`."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def from_named_leaves[Tree](template: Tree, leaves: Mapping[str, Any]) -> Tree:
    """The inverse of `named_leaves`, checking every name and shape against the template's."""
    expected = named_leaves(template)
    if odd := set(expected) ^ set(leaves):
        name = min(odd)
        raise GdlError(f"{name} is {'missing' if name in expected else 'not in this architecture'}")
    for name, leaf in expected.items():
        if leaves[name].shape != leaf.shape:
            raise GdlError(f"{name} has shape {leaves[name].shape}, not {leaf.shape}")
    return jax.tree.unflatten(jax.tree.structure(template), [leaves[name] for name in expected])
