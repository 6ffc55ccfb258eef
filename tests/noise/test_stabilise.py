import numpy as np
import pytest

from gdl_jax import NoiseModel
from gdl_jax.noise.curve import Curve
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


def test_a_chance_dip_at_the_darkest_knot_is_not_carried_on_to_zero():
    curve = Curve(
        np.linspace(107, 157, 9), np.array([360.0, 530, 490, 430, 360, 350, 305, 300, 285])
    )
    assert curve.extended(0, 255)(np.arange(256)).min() > 200


def test_levels_below_black_are_not_stretched_where_another_channel_put_knots_there():
    knots = np.array([10.0, 20, 30, 40, 200])
    table = make_stabiliser(Curve(knots, 4 * np.maximum(knots - 40, 0)), 0, 200)
    np.testing.assert_allclose(table.sigma_at(np.arange(40)), 4 * (3 / 8) ** 0.5, rtol=1e-3)
