import json
import shutil

import numpy as np
import pytest
from PIL import Image

from gdl_jax import apply, bayer_mask, denoise, load
from gdl_jax.analysis.scores import bilinear, ssim
from tests.support import noisy, psnr


@pytest.fixture
def evaluate(gdl, tmp_path):
    def run(*words):
        status, table, errors = gdl(
            "evaluate", *words, "--json", tmp_path / "s.json", "--overwrite"
        )
        assert status == 0, errors
        return table, json.loads((tmp_path / "s.json").read_text())["results"]

    return run


def test_scores_follow_the_protocol_and_repeat(evaluate, folder):
    table, (result,) = evaluate("--data", folder)
    assert evaluate("--data", folder)[1] == [result]
    first = result["images"][0]
    clean = np.asarray(Image.open(folder / first["name"]))[..., None] / 255
    noise = np.random.default_rng([0, 0]).standard_normal(clean.shape, np.float32)
    restored = apply(load("gray"), clean + 25 / 255 * noise, 25 / 255)
    assert first["psnr"] == pytest.approx(psnr(restored, clean), abs=1e-3)
    assert result["mean"]["psnr"] == pytest.approx(
        np.mean([row["psnr"] for row in result["images"]])
    )
    assert result["mean"]["noisy_psnr"] == pytest.approx(20.17, abs=0.1)
    assert f"{result['mean']['psnr']:.2f}" in table.strip().splitlines()[-1]


@pytest.mark.parametrize("estimator", ["auto", "mad", "pca"])
def test_an_estimated_sigma_scores_nearly_as_well(evaluate, folder, estimator):
    true, blind = (
        evaluate("--data", folder, "--estimator", e)[1][0]["mean"]["psnr"]
        for e in ("true", estimator)
    )
    assert 0 < abs(true - blind) < 0.5


def test_a_named_set_is_shown_beside_its_published_figures(evaluate, folder, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path / "bsd68")
    monkeypatch.setenv("GDL_DATA", str(tmp_path))
    table, results = evaluate("--sigma", "25", "30")
    assert "BM3D (published)" in table
    assert (results[0]["published"]["BM3D"], results[1]["published"]) == (28.57, {})


def test_bilinear_interpolation_is_exact_on_a_ramp():
    ramp = np.indices((8, 10)).sum(0)[..., None] * np.float32([1, 2, 3])
    mask = bayer_mask(8, 10)
    np.testing.assert_allclose(bilinear(ramp * mask, mask)[1:-1, 1:-1], ramp[1:-1, 1:-1])


def test_ssim_of_two_flat_pictures_is_its_luminance_term():
    dark, light = np.full((12, 12, 1), 0.2), np.full((12, 12, 1), 0.4)
    assert ssim(dark, light) == pytest.approx((2 * 0.08 + 1e-4) / (0.2 + 1e-4))


def test_a_users_pairs_are_scored_in_any_units(evaluate, refused, folder, tmp_path):
    for name in ("noisy", "unit"):
        (tmp_path / name).mkdir()
    for file in folder.iterdir():
        clean = np.asarray(Image.open(file))
        np.save(tmp_path / f"noisy/{file.stem}.npy", np.uint8(noisy(clean, 20).clip(0, 255)))
        np.save(tmp_path / f"unit/{file.stem}.npy", clean / 255)
    for partners in (folder, tmp_path / "unit"):
        first = evaluate("--data", tmp_path / "noisy", "--clean", partners)[1][0]["images"][0]
        result = denoise(np.load(tmp_path / "noisy" / first["name"]))
        clean = np.asarray(Image.open(folder / first["name"].replace("npy", "png")))
        assert first["psnr"] == pytest.approx(psnr(result, clean, 255))
        assert first["psnr"] > first["blur_psnr"] > first["noisy_psnr"]
    assert "--data" in refused("evaluate", "--clean", folder)
