from unittest.mock import Mock

import jax
import numpy as np
import pytest

from gdl_jax import Architecture, GdlError, apply, denoise, load
from gdl_jax.inference import tile, tiling
from tests.support import noisy, psnr, small_model, uniform


@pytest.fixture(scope="module")
def clean(photo):
    return photo[..., 1]


@pytest.mark.parametrize(
    "shape", [(1, 1), (5, 7), (33, 47), (1, 300), (47, 33, 1), (5, 7, 3), (9, 9, 5)]
)
@pytest.mark.parametrize("sigma", [None, 20])
def test_small_pictures_keep_their_shape_and_type(shape, sigma):
    image = np.uint8(noisy(np.full(shape, 120), 20))
    before = image.copy()
    result = denoise(image, sigma)
    assert (result.shape, result.dtype) == (shape, np.uint8)
    assert np.array_equal(image, before)
    if shape[0] * shape[1] > 250:
        assert result.std() < 0.5 * image.std()


@pytest.mark.parametrize("sigma", [1, 5, 25, 75])
@pytest.mark.parametrize("colour", [False, True])
def test_the_bundled_models_beat_their_input_at_every_level(photo, clean, sigma, colour):
    picture = photo if colour else clean
    y = noisy(picture, sigma / 255)
    gain = {1: 0.1, 5: 2, 25: 8, 75: 13}[sigma]
    assert psnr(denoise(y, sigma / 255), picture) > psnr(y, picture) + gain


@pytest.mark.parametrize(("sigma", "gain"), [(2, 0.3), (25, 7.5)])
def test_the_bundled_mog3_is_the_papers_network_and_denoises(clean, sigma, gain):
    model, y = load("gdl_mog3"), noisy(clean[:64, :64], sigma / 255)
    assert model.architecture == Architecture()
    assert psnr(denoise(y, sigma / 255, model), clean[:64, :64]) > psnr(y, clean[:64, :64]) + gain


def test_a_gray_model_denoises_colour(photo):
    y = noisy(photo, 0.1)
    assert psnr(denoise(y, 0.1, "gray"), photo) > psnr(y, photo) + 9


def test_gray_saved_as_rgb_gives_the_gray_result(clean):
    y = noisy(clean, 0.05)
    np.testing.assert_array_equal(denoise(np.dstack([y] * 3)), np.dstack([denoise(y)] * 3))


def test_alpha_is_kept(photo):
    rgba = np.dstack([noisy(photo, 0.1), uniform(*photo.shape[:2])])
    result = denoise(rgba, 0.1)
    np.testing.assert_array_equal(result[..., 3], rgba[..., 3])
    np.testing.assert_array_equal(result[..., :3], denoise(rgba[..., :3], 0.1))


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("uint8", 1, 0),
        ("uint16", 15, 200),
        (">i2", 100, -20000),
        ("int64", 1000, 10**12),
        ("float32", 1e-6 / 255, 0),
        ("float32", 40, 0),
        ("float64", 1e-3, 1e4),
    ],
)
@pytest.mark.parametrize("sigma", [None, 12])
def test_units_make_no_difference(clean, dtype, scale, offset, sigma):
    levels = np.rint(np.float64(noisy(40 + 170 * clean, 12)).clip(0, 255))
    image = (levels * scale + offset).astype(dtype)
    result = denoise(image, sigma and sigma * scale)
    assert result.dtype == image.dtype
    rounding = 0 if image.dtype.kind == "f" else 0.5 / scale
    np.testing.assert_allclose(
        (np.float64(result) - offset) / scale, denoise(levels, sigma), atol=rounding + 0.01
    )


def test_a_small_twelve_bit_picture_is_not_blanked():
    ramp = np.linspace(100, 4095, 32 * 32).reshape(32, 32)
    image = np.uint16(noisy(ramp, 40).clip(100, 4095))
    assert psnr(denoise(image), ramp) >= psnr(image, ramp)
    assert psnr(denoise(image, 40), ramp) > psnr(image, ramp) + 4


@pytest.mark.parametrize("sigma", [None, 800])
def test_saturated_areas_neither_wrap_nor_tint(photo, sigma):
    image = np.uint16(noisy(5000 + 30000 * photo, 800))
    image[:, 62:] = 65535
    result = denoise(image, sigma)
    assert (result[:, 68:] == 65535).all()
    assert result[:, 62:].min() > 62000
    assert np.abs(result[:, :62].mean((0, 1)) - image[:, :62].mean((0, 1))).max() < 100


