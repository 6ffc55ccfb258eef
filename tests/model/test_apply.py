from functools import partial
from itertools import combinations

import jax
import numpy as np
import pytest

from gdl_jax import Architecture, GaborParams, GdlError, apply, encode, generate_filters
from gdl_jax.model.parameters import abstract_model, untie
from gdl_jax.model.schedule.filterbank import synthesise
from tests.support import assert_trees_close, small_model, uniform


@pytest.fixture(scope="module")
def model():
    return small_model()


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 7, 1), (2, 1, 2, 9, 1)])
def test_any_size_keeps_its_shape(model, shape):
    result = apply(model, uniform(*shape), 0.1)
    assert result.shape == shape
    assert np.isfinite(result).all()


def test_sigma_may_be_a_scalar_one_per_picture_or_a_map(model):
    y, levels = uniform(2, 9, 12, 1), np.float32([0.05, 0.2])
    alone = np.stack([apply(model, y[i], levels[i]) for i in range(2)])
    assert np.abs(apply(model, y[0], levels[1]) - alone[0]).max() > 0.01
    as_map = np.broadcast_to(levels[:, None, None], (2, 9, 12))
    for sigma in (levels, levels[:, None, None, None], as_map, as_map[..., None]):
        np.testing.assert_allclose(apply(model, y, sigma), alone, atol=1e-6)
    np.testing.assert_allclose(jax.vmap(apply, (None, 0, 0))(model, y, levels), alone, atol=1e-6)


def test_a_map_acts_where_it_points(model):
    y, sigma = uniform(8, 64, 1), np.where(np.arange(64) < 32, 0.02, 0.3) * np.ones((8, 1))
    result = apply(model, y, sigma)
    np.testing.assert_allclose(result[:, :18], apply(model, y, 0.02)[:, :18], atol=1e-6)
    np.testing.assert_allclose(result[:, 46:], apply(model, y, 0.3)[:, 46:], atol=1e-6)


@pytest.mark.parametrize("kind", [{}, {"gated": True, "context": 3}], ids=str)
def test_forward_and_reverse_derivatives_match_finite_differences(kind):
    def loss(inputs):
        return (apply(*inputs) ** 2).sum()

    with jax.enable_x64():
        inputs = jax.tree.map(np.float64, (small_model(**kind), uniform(6, 7, 1), 0.1))
        rng = np.random.default_rng(0)
        way = jax.tree.map(lambda leaf: rng.normal(size=np.shape(leaf)), inputs)
        ends = [jax.tree.map(lambda x, d, h=h: x + h * d, inputs, way) for h in (1e-8, -1e-8)]
        slope = float(loss(ends[0]) - loss(ends[1])) / 2e-8
        forward = jax.jit(partial(jax.jvp, loss))((inputs,), (way,))[1]
        gradient = jax.jit(jax.grad(loss))(inputs)
        assert float(forward) == pytest.approx(slope, rel=1e-5)
        assert sum(jax.tree.leaves(jax.tree.map(np.vdot, gradient, way))) == pytest.approx(
            slope, rel=1e-5
        )


def test_loop_and_scan_agree(model):
    def run(scan):
        loss = lambda m: (apply(m, uniform(9, 8, 1), 0.1, scan=scan) ** 2).sum()  # noqa: E731
        return jax.jit(jax.value_and_grad(loss))(model)

    assert_trees_close(run(False), run(True), 1e-5)


def test_bfloat16_is_close_to_float32_and_is_really_used(model):
    y = uniform(9, 12, 1)
    assert (
        1e-5
        < np.abs(apply(model, y, 0.1, precision="bfloat16") - apply(model, y, 0.1)).max()
        < 0.02
    )


def test_every_product_asks_for_full_float32(model):
    program = jax.jit(jax.grad(lambda m: apply(m, uniform(8, 8, 1), 0.1).sum())).lower(model)
    products = [line for line in program.as_text().splitlines() if "dot_general" in line]
    assert len(products) >= 6
    assert all("HIGHEST, HIGHEST" in line for line in products)


@pytest.mark.parametrize("kind", [{}, {"gated": True}, {"gated": True, "context": 3}], ids=str)
def test_proportional_thresholds_make_units_irrelevant(kind):
    model, y = small_model(thresholds="proportional", **kind), uniform(9, 12, 1)
    scaled = (apply(model, 4000 * y + 100, 400.0) - 100) / 4000
    np.testing.assert_allclose(scaled, apply(model, y, 0.1), atol=1e-5)


def test_unobserved_samples_make_no_difference(model):
    y, mask = uniform(9, 12, 1), uniform(9, 12, 1, seed=1) > 0.3
    holed = np.where(mask, y, np.nan)
    np.testing.assert_array_equal(apply(model, holed, 0.1, mask), apply(model, y * mask, 0.1, mask))


def test_the_result_is_the_dictionary_times_sparse_codes():
    model, y = small_model(gated=True), uniform(10, 12, 1)
    codes, pictures = encode(model, y, 0.3, every_layer=True)
    assert codes.shape == (3, 5, 6, 8)
    assert 0.1 < np.mean(codes[-1] == 0) < 1
    made = synthesise(generate_filters(model).synthesis[-1], codes[-1].transpose(2, 0, 1), 2)
    np.testing.assert_allclose(made[0] + y.mean(), apply(model, y, 0.3)[..., 0], atol=1e-5)
    np.testing.assert_allclose(pictures[-1], apply(model, y, 0.3), atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({}, 192_660),
        ({"thresholds": "constant"}, 187_590),
        ({"size": 7, "order": 1}, 70_980),
        ({"size": 7, "order": 1, "thresholds": "constant"}, 65_910),
    ],
)
def test_parameter_counts_are_the_papers(changes, count):
    assert abstract_model(Architecture(**changes)).parameter_count == count


def test_any_subset_can_be_tied():
    for tied in (c for n in range(5) for c in combinations(GaborParams._fields, n)):
        model = abstract_model(Architecture(layers=4, tied=tied))
        for name in GaborParams._fields:
            lengths = [len(getattr(banks, name)) for banks in (model.analysis, model.synthesis)]
            assert lengths == ([4, 4] if name not in tied else [1, 2 if name == "alpha" else 1])
        assert {len(leaf) for leaf in jax.tree.leaves(jax.eval_shape(untie, model))} == {4}


@pytest.mark.parametrize(
    ("y", "sigma", "cause"),
    [
        (uniform(8, 8), 0.1, r"H, W, 1\)"),
        (uniform(8, 8, 3), 0.1, r"H, W, 1\)"),
        (np.zeros((8, 8, 1), np.uint8), 0.1, "floats"),
        (uniform(8, 8, 1), -0.1, "negative"),
        (uniform(2, 8, 8, 1), np.ones(3), "one per picture"),
    ],
)
def test_bad_input_names_its_cause(model, y, sigma, cause):
    with pytest.raises(GdlError, match=cause):
        apply(model, y, sigma)
