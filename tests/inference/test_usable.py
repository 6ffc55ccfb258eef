"""What is not picture comes back as it was, and makes no difference to the rest."""

import numpy as np
import pytest
from scipy.ndimage import binary_dilation

from gdl_jax import denoise
from tests.inference.scenes import COLUMNS, NOISES, ROWS, error, scene
from tests.support import noisy


def area(rng):
    angle = rng.uniform(0, 2 * np.pi)
    return np.sin(angle) * (ROWS - 64) + np.cos(angle) * (COLUMNS - 64) > rng.uniform(10, 45)


def scattered(share):
    return lambda rng: rng.random(ROWS.shape) < share


def bars(rng):
    return (rng.integers(3, 30) > ROWS) | (rng.integers(100, 126) < ROWS)


JUNK = {
    "NaN area": (area, lambda rng: np.nan),
    "NaN holes": (scattered(0.1), lambda rng: np.nan),
    "no-data area": (area, lambda rng: -9999),
    "no-data holes": (scattered(0.05), lambda rng: -3e38),
    "black area": (area, lambda rng: 0),
    "gray bars": (bars, lambda rng: 0.5),
    "quiet bars": (bars, lambda rng: noisy(np.full(ROWS.shape, rng.random()), 0.001)),
    "hot pixels": (scattered(0.003), lambda rng: rng.uniform(20, 500, ROWS.shape)),
}


@pytest.mark.parametrize("junk", JUNK)
def test_junk_is_kept_and_stays_where_it_is(junk):
    for seed, kind in enumerate(["white", "blurred", "tone_curve", "white"]):
        rng, clean = np.random.default_rng(seed), scene(seed)
        y = np.float32(clean + NOISES[kind](rng, clean))
        where, values = (draw(rng) for draw in JUNK[junk])
        spoilt = np.float32(np.where(where, values, y))
        result, control = denoise(spoilt), denoise(y)
        np.testing.assert_array_equal(result[where], spoilt[where])
        assert error(result, clean, ~where) < 1.2 * error(control, clean, ~where), seed
        if (far := ~binary_dilation(where, iterations=12)).any():
            assert error(result, control, far) < 0.15 * error(y, clean), seed


def test_masked_transparent_and_declared_pixels_are_like_nan():
    y, where = noisy(scene(0), 0.05), area(np.random.default_rng(0))
    expected = np.where(where, 7, denoise(np.where(where, np.float32(np.nan), y)))
    y[where] = 7
    masked = denoise(np.ma.masked_array(y, where))
    assert np.array_equal(masked.mask, where)
    with_alpha = denoise(np.dstack([y, ~where]).astype(np.float32), axes="YXS")
    for result in (masked.data, with_alpha[..., 0], denoise(y, no_data=7)):
        np.testing.assert_allclose(result, expected, atol=1e-6)


def test_hot_pixels_are_replaced_on_request():
    clean, hot = 1000 * scene(0), scattered(0.002)(np.random.default_rng(0))
    y = np.where(hot, 4095, np.rint(noisy(clean, 20))).astype(np.uint16)
    assert (denoise(y)[hot] == 4095).all()
    assert error(denoise(y, hot_pixels=True), clean, hot) < 40


@pytest.mark.parametrize("sigma", [None, 0.1])
def test_results_stay_within_the_limits_of_clipping(sigma):
    y = noisy(3 * scene(1) - 1, 0.1).clip(0, 1)
    result = denoise(y, sigma)
    assert result.min() >= 0 and result.max() <= 1
    assert error(result, (3 * scene(1) - 1).clip(0, 1)) < 0.6 * error(
        y, (3 * scene(1) - 1).clip(0, 1)
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sigma", [None, 0.1])
@pytest.mark.parametrize("value", [np.nan, 0.0, 3e38])
def test_a_picture_of_nothing_comes_back_quietly(value, sigma):
    y = np.full((40, 40, 3), value, np.float32)
    np.testing.assert_array_equal(denoise(y, sigma), y)
