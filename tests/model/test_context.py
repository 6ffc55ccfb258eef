import jax
import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from gdl_jax import Architecture, GdlError, apply, untie
from gdl_jax.model.grow import grow
from gdl_jax.model.parameters import project
from gdl_jax.model.windows import local_mean
from tests.support import small_model, uniform


def test_a_local_mean_counts_only_what_is_inside():
    planes, inside = uniform(2, 9, 12), np.zeros((9, 12), np.float32)
    inside[:7, :10] = 1
    kept, window = planes[:, :7, :10], {"size": (1, 5, 5), "mode": "constant"}
    expected = uniform_filter(kept, **window) / uniform_filter(np.ones_like(kept), **window)
    np.testing.assert_allclose(local_mean(planes, inside, 5)[:, :7, :10], expected, atol=1e-6)


def test_context_reaches_past_the_filters():
    """Two layers of 3×3 filters reach 4 pixels, and context passes on the first's over 6 more."""
    y = uniform(8, 24, 1)
    changed = y.copy()
    changed[:, 4] += 1

    def reach(context):
        model = small_model(layers=2, size=3, gated=True, context=context)
        difference = apply(model, changed, 0.1, mean=0) - apply(model, y, 0.1, mean=0)
        return np.flatnonzero(np.abs(difference).max((0, 2))).max() - 4

    assert reach(0) <= 4 < reach(2) <= 10


@pytest.mark.parametrize("turned", [False, True])
def test_only_the_context_rows_of_a_gate_may_be_negative(turned):
    model = small_model(gated=True, context=4, turned=turned)
    gate = untie(project(jax.tree.map(lambda leaf: -np.ones_like(leaf), model))).gate
    assert (gate[:, :8] == 0).all() and (gate[:, 8:] == -1).all()


@pytest.mark.parametrize(
    ("context", "larger"), [(0, {"layers": 5}), (4, {"subbands": 12})], ids=str
)
def test_context_grows_without_changing_the_result(context, larger):
    trained, y = small_model(gated=True, turned=True, context=context), uniform(9, 12, 1)
    grown = grow(trained, small_model(gated=True, turned=True, context=8, **larger))
    np.testing.assert_allclose(apply(grown, y, 0.1), apply(trained, y, 0.1), atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"context": 4, "gated": False}, {"context": -1}, {"context": 2, "turned": True}]
)
def test_impossible_context_is_refused(options):
    with pytest.raises(GdlError, match="context"):
        Architecture(**{"subbands": 8, "gated": True} | options)
