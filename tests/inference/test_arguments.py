"""Axes, maps of σ, output types, regions, progress and cancelling."""

import numpy as np
import pytest

from gdl_jax import Cancelled, GdlError, denoise, estimate_noise
from gdl_jax.images.axes import guess_axes
from gdl_jax.inference import tiling
from tests.inference.scenes import COLUMNS, error, scene
from tests.support import noisy


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((40, 40), "YX"),
        ((40, 40, 3), "YXS"),
        ((5, 6, 4), "YXS"),
        ((5, 6, 2), "YXC"),
        ((40, 40, 9), "YXC"),
        ((40, 40, 10), "QYX"),
        ((4, 40, 40), "CYX"),
        ((6, 40, 40), "QYX"),
        ((2, 3, 40, 40), "QQYX"),
        ((7, 40, 40, 1), "QYXC"),
    ],
)
def test_the_axes_of_a_bare_array(shape, axes):
    assert guess_axes(shape) == axes


def test_axes_may_come_in_any_order(photo):
    y = noisy(np.stack([photo[:40, :50], photo[60:100, :50]]), 0.1)
    expected = np.stack([denoise(picture) for picture in y])
    np.testing.assert_array_equal(denoise(y, axes="CYXS"), expected)
    shuffled = denoise(y.transpose(3, 2, 0, 1), axes="sxcy")
    np.testing.assert_array_equal(shuffled.transpose(2, 3, 1, 0), expected)


def test_each_channel_has_its_own_noise_model():
    y = noisy(np.stack([scene(0), scene(1)]), np.reshape([0.03, 0.1], (2, 1, 1)))
    found = estimate_noise(y)
    assert [part.sigma for part in found.channels] == pytest.approx([0.03, 0.1], rel=0.08)
    np.testing.assert_array_equal(denoise(y, found), denoise(y))
    np.testing.assert_allclose(denoise(y, [[[0.03]], [[0.1]]])[1], denoise(y[1], 0.1), atol=1e-5)


def test_a_calibration_frame_serves_another_picture(photo):
    found, y = estimate_noise(noisy(np.zeros((90, 70)), 0.1, seed=1)), noisy(photo, 0.1)
    assert error(denoise(y, found), photo) == pytest.approx(error(denoise(y, 0.1), photo), rel=0.02)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_map_of_sigma_acts_where_it_points(channels):
    y = noisy(np.dstack([scene(0)] * channels), 0.1)
    result = denoise(y, np.where(COLUMNS < 64, 0, 0.1))
    np.testing.assert_allclose(result[:, :56], y[:, :56], atol=1e-6)
    np.testing.assert_allclose(result[:, 100:], denoise(y, 0.1)[:, 100:], atol=2e-3)


def test_a_float_result_is_the_integer_one_unrounded():
    y = np.uint16(noisy(1000 * scene(0), 30).clip(0))
    exact = denoise(y, dtype=np.float32)
    assert exact.dtype == np.float32 and (exact % 1).any()
    np.testing.assert_allclose(exact, denoise(y), atol=0.501)


def test_a_region_is_that_part_of_the_whole_result():
    y = np.random.default_rng(0).poisson(np.tile(50 * scene(0), (1, 4))) * 1.0
    part = denoise(y, region=np.s_[11:50, 301:340])
    np.testing.assert_allclose(part, denoise(y)[11:50, 301:340], atol=0.05)


def test_progress_rises_to_one_and_cancelling_stops_between_tiles(monkeypatch):
    monkeypatch.setattr(tiling, "SIDES", (128,))
    y, seen = noisy(np.zeros((2, 100, 300)), 1), []
    denoise(y, 1, progress=seen.append)
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (0, 1) and len(set(seen)) > 4
    seen.clear()
    with pytest.raises(Cancelled):
        denoise(y, 1, progress=seen.append, cancelled=lambda: len(seen) == 2)
    assert seen[-1] < 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"axes": "YX"}, "axes='YX' does not fit"),
        ({"axes": "YYX"}, "once each"),
        ({"axes": "YXS"}, "use C"),
        ({"dtype": np.uint8}, "cannot hold"),
        ({"dtype": "text"}, "integer or float"),
        ({"sigma": "auto"}, "not 'auto'"),
        ({"sigma": np.ones((3, 3))}, "broadcast"),
        ({"region": np.s_[90:, :]}, "within 20×30"),
    ],
)
def test_a_bad_argument_is_named(options, cause):
    with pytest.raises(GdlError, match=cause):
        denoise(noisy(np.zeros((2, 20, 30)), 1), **options)
