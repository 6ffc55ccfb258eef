import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdl_jax import apply, encode
from gdl_jax.model import bands, network
from tests.support import assert_trees_close, small_model, uniform


@pytest.fixture
def planned(monkeypatch):
    """Run a function with the network's plan fixed, and nothing compiled for another plan."""

    def run(plan, function, *inputs):
        monkeypatch.setattr(network, "_plan", lambda *_: plan)
        jax.clear_caches()
        return jax.jit(function)(*inputs)

    yield run
    jax.clear_caches()


@pytest.mark.parametrize(
    ("plan", "kind"),
    [
        ((False, 11, 11), {}),
        ((False, 3, 12), {"gated": True, "context": 2}),
        ((True, 2, 16), {"gated": True, "context": 2, "channels": 3}),
        ((True, 3, 12), {"size": 11}),
    ],
    ids=str,
)
def test_bands_blocks_and_blank_rows_change_nothing(planned, plan, kind):
    model = small_model(**kind)
    y = uniform(2, 21, 9, model.architecture.channels)  # 11 rows of codes
    sigma, mask = 0.2 * uniform(2, 21, 9, seed=1), uniform(*y.shape, seed=2) > 0.2

    def everything(model, y):
        gradient = jax.grad(lambda *inputs: (apply(*inputs, 0.1) ** 2).sum(), (0, 1))(model, y)
        one_by_one = jax.vmap(lambda picture: apply(model, picture, 0.1))(y)
        return encode(model, y, sigma, mask, every_layer=True), one_by_one, gradient

    expected = planned((False, 1, 11), everything, model, y)
    assert_trees_close(planned(plan, everything, model, y), expected, 2e-5)


@given(st.integers(1, 10**5), st.integers(1, 4000), st.integers(1, 4000), st.sampled_from([1, 4]))
def test_bands_cover_the_rows_with_less_than_one_to_spare(planes, rows, columns, multiple):
    count, covered = bands.plan_bands(planes, rows, columns, multiple)
    assert covered % (count * multiple) == 0
    assert 0 <= covered - rows < covered // count


def test_a_large_picture_needs_little_more_memory_than_its_codes(monkeypatch):
    monkeypatch.setattr(bands, "cpu_cores", lambda: 2)
    model, y = small_model(subbands=64, size=7), jax.ShapeDtypeStruct((1500, 1500, 1), np.float32)
    memory = jax.jit(apply).lower(model, y, 0.1).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 1.5 * 4 * 64 * 750**2
