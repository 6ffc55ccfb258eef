import numpy as np
import pytest

from gdl_jax import NoiseModel
from gdl_jax.noise.stabilise import make_stabiliser


@pytest.mark.parametrize("read_noise", [0, 3])
@pytest.mark.parametrize("photons", [0.05, 0.3, 1, 4, 100, 1e6])
def test_the_inverse_is_unbiased_and_the_variance_is_as_stated(photons, read_noise):
    rng, gain, offset = np.random.default_rng(0), 2.5, 100
    counts = rng.poisson(photons, 200_000)
    x = offset + gain * counts + rng.normal(0, read_noise, len(counts))
    curve = NoiseModel.poisson_gaussian(gain, offset, read_noise).curve(0)
    table = make_stabiliser(curve, x.min(), x.max())
    z = table.forward(x)
    error = (table.inverse(z.mean()) - x.mean()) / gain
    assert abs(error) < 0.02 * photons + 0.05 * read_noise / gain
    spread = 1 if read_noise else np.interp(x.mean(), table.levels, table.spread)
    assert z.var() == pytest.approx(spread, rel=0.2)
    if photons >= 4:
        assert z.std() == pytest.approx(1, abs=0.03)