def test_noise_far_below_the_models_own_error_is_not_made_worse(clean):
    y = noisy(clean, 1e-5)
    assert psnr(denoise(y, 1e-5), clean) > psnr(y, clean) - 1


@pytest.mark.parametrize("sigma", [None, 0.05])
def test_nan_and_infinity_stay_where_they_are(clean, sigma):
    y = noisy(clean, 0.05)
    holed = y.copy()
    holed[0, 0], holed[50, 60], holed[90, 7], holed[20:23, 100] = np.nan, np.inf, -np.inf, np.nan
    result, finite = denoise(holed, sigma), np.isfinite(holed)
    np.testing.assert_array_equal(result[~finite], holed[~finite])
    assert psnr(result[finite], clean[finite]) > psnr(denoise(y, sigma), clean) - 0.1


def test_zero_changes_nothing_and_strength_scales_sigma(clean):
    y = noisy(clean, 0.05)
    np.testing.assert_array_equal(denoise(y, 0), y)
    np.testing.assert_array_equal(denoise(y, 0.025, strength=2), denoise(y, 0.05))


def test_the_ensemble_helps(clean):
    y = noisy(clean, 0.1)
    assert psnr(denoise(y, 0.1, ensemble=True), clean) > psnr(denoise(y, 0.1), clean)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (uniform(8, 8), {"sigma": 25}, "own units, where 25 of 255 is 0.098"),
        (uniform(8, 8), {"sigma": -1}, "not negative"),
        (uniform(8, 8), {"sigma": np.nan}, "finite"),
        (uniform(8, 8), {"model": "color"}, "3 channels"),
        (uniform(8), {}, r"\(H, W\)"),
        (uniform(8, 8) > 0, {}, "bool"),
    ],
)
def test_bad_input_names_its_cause(image, options, cause):
    with pytest.raises(GdlError, match=cause):
        denoise(image, **options)


@pytest.mark.parametrize("shape", [(31, 47, 1), (50, 29, 1)])
@pytest.mark.parametrize(
    "kind",  # the last is wide enough for bands, of which the blank ones are skipped
    [
        {},
        {"gated": True, "context": 3},
        {"gated": True, "context": 4, "turned": True, "subbands": 600},
    ],
    ids=str,
)
def test_padding_to_a_compiled_shape_is_exact(shape, kind):
    model, y = small_model(stride=3, **kind), uniform(*shape)
    expected = apply(model, y, 0.1).clip(y.min(), y.max())
    np.testing.assert_allclose(denoise(y, 0.1, model), expected, atol=1e-5)


@pytest.mark.parametrize("colour", [False, True])
def test_tiles_agree_with_the_whole_to_a_quarter_level(monkeypatch, colour):
    ramp = np.add.outer(np.arange(257), np.arange(259))[..., None] / 516 * np.ones(1 + 2 * colour)
    y, model = noisy(ramp, 50 / 255), load("color" if colour else "gray")
    monkeypatch.setattr(tiling, "SIDES", (128,))
    assert min(map(len, tiling.tilings(258, model.architecture).values())) > 1
    assert np.abs(denoise(y, 50 / 255) - apply(model, y, 50 / 255)).max() < 0.25 / 255


def test_tiles_cover_any_length_once_on_the_stride():
    architecture = load("gray").architecture
    for length in (*range(2, 3000, 14), 100_000):
        for side, spans in tiling.tilings(length, architecture).items():
            assert side in tiling.SIDES
            assert [s.kept.start for s in spans] + [length] == [0] + [s.kept.stop for s in spans]
            assert all(s.read.start % 2 == 0 and s.read.stop - s.read.start <= side for s in spans)
            assert side * len(spans) <= max(256, 2 * length)


def test_mixed_sizes_share_compiled_code(caplog):
    shapes = np.random.default_rng(0).integers(20, 128, (12, 2))
    tile.tile_residual.jitted.clear_cache()
    with jax.log_compiles():
        for shape in shapes:
            denoise(noisy(np.zeros(shape), 1))
    assert 1 <= caplog.text.count("Compiling jit(tile_residual)") <= 3


def test_many_planes_get_a_shape_of_their_own_and_the_same_result(monkeypatch):
    stack = noisy(np.zeros((21, 37, 40)), 1)
    monkeypatch.setattr(tiling, "tile_residual", watched := Mock(wraps=tile.tile_residual))
    result = denoise(stack, 1, axes="YXZ", independent=True)
    assert {call.args[1].shape for call in watched.call_args_list} == {(22, 38, 1)}
    np.testing.assert_allclose(result[..., 7], denoise(stack[..., 7], 1), atol=1e-5)
