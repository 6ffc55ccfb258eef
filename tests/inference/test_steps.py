"""Each of the smaller steps of `denoise` helps where it is meant to."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from benchmarks.ablation import without
from gdl_jax import denoise, estimate_noise
from gdl_jax.data.sources import paired_files
from gdl_jax.images import read_unit
from tests.inference.scenes import error, scene
from tests.support import noisy


def worth(step, y, clean, sigma=None, where=...):
    """In dB."""
    kept = error(denoise(y, sigma), clean, where)
    with without(step):
        return 20 * np.log10(error(denoise(y, sigma), clean, where) / kept)


def blotches(clean, sigma, width):
    noise = gaussian_filter(noisy(0 * clean, 1), width, axes=(0, 1))
    return clean + sigma * noise / noise.std()


def test_the_half_size_pass_removes_wide_blotches():
    clean = gaussian_filter(scene(0), 2)
    assert worth("half-size", blotches(clean, 0.05, 0.8), clean) > 0.1


def test_the_margin_covers_correlated_noise_with_heavy_tails():
    clean = gaussian_filter(scene(0), 2)
    y = clean + 0.05 * gaussian_filter(np.random.default_rng(0).standard_t(3, clean.shape), 0.8)
    assert worth("margin", y, clean) > 0.1


def test_the_plausible_share_limits_the_harm_to_colour_that_the_model_cannot_rebuild():
    clean = np.kron(np.random.default_rng(0).random((32, 32, 3)), np.ones((4, 4, 1)))
    y = noisy(clean, 0.012)
    by_default = error(denoise(y, 0.012), clean)
    with without("lost-colour"):
        with_two_limits = error(denoise(y, 0.012), clean)
    with without("lost-colour", "strong-detail"):  # which catch the same error first
        assert by_default <= with_two_limits <= error(denoise(y, 0.012), clean)
        assert worth("plausible-share", y, clean, 0.012) > 0.5


def test_color_keeps_fine_colour_detail_under_faint_noise(shared):
    fringed = read_unit([shared / "data/kodak24/kodim24.png"], 3)[0][:128, :128]
    y = noisy(fringed, 1 / 255)
    assert error(denoise(y, 1 / 255, "color"), fringed) < error(y, fringed)


@pytest.mark.parametrize("model", ["gray", "gdl_mog3"])
def test_faint_noise_on_strong_texture_is_not_made_worse(shared, model):
    rocks = read_unit([shared / "data/kodak24/kodim13.png"], 1)[0][256:384, 128:256]
    y = noisy(rocks, 1 / 255)
    limited = error(denoise(y, 1 / 255, model), rocks)
    assert limited < error(y, rocks)
    with without("strong-detail"):
        assert limited < error(denoise(y, 1 / 255, model), rocks)


def test_the_limit_on_lost_colour_spares_blotchy_noise(photo):
    assert worth("lost-colour", blotches(photo, 0.05, 1.5), photo) > -0.03


def test_the_contrast_limit_protects_the_sky_beside_stars():
    stars = np.zeros((128, 128))
    stars[16::32, 16::32] = 1e7
    clean = gaussian_filter(stars, 1.6)
    assert worth("contrast-limit", noisy(clean, 7), clean, 7, clean < 0.01) > 1


def test_camera_grain_is_found_in_real_pictures(shared):
    files = paired_files(*(str(shared / "real/polyu" / kind) for kind in ("noisy", "clean")))
    pairs = (np.split(read_unit(pair, 3)[0][:256, :256], 2, -1) for _, *pair in files[::20])
    with without("jpeg"):  # which finds much of the same noise in these
        assert np.mean([worth("camera-grain", *pair) for pair in pairs]) > 0.3


@pytest.mark.parametrize("width", [1, 1.5, 2.5])
def test_a_blurred_picture_is_not_taken_for_camera_grain(photo, width):
    clean = gaussian_filter(photo, width, axes=(0, 1))
    assert worth("camera-grain", blotches(clean, 0.004, 1), clean) > -0.1


def test_doubt_of_low_frequencies_keeps_faint_fibres_under_correlated_noise():
    fibres = np.abs(gaussian_filter(np.random.default_rng(1).normal(size=(192, 192)), (2, 5)))
    clean = 0.3 + 0.03 * fibres / fibres.std()
    assert worth("coarse-doubt", blotches(clean, 0.06, 0.7), clean) > 0.1


def test_faint_colour_noise_goes_to_the_gray_model(photo):
    assert worth("faint-colour", noisy(photo, 1 / 255), photo, 1 / 255) > 0.1


def test_a_soft_picture_that_is_all_texture_is_not_taken_for_camera_grain(shared):
    flowers = read_unit([shared / "data/gb82/flowers-lossless.png"], 3)[0]
    assert estimate_noise(flowers).sigma < 1 / 255
