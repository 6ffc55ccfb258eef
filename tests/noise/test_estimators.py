import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from gdl_jax import denoise, estimate_noise
from gdl_jax.analysis.pairs import score_pair
from gdl_jax.data.named import builtin_files
from gdl_jax.images import read_unit
from gdl_jax.noise.white import sigma_mad, sigma_pca
from tests.support import noisy, psnr


@pytest.fixture(scope="module")
def scene():
    return read_unit(builtin_files()[:1], 1)[0][:256, 100:356]


@pytest.mark.parametrize("estimate", [sigma_mad, sigma_pca, lambda y: estimate_noise(y).sigma])
@pytest.mark.parametrize("sigma", [0.04, 0.2])
def test_white_noise_is_measured(scene, estimate, sigma):
    assert estimate(noisy(scene, sigma)) == pytest.approx(sigma, rel=0.08)


def test_white_noise_is_called_white_and_signal_independent(scene):
    found = estimate_noise(noisy(scene, 0.1))
    assert found.correlation is None and found.gain is None
    assert str(found).endswith("white")


def test_correlated_noise_is_found_along_its_own_axis_and_removed(scene):
    noise = gaussian_filter(noisy(0 * scene, 1), (0.6, 0.9, 0))
    y = scene + 0.04 * noise / noise.std()
    found = estimate_noise(y)
    lags = found.correlation[12:14, 12:14, 0, 0]
    assert 0.9 < found.sigma / 0.04 < 1.2
    assert lags[0, 1] == pytest.approx(0.73, abs=0.2) and lags[1, 0] < lags[0, 1] - 0.05
    assert psnr(denoise(y), scene) > psnr(denoise(y, estimator="mad"), scene) + 2


def test_shot_noise_is_found_to_follow_brightness(scene):
    y = np.random.default_rng(0).poisson(100 * scene + 3)
    found = estimate_noise(y)
    levels = np.quantile(100 * scene + 3, [0.05, 0.3, 0.7, 0.95])
    np.testing.assert_allclose(found.curve(0)(levels) ** 0.5, levels**0.5, rtol=0.15)
    assert (
        psnr(denoise(y * 1.0), 100 * scene + 3)
        > psnr(denoise(y * 1.0, found.sigma), 100 * scene + 3) + 0.2
    )


def test_a_blank_border_does_not_hide_the_noise(scene):
    framed = np.pad(noisy(scene, 0.05), ((256, 0), (0, 256), (0, 0)))
    assert estimate_noise(framed).sigma == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize("name", ["kodim01", "kodim05", "kodim13"])
def test_texture_is_not_noise(shared, name):
    clean = read_unit([shared / "data/kodak24" / f"{name}.png"], 1)[0]
    assert psnr(denoise(clean), clean) > 40


def test_real_noise_is_removed_with_no_flags(shared):
    files = sorted((shared / "images/real_noise").glob("*_noisy.*"))
    pairs = ((file, file.with_name(file.name.replace("_noisy", "_clean"))) for file in files)
    rows = [next(score_pair("", *pair)) for pair in pairs]
    before, after = (np.array([row[key] for row in rows]) for key in ("noisy_psnr", "psnr"))
    assert len(after) == 8 and (after >= before).all()
    assert after.mean() > 36.5


@pytest.mark.parametrize("seed", range(3))
def test_shot_noise_is_found_where_all_that_is_bright_is_finely_structured(seed):
    rng = np.random.default_rng(seed)
    cells, fibres = (gaussian_filter(rng.normal(size=(192, 192)), width) for width in (20, 1.2))
    cells = (0.4 + cells / cells.std() / 3).clip(0, 1)
    photons = 0.5 + 4 * cells * (1 + 0.7 * fibres / fibres.std()).clip(0)
    found = estimate_noise(rng.poisson(photons))
    np.testing.assert_allclose(found.curve(0)(np.array([1, 3])), [1, 3], rtol=0.35)
