import jax
import numpy as np
import pytest

from gdl_jax import GaborParams, GdlError, gabor_bank

bank = jax.jit(gabor_bank, static_argnums=1)


def draw(*shape, dtype=np.float32):
    rng = np.random.default_rng(0)
    tails = ((), (2,), (2,), ())
    return GaborParams(*(rng.normal(0, 0.6, shape + tail).astype(dtype) for tail in tails))


def by_the_formula(params, size):
    alpha, a, omega, psi = (np.float64(leaf)[..., None, None] for leaf in params)
    x = np.indices((size, size)) - size // 2
    return (alpha * np.exp(-((a * x) ** 2).sum(-3)) * np.cos((omega * x).sum(-3) + psi)).sum(-3)


@pytest.mark.parametrize(("shape", "size"), [((1,), 1), ((3,), 7), ((2, 0, 2), 3), ((4, 2, 3), 11)])
def test_follows_the_formula(shape, size):
    params = draw(*shape)
    assert bank(params, size).shape == (*shape[:-1], size, size)
    np.testing.assert_allclose(bank(params, size), by_the_formula(params, size), atol=2e-6)


@pytest.mark.parametrize("dtype", [np.float16, jax.numpy.bfloat16, np.float64])
def test_keeps_the_float_type(dtype):
    params = draw(2, 2, dtype=dtype)
    with jax.enable_x64():
        filters = np.asarray(bank(params, 5))
    assert filters.dtype == dtype
    tolerance = 8 * float(jax.numpy.finfo(dtype).eps)
    np.testing.assert_allclose(np.float64(filters), by_the_formula(params, 5), atol=tolerance)


@pytest.mark.parametrize(
    ("name", "axis"),
    [("alpha", ()), ("a", (0,)), ("a", (1,)), ("omega", (0,)), ("omega", (1,)), ("psi", ())],
)
def test_gradient_matches_finite_differences(name, axis):
    params, weights = draw(2, 3), np.random.default_rng(1).normal(size=(2, 7, 7))
    gradient = jax.jit(jax.grad(lambda p: (gabor_bank(p, 7) * weights).sum()))(params)
    for atom in np.ndindex(2, 3):
        values = []
        for step in (1e-6, -1e-6):
            leaf = np.float64(getattr(params, name))
            leaf[atom + axis] += step
            values.append((by_the_formula(params._replace(**{name: leaf}), 7) * weights).sum())
        slope = (values[0] - values[1]) / 2e-6
        assert getattr(gradient, name)[atom + axis] == pytest.approx(slope, rel=1e-4, abs=1e-5)


def test_bad_sizes_and_shapes_are_refused():
    with pytest.raises(GdlError, match="odd"):
        gabor_bank(draw(1), 6)
    with pytest.raises(GdlError, match=r"\(\.\.\., S, 2\)"):
        gabor_bank(draw(3)._replace(a=np.ones(3)), 5)
