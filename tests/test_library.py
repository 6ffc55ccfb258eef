import re
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from flax import nnx

import gdl_jax
from gdl_jax import nn
from tests.support import small_model, uniform

PAGE = (Path(__file__).parents[1] / "docs" / "library.md").read_text()


def test_the_examples_in_the_docs_hold():
    blocks = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_reference_covers_every_public_name():
    reference = PAGE.partition("## Public names")[2]
    assert [name for name in gdl_jax.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_the_gabor_layer_is_a_convolution_with_its_atoms():
    layer, x = nn.GaborConv(3, 4, 5, order=2, stride=2, rngs=nnx.Rngs(0)), uniform(2, 7, 10, 3)
    expected = jax.lax.conv_general_dilated(
        x,
        gdl_jax.gabor_bank(layer.atoms, 5),
        (2, 2),
        [(2, 2)] * 2,
        dimension_numbers=("NHWC", "OIHW", "NHWC"),
    )
    np.testing.assert_allclose(nnx.jit(type(layer).__call__)(layer, x), expected, atol=1e-5)


def test_the_denoiser_module_is_apply_with_trainable_weights():
    model, y = small_model(), uniform(9, 12, 1)
    value, gradient = nnx.jit(nnx.value_and_grad(lambda net: net(y, 0.1).std()))(nn.Denoiser(model))
    assert value == pytest.approx(float(gdl_jax.apply(model, y, 0.1).std()), rel=1e-5)
    leaves = jax.tree.leaves(gradient)
    assert sum(leaf.size for leaf in leaves) == model.parameter_count
    assert all(leaf.any() for leaf in leaves)


def test_an_exported_model_takes_any_size(gdl, tmp_path):
    model = small_model(stride=3)
    gdl_jax.save(model, tmp_path / "m.npz")
    assert gdl("export", "--model", tmp_path / "m.npz", "-o", tmp_path / "m.jax")[0] == 0
    program = jax.export.deserialize(bytearray((tmp_path / "m.jax").read_bytes()))
    for shape in ((1, 1, 2, 1), (2, 10, 15, 1)):
        y, sigma = uniform(*shape), 0.1 * uniform(shape[0])
        np.testing.assert_allclose(
            program.call(y, sigma), gdl_jax.apply(model, y, sigma), atol=1e-5
        )
    slopes = (
        jax.grad(lambda y, f=f: f(y, sigma).std())(y)
        for f in (program.call, partial(gdl_jax.apply, model))
    )
    np.testing.assert_allclose(*slopes, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gdl_jax.apply("gray", uniform(4, 4, 1), 0.1), "load"),
        (lambda: gdl_jax.denoise(uniform(4, 4), "auto"), "sigma must be"),
        (lambda: gdl_jax.gabor_bank(gdl_jax.classic_bank(1, 1), (5, 7)), "square"),
    ],
)
def test_a_likely_slip_is_named(call, cause):
    with pytest.raises(gdl_jax.GdlError, match=cause):
        call()
