"""Planes draw on their neighbours, and lose nothing by it."""

import tracemalloc

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter, shift

from gdl_jax import denoise, estimate_noise
from tests.inference.scenes import COLUMNS, ROWS, error, scene
from tests.support import noisy

STILL = np.stack([scene(0)] * 9)


def gain(y, clean, axes="TYX"):
    """In dB, over each plane on its own."""
    alone, shared = (error(denoise(y, axes=axes, independent=i), clean) for i in (True, False))
    return 20 * np.log10(alone / shared)


def test_a_still_series_gains_with_its_length():
    gains = [gain(noisy(STILL[:count], 0.1), STILL[:count]) for count in (2, 4, 9)]
    assert np.diff([0, *gains]).min() > 0.5


def test_motion_is_followed():
    clean = np.stack([shift(scene(1), (1.5 * t, -2.3 * t), mode="reflect") for t in range(5)])
    assert gain(noisy(clean, 0.05), clean) > 1


@pytest.mark.parametrize("kind", ["unrelated", "cut", "repeated", "one noisier"])
def test_little_in_common_does_no_harm(kind):
    seeds = {"unrelated": range(5), "cut": [0, 0, 0, 1, 1]}.get(kind, [2] * 5)
    clean = np.stack([scene(seed) for seed in seeds])
    y = noisy(
        clean, np.c_[[0.05, 0.05, 0.2 if kind == "one noisier" else 0.05, 0.05, 0.05]][..., None]
    )
    assert gain(y[[0] * 5] if kind == "repeated" else y, clean) > -0.1


def test_channels_never_share_and_colour_bursts_do(photo):
    y = noisy(STILL[:2], 0.1)
    np.testing.assert_array_equal(denoise(y, axes="CYX")[1], denoise(y[1]))
    assert gain(noisy([photo] * 4, 0.1), photo, "TYXS") > 1.5


def test_of_two_axes_the_one_with_like_planes_is_used():
    clean = np.stack([STILL[:3], np.stack([scene(1)] * 3), np.stack([scene(2)] * 3)])[..., :64, :64]
    for axes, stack in (("TZYX", clean), ("TZYX", clean.swapaxes(0, 1))):
        assert gain(noisy(stack, 0.1), stack, axes) > 1


@pytest.mark.parametrize("height", [2, 3, 6])
def test_a_flash_survives_and_stays_in_its_frame(height):
    spots = np.exp(-((ROWS % 32 - 16) ** 2 + (COLUMNS % 32 - 16) ** 2) / (2 * 1.5**2))
    base = noisy(STILL, 0.05)
    flash = base + 0.05 * height * spots * (np.arange(9) == 4)[:, None, None]

    def kept(**options):
        added = denoise(flash, 0.05, **options) - denoise(base, 0.05, **options)
        return (added * spots).sum((1, 2)) / (0.05 * height * spots**2).sum()

    shared = kept()
    assert shared[4] > 0.95 * kept(independent=True)[4]
    assert np.delete(shared, 4).max() < 0.1


def test_a_trace_keeps_its_peak_and_timing_under_bleaching():
    time, cell = np.arange(16), np.hypot(ROWS - 60, COLUMNS - 70)[32:96, 32:96] < 5
    trace = np.where(time >= 5, np.exp(-(time - 5) / 4), 0)
    light = (20 * scene(3)[32:96, 32:96] + 15 * trace[:, None, None] * cell) * 0.97 ** time[
        :, None, None
    ]
    counts = np.random.default_rng(0).poisson(light).astype(np.float32)
    result = denoise(counts)
    found, true = result[:, cell].mean(1), light[:, cell].mean(1)
    assert found.argmax() == 5
    np.testing.assert_allclose(found, true, atol=0.08 * true.max())
    np.testing.assert_allclose(result.mean((1, 2)), counts.mean((1, 2)), rtol=0.005)


def test_differences_tell_correlated_noise_from_texture():
    rng = np.random.default_rng(0)
    texture, *noise = gaussian_filter(rng.normal(size=(7, 128, 128)), (0, 0.8, 0.8))
    found = estimate_noise(scene(0) + 0.1 * np.add(noise, 0.7 * texture))
    assert found.sigma == pytest.approx(0.1 * np.std(noise), rel=0.12)


def test_memory_follows_the_window(gdl, tmp_path, monkeypatch):
    monkeypatch.setattr("gdl_jax.inference.workers.cpu_cores", lambda: 1)  # each adds to it
    peaks = []
    for count in (10, 10, 30):
        tifffile.imwrite(tmp_path / "a.tif", noisy([scene(0)] * count, 0.1))
        if peaks:  # the first only compiles, which is slow when watched
            tracemalloc.start()
        _, said, _ = gdl("denoise", tmp_path / "a.tif", "-o", tmp_path / "b.tif", "--overwrite")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert f"{count} drew on their neighbours" in said
    assert peaks[2] < 1.1 * peaks[1]


@pytest.mark.parametrize("sky", [0.02, 0.15, 0.3])
def test_sparse_counts_keep_their_law_when_planes_share(sky):
    rng, points = np.random.default_rng(0), np.zeros((6, 192, 192))
    points[tuple(rng.integers(0, points.shape, (40, 3)).T)] = 1500
    counts = np.float32(rng.poisson(sky + gaussian_filter(points, (0, 2.5, 2.5))))
    curve = estimate_noise(counts, axes="TYX").curve(0).extended(0, 40)
    assert curve(np.array(20.0)) == pytest.approx(20, rel=0.25)


def test_repeated_frames_give_what_the_frames_give_once():
    y = noisy(np.stack([scene(0), 0.8 * scene(0) + 0.2 * scene(1)]), 0.1)
    twice = denoise(y.repeat(2, 0), 0.1, axes="TYX")
    np.testing.assert_allclose(twice[::2], denoise(y, 0.1, axes="TYX"), atol=1e-4)
