import jax
import numpy as np
import pytest
from scipy.signal import correlate2d

from gdl_jax.model.filterbank import analyse, synthesise
from gdl_jax.model.shrinkage import noise_seen
from tests.support import uniform

SHAPES = [(1, 1, 1), (3, 1, 3), (7, 2, 1), (11, 2, 2), (9, 3, 1), (3, 4, 2), (1, 2, 1)]


@pytest.mark.parametrize(("size", "stride", "channels"), SHAPES)
def test_analysis_correlates_and_synthesis_is_its_adjoint(size, stride, channels):
    filters = uniform(4, channels, size, size) - 0.5
    picture, codes = uniform(channels, 5 * stride, 6 * stride, seed=1), uniform(4, 5, 6, seed=2)
    analysed, synthesised = jax.jit(
        lambda f, x, z: (analyse(f, x, stride), synthesise(f, z, stride))
    )(filters, picture, codes)
    padded = np.pad(picture, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
    expected = [sum(map(correlate2d, padded, f, ["valid"] * channels)) for f in filters]
    np.testing.assert_allclose(analysed, np.array(expected)[:, ::stride, ::stride], atol=1e-5)
    assert np.vdot(synthesised, picture) == pytest.approx(np.vdot(codes, analysed), rel=1e-4)


def test_each_filter_is_told_the_noise_that_it_passes():
    from gdl_jax.noise.simulate import random_shaping, shape_noise
    from gdl_jax.noise.spectrum import correlation_of

    @jax.jit
    def measured_and_predicted(filters, white):
        shaping = random_shaping(jax.random.key(1), 256, 3)
        passed = analyse(filters, shape_noise(white, shaping).transpose(2, 0, 1), 1).std((1, 2))
        correlation = correlation_of(shaping @ shaping.mT, 6)
        return passed, noise_seen(filters[None], correlation[None])[0, :, 0]

    filters = uniform(6, 3, 5, 5) - np.float32([0, 0.3, 0.5, 0.5, 0.5, 0.5])[:, None, None, None]
    white = np.random.default_rng(0).standard_normal((256, 256, 3), np.float32)
    passed, ratio = measured_and_predicted(filters, white)
    assert ratio.max() > 2 * ratio.min()
    np.testing.assert_allclose(passed, ratio * np.sqrt((filters**2).sum((1, 2, 3))), rtol=0.04)
