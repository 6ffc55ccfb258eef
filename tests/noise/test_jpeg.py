import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from gdl_jax import denoise, estimate_noise
from gdl_jax.noise.jpeg import find_quantisation
from gdl_jax.noise.sample import Sample
from tests.support import noisy, psnr


def levels(picture):
    return np.rint(255 * picture.clip(0, 1)).astype(np.uint8)


def as_jpeg(picture, quality):
    file = io.BytesIO()
    Image.fromarray(levels(picture)).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def step(picture):
    found = find_quantisation(Sample(np.atleast_3d(picture)).blocks)
    return found and found.step * found.level


@pytest.mark.parametrize("quality, expected", [(30, 21.2), (50, 12.75), (75, 6.4), (85, 3.9)])
def test_the_step_is_read_from_any_copy_of_the_pixels(photo, quality, expected):
    y = as_jpeg(photo, quality)
    for copy in (y, np.rot90(y[3:, 5:]), as_jpeg(photo[..., 1], quality)):
        assert step(copy) == pytest.approx(expected, rel=0.1)
    assert step(16.0 * y + 100) == pytest.approx(16 * step(y))
    assert step(y / np.float32(255)) == pytest.approx(step(y) / 255, rel=1e-3)


def test_missing_pixels_do_not_hide_the_step(photo):
    y = np.float32(as_jpeg(photo, 50))
    holed = np.where(np.random.default_rng(0).random((*y.shape[:2], 1)) < 0.002, np.nan, y)
    assert estimate_noise(holed).sigma == pytest.approx(estimate_noise(y).sigma, rel=0.2)


@pytest.mark.parametrize("seed", range(12))
def test_no_step_is_found_in_what_was_never_a_jpeg(photo, seed):
    rng, page = np.random.default_rng(seed), Image.new("L", (160, 160), 255)
    pen, size = ImageDraw.Draw(page), int(rng.integers(8, 20))
    for top in range(0, 160, size):
        pen.text((0, top), "Gabor is enough " * 3, 0, font_size=size)
    tiles = np.tile(rng.integers(256, size=(8, 8)), (16, 16))
    squares = np.kron(rng.integers(9, size=(20, 20)), np.ones((seed + 2,) * 2))
    counts = rng.poisson(photo * 2**seed / 10)
    grainy = levels(noisy(photo, seed / 200))
    assert not any(map(step, (np.array(page), tiles, squares, counts, grainy, grainy // 8)))


def test_grain_that_jpeg_wiped_off_the_flat_areas_is_removed_from_the_rest(photo):
    clean = gaussian_filter(photo, 0.8, axes=(0, 1))
    y = as_jpeg(noisy(clean, 0.012), 75)
    assert psnr(denoise(y) / 255, clean) > psnr(y / 255, clean) + 1


@pytest.mark.parametrize("quality", [25, 50, 75])
def test_a_clean_jpeg_comes_nearer_to_its_original_by_a_small_change(photo, quality):
    y = as_jpeg(photo, quality)
    result = denoise(y)
    assert psnr(result, y, 255) > psnr(y / 255, photo) + 3
    assert psnr(result / 255, photo) > psnr(y / 255, photo) + 0.2
