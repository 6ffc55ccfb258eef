import jax
import numpy as np
import pytest

from gdl_jax import Architecture, GdlError, apply, generate_filters, initialise
from gdl_jax.model.grow import grow
from gdl_jax.model.schedule.filterbank import analyse
from tests.support import noisy, psnr, small_model, uniform


@pytest.mark.parametrize("method", ["quadrature", "random"])
@pytest.mark.parametrize("filters", ["gabor", "free"])
def test_the_dictionary_has_norm_one(method, filters):
    architecture = Architecture(layers=3, subbands=8, size=5, order=2, filters=filters)
    dictionary = generate_filters(initialise(architecture, method=method)).synthesis[-1]
    impulses = np.eye(32 * 32, dtype=np.float32).reshape(1, -1, 32, 32)
    matrix = np.moveaxis(jax.jit(analyse, static_argnums=2)(dictionary, impulses, 2), 1, 0)
    matrix = matrix.reshape(32 * 32, -1)
    assert np.linalg.eigvalsh(matrix @ matrix.T)[-1] == pytest.approx(1, abs=0.05)


def test_the_authors_start_copies_one_draw_and_has_no_thresholds():
    model = initialise(Architecture(layers=3, subbands=8, size=5, order=2), method="random")
    for analysis, synthesis in zip(model.analysis, model.synthesis, strict=True):
        assert (analysis == synthesis[0]).all() and (synthesis == synthesis[0]).all()
    assert np.std(model.analysis.omega) == pytest.approx(1, abs=0.3)
    assert not model.tau0.any() and not model.tau1.any()


@pytest.mark.parametrize("turned", [False, True])
def test_the_quadrature_start_already_denoises(photo, turned):
    model = initialise(Architecture(layers=8, subbands=64, size=7, channels=3, turned=turned))
    y = noisy(photo, 0.1)
    assert psnr(apply(model, y, 0.1), photo) > psnr(y, photo) + 4


@pytest.mark.parametrize("kind", [{}, {"gated": True}, {"filters": "free"}])
def test_a_grown_model_computes_the_same_function(kind):
    trained, y = small_model(**kind), uniform(9, 12, 1)
    grown = grow(trained, small_model(layers=5, subbands=10, order=3, **kind))
    assert grown.tau1.shape == (5, 10)
    np.testing.assert_allclose(apply(grown, y, 0.1), apply(trained, y, 0.1), atol=1e-5)


def test_a_model_cannot_shrink():
    with pytest.raises(GdlError, match=r"pass config\.model\.layers=3"):
        grow(small_model(), small_model(layers=2))
