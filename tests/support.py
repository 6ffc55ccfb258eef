"""Small models and comparisons for the tests."""

import subprocess

import jax
import numpy as np
import pytest

from gdl_jax import Architecture, initialise


def small_model(**changes):
    """A tiny model whose layers all differ."""
    options = {"layers": 3, "subbands": 8, "size": 5, "order": 2} | changes
    rng = np.random.default_rng(0)

    def perturbed(leaf):
        leaf = np.asarray(leaf)
        return np.float32(leaf * rng.uniform(0.8, 1.2, leaf.shape) + 0.004 * rng.random(leaf.shape))

    return jax.tree.map(perturbed, initialise(Architecture(**options)))


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def noisy(clean, sigma, seed=0):
    return np.float32(clean + sigma * np.random.default_rng(seed).normal(size=np.shape(clean)))


def psnr(result, clean, peak=1):
    return -10 * np.log10(np.mean((np.float64(result) - clean) ** 2) / peak**2 + 1e-20)


def assert_trees_close(first, second, tolerance=0.0):
    """Every leaf agrees to `tolerance` times its largest value."""
    assert jax.tree.structure(first) == jax.tree.structure(second)
    for one, other in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=tolerance * np.abs(other).max())


def needs_namespace(*options):
    probe = subprocess.run(["sh", "-c", f"unshare {' '.join(options)}"], capture_output=True)
    if probe.returncode:
        pytest.skip(f"cannot run `unshare {' '.join(options)}` here")
