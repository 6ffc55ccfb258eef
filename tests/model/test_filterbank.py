from functools import partial

import jax
import numpy as np
import pytest
from scipy.signal import correlate2d

from gdl_jax.model.schedule.filterbank import analyse, analyse_phases, synthesise, synthesise_phases
from gdl_jax.model.schedule.polyphase import from_phases, to_phases
from gdl_jax.model.thresholds import noise_gain
from tests.support import assert_trees_close, uniform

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


@pytest.mark.parametrize(("size", "stride", "channels"), [*SHAPES, (13, 1, 1)])
def test_winograds_blocks_give_the_same_values_and_derivatives(size, stride, channels):
    filters, codes = uniform(3, channels, size, size) - 0.5, uniform(3, 2, 8, 5, seed=2) - 0.5
    picture = uniform(channels, 2, 8 * stride, 5 * stride, seed=1) - 0.5

    def both(method, filters, picture, codes):
        made = synthesise_phases(filters, codes, stride, method=method)
        analysed = analyse_phases(filters, to_phases(picture, size, stride), method=method)
        return from_phases(made, size), analysed

    @jax.jit(static_argnums=0)
    def with_derivatives(method, *inputs):
        forward = jax.jvp(partial(both, method), inputs, jax.tree.map(jax.numpy.sin, inputs))
        return forward, jax.vjp(partial(both, method), *inputs)[1](inputs[1:])

    plain, blocked = (with_derivatives(m, filters, picture, codes) for m in ("plain", "winograd"))
    assert_trees_close(blocked, plain, 3e-6)


def test_each_filter_is_told_the_noise_that_it_passes():
    from gdl_jax.noise.dice import Dice
    from gdl_jax.noise.simulate import random_shaping, shape_noise
    from gdl_jax.noise.spectrum import correlation_of

    @jax.jit
    def measured_and_predicted(filters, white):
        shaping = random_shaping(Dice(jax.random.key(1)), 256, 3)
        passed = analyse(filters, shape_noise(white, shaping).transpose(2, 0, 1), 1).std((1, 2))
        correlation = correlation_of(shaping @ shaping.mT, 6)
        return passed, noise_gain(filters[None], correlation[None])[0, :, 0]

    filters = uniform(6, 3, 5, 5) - np.float32([0, 0.3, 0.5, 0.5, 0.5, 0.5])[:, None, None, None]
    white = np.random.default_rng(0).standard_normal((256, 256, 3), np.float32)
    passed, ratio = measured_and_predicted(filters, white)
    assert ratio.max() > 2 * ratio.min()
    np.testing.assert_allclose(passed, ratio * np.sqrt((filters**2).sum((1, 2, 3))), rtol=0.04)
