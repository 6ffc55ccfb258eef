"""With no flags, on seeded pictures with many kinds of noise."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from gdl_jax import NoiseModel, NoiseWarning, denoise, estimate_noise
from gdl_jax.inference import estimation
from tests.inference.scenes import COLUMNS, NOISES, ROWS, error, scene
from tests.support import noisy


@pytest.mark.parametrize("kind", NOISES)
def test_most_of_any_noise_goes(kind):
    for seed in range(6):
        clean = scene(seed)
        y = clean + NOISES[kind](np.random.default_rng(seed), clean)
        assert error(denoise(y), clean) < 0.8 * error(y, clean), seed


@pytest.mark.filterwarnings("ignore::gdl_jax.NoiseWarning")
def test_a_grating_is_picture():
    ratios = np.array([grating_error(seed) for seed in range(12)])
    assert ratios.max() <= 1 and np.median(ratios) < 0.8


def grating_error(seed):
    """Over that of the input."""
    rng = np.random.default_rng(seed)
    angle, period, sigma = rng.uniform(0, np.pi), 2.2 * 8 ** rng.random(), 10 ** rng.uniform(0, 1.3)
    wave = np.sin(2 * np.pi * (np.sin(angle) * ROWS + np.cos(angle) * COLUMNS) / period)
    clean = 128 + 60 * np.tanh(wave * [0.8, 4][seed % 2])
    y = noisy(clean, sigma, seed)
    return error(denoise(y), clean) / error(y, clean)


@pytest.mark.parametrize("photons", [0.05, 0.3, 2])
def test_sparse_counts_beat_a_blur_and_keep_their_light_everywhere(photons):
    clean = np.kron(photons * scene(1) / scene(1).mean(), np.ones((2, 2)))
    counts = np.random.default_rng(0).poisson(clean).astype(np.uint8)
    exact, rounded = denoise(counts, dtype=np.float32), denoise(counts)
    assert error(exact, clean) < error(gaussian_filter(np.float32(counts), 3), clean)
    assert rounded.mean() == pytest.approx(counts.mean(), rel=0.02)
    quarters = [x.reshape(2, 128, 2, 128).sum((1, 3)) for x in (rounded, exact)]
    np.testing.assert_allclose(*quarters, rtol=0.02)


@pytest.mark.parametrize("photon_noise", [False, True])
def test_very_bright_spots_do_not_spoil_the_sky(photon_noise):
    rng, points = np.random.default_rng(5), np.zeros(ROWS.shape)
    points[tuple(rng.integers(0, 128, (2, 20)))] = 10 ** rng.uniform(3, 7, 20)
    clean = 50 + gaussian_filter(points, 1.6)
    y = rng.poisson(clean) * 1.0 if photon_noise else noisy(clean, 7)
    assert error(denoise(y), clean, clean < 50.01) < 0.3 * 7


@pytest.mark.parametrize("quiet", [ROWS < 50, ROWS + COLUMNS > 140], ids=["top", "corner"])
def test_noise_may_vary_with_place(quiet):
    clean = scene(2)
    y = noisy(clean, np.where(quiet, 0.01, 0.15))
    result, depth = denoise(y), gaussian_filter(1.0 * quiet, 6)
    assert error(result, clean, depth > 0.99) < 0.01
    assert error(result, clean, depth < 0.01) < 0.05


def test_a_mosaic_is_denoised_a_phase_at_a_time():
    clean = scene(3) * np.tile([[1, 0.6], [0.8, 1]], (64, 64))
    y = noisy(clean, 0.03)
    assert len(estimate_noise(y).channels) == 4
    assert error(denoise(y), clean) < 0.7 * error(y, clean)


def test_unrelated_stains_are_separate_and_a_photograph_is_not(photo):
    y = noisy(np.dstack([scene(seed) for seed in range(3)]), 0.05)
    np.testing.assert_array_equal(denoise(y), denoise(y, axes="YXC"))
    assert not estimate_noise(noisy(photo, 0.05)).channels
    y[..., 1] = 0
    assert not denoise(y)[..., 1].any()


def test_a_known_sensor_is_found_and_may_be_given():
    rng, light = np.random.default_rng(0), 40 * scene(4) ** 2
    y, clean = 3 * rng.poisson(light) + 100 + rng.normal(0, 4, light.shape), 3 * light + 100
    known, levels = NoiseModel.poisson_gaussian(3, 100, 4), np.array([110.0, 140, 180])
    np.testing.assert_allclose(known.curve(0).extended(100, 200)(levels), 3 * (levels - 100) + 16)
    np.testing.assert_allclose(
        estimate_noise(y).curve(0)(levels), 3 * (levels - 100) + 16, rtol=0.15
    )
    assert error(denoise(y, known), clean) == pytest.approx(error(denoise(y), clean), rel=0.03)
    np.testing.assert_array_equal(denoise(y, estimate_noise(y)), denoise(y))


def misjudge(monkeypatch, change):
    estimate = estimation.estimate
    monkeypatch.setattr(estimation, "estimate", lambda sample: change(estimate(sample)))


def test_an_estimate_that_takes_a_pattern_away_is_corrected(monkeypatch):
    clean = 0.5 + 0.05 * np.sin(ROWS + 0.4 * COLUMNS)
    y = noisy(clean, 0.01)
    assert error(denoise(y, 0.2), clean) > 0.02
    misjudge(monkeypatch, lambda noise: NoiseModel(0.2))
    assert error(denoise(y), clean) < 0.006


def test_an_estimate_that_leaves_the_noise_is_corrected(monkeypatch):
    clean = scene(0)
    y = noisy(clean, 0.1)
    right = error(denoise(y), clean)
    misjudge(monkeypatch, lambda noise: replace(noise, sigma=noise.sigma / 10))
    assert error(denoise(y), clean) < 1.1 * right


def test_what_cannot_be_settled_is_left_alone_with_a_warning(monkeypatch):
    y = noisy(scene(0), 0.1)
    with pytest.warns(NoiseWarning, match="too little of the picture.*give sigma"):
        np.testing.assert_array_equal(denoise(y[:9, :9]), y[:9, :9])
    monkeypatch.setattr("gdl_jax.inference.outcome.corrected", lambda noise, *_: noise)
    with pytest.warns(NoiseWarning, match="cannot be told from the picture"):
        np.testing.assert_array_equal(denoise(y), y)


@pytest.mark.parametrize("half", [0, 1])
def test_the_reference_cases_pass(shared, half):
    cases = runpy.run_path(str(shared / "cases.py"))["CASES"][half::2]
    outcomes = {case.__name__: case() for case in cases}
    assert {name: figures for name, (ok, figures) in outcomes.items() if not ok} == {}
