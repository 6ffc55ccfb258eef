"""The network against a plain version of its equations."""

import jax
import numpy as np
import pytest
from scipy.signal import correlate

from gdl_jax import apply, encode, load
from tests.model.oracle import oracle
from tests.support import assert_trees_close, noisy, small_model, uniform

KINDS = [
    {},
    {"filters": "free", "stride": 1, "thresholds": "constant", "turned": True},
    {"tied": ("alpha", "omega"), "stride": 3, "channels": 3},
    {"gated": True, "context": 3, "size": 11},
    {"gated": True, "context": 4, "turned": True, "channels": 3, "thresholds": "proportional"},
    {"gated": True, "context": 4, "turned": True, "shrinkage": "garrote"},
]


def random_correlation(channels):
    """That of white noise through a random 3×3 filter, which mixes the channels too."""
    taps = uniform(channels, channels, 3, 3, seed=3) - 0.3
    lags = [[sum(map(correlate, one, other)) for other in taps] for one in taps]
    return np.float32(lags).transpose(2, 3, 0, 1) / channels


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_codes_results_and_gradients_are_the_oracles(kind):
    model = small_model(**kind)
    channels = model.architecture.channels
    y, sigma = uniform(35, 33, channels), 0.05 + 0.1 * uniform(35, 33, seed=1)
    mask, correlation = np.float32(uniform(*y.shape, seed=2) > 0.2), random_correlation(channels)

    def outputs(network):
        def loss(model):
            codes, picture = network(model, y, sigma, mask, correlation=correlation)
            return (picture**2).sum(), (codes, picture)

        return jax.jit(jax.grad(loss, has_aux=True))(model)

    gradient, (codes, picture) = outputs(encode)
    expected_gradient, expected = outputs(oracle)
    assert 0.02 < np.mean(codes == 0) < 0.98
    assert_trees_close((codes, picture), expected, 2e-5)
    assert_trees_close(gradient, expected_gradient, 2e-4)


@pytest.mark.parametrize("name", ["gray", "color"])
def test_the_default_models_give_the_oracles_result(photo, name):
    model = load(name)
    y = noisy(photo[:37, :40, : model.architecture.channels], 0.1)
    expected = jax.jit(oracle)(model, y, np.full(y.shape[:2], 0.1))[1]
    np.testing.assert_allclose(apply(model, y, 0.1), expected, atol=2e-5)
