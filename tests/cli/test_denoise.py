import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from gdl_jax import denoise, save
from gdl_jax.images import open_picture
from tests.support import noisy, psnr, small_model


@pytest.fixture
def picture(photo, tmp_path):
    Image.fromarray(np.uint8(noisy(255 * photo[..., 1], 15).clip(0, 255))).save(tmp_path / "in.png")
    return tmp_path / "in.png"


def pixels(path):
    return np.asarray(Image.open(path))


def test_no_flags_denoise_report_and_save_the_residual(gdl, picture, photo, tmp_path):
    status, said, _ = gdl(
        "denoise", picture, "-o", tmp_path / "out.png", "--residual", tmp_path / "r.tif"
    )
    assert status == 0
    assert float(said.split("σ ")[1].split(",")[0]) == pytest.approx(15, rel=0.1)
    result = pixels(tmp_path / "out.png")
    assert psnr(result, 255 * photo[..., 1], 255) > 30
    np.testing.assert_array_equal(result + tifffile.imread(tmp_path / "r.tif"), pixels(picture))


def test_nothing_is_overwritten_unless_asked(gdl, refused, picture):
    before = pixels(picture)
    assert "--overwrite" in refused("denoise", picture, "-o", picture)
    np.testing.assert_array_equal(pixels(picture), before)
    assert gdl("denoise", picture, "-o", picture, "--overwrite", "--sigma=15")[0] == 0
    np.testing.assert_array_equal(pixels(picture), denoise(before, 15))


def test_bad_input_gets_one_line_and_writes_nothing(refused, picture, tmp_path):
    (tmp_path / "text.png").write_text("hello")
    (tmp_path / "empty").mkdir()
    np.save(tmp_path / "unit.npy", pixels(picture) / 255)
    save(small_model(), tmp_path / "cut.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "cut.npz").read_bytes()[:900])
    before, out = set(tmp_path.iterdir()), ("-o", tmp_path / "out.tif")
    assert "text.png" in refused("denoise", tmp_path / "text.png", *out)
    assert "gone.png" in refused("denoise", tmp_path / "gone.png", *out)
    assert "no pictures" in refused("denoise", tmp_path / "empty", *out)
    assert "negative" in refused("denoise", picture, *out, "--sigma", "-3")
    assert "truncated" in refused("denoise", picture, *out, "--model", tmp_path / "cut.npz")
    assert "units" in refused("denoise", tmp_path / "unit.npy", *out, "--sigma=25")
    assert "use .tif" in refused("denoise", tmp_path / "unit.npy", "-o", tmp_path / "out.jpg")
    assert "--sgima" in refused("denoise", picture, *out, "--sgima=3")
    assert set(tmp_path.iterdir()) == before


def test_a_folder_goes_on_past_a_bad_file_and_skips_its_own_output(gdl, picture, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/last.png").write_bytes(picture.read_bytes())
    (tmp_path / "broken.png").write_bytes(picture.read_bytes()[:400])
    for _ in range(2):
        status, _, errors = gdl("denoise", tmp_path, "-o", tmp_path / "out", "--overwrite")
        assert status == 1
        assert "1 of 3 files failed" in errors and "broken.png" in errors.splitlines()[-1]
    written = {
        file.relative_to(tmp_path / "out").as_posix() for file in (tmp_path / "out").rglob("*.*")
    }
    assert written == {"in.png", "deep/last.png"}


def test_sixteen_bit_colour_keeps_neighbouring_levels_apart(gdl, tmp_path):
    image = np.full((40, 40, 3), 1000, np.uint16)
    image[:, 20:] = 1001
    imagecodecs.imwrite(tmp_path / "in.png", image)
    gdl("denoise", tmp_path / "in.png", "-o", tmp_path / "out.png")
    np.testing.assert_array_equal(imagecodecs.imread(tmp_path / "out.png"), image, strict=True)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_survives(gdl, photo, tmp_path, mode):
    alpha = np.arange(photo[..., 0].size).reshape(photo.shape[:2]) % 2
    image = Image.fromarray(np.uint8(255 * np.dstack([noisy(photo, 0.05).clip(0, 1), alpha])))
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / "in.png")
    gdl("denoise", tmp_path / "in.png", "-o", tmp_path / "out.png")
    before, after = (
        np.asarray(Image.open(tmp_path / n).convert("RGBA")) for n in ("in.png", "out.png")
    )
    np.testing.assert_array_equal(after[..., 3], before[..., 3])
    assert after[..., :3].mean() == pytest.approx(before[..., :3].mean(), abs=1)


def test_a_jpeg_keeps_its_orientation_and_profile_and_sigma_0_its_pixels(gdl, picture, tmp_path):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[274] = 6
    Image.open(picture).convert("RGB").save(tmp_path / "in.jpg", exif=exif, icc_profile=profile)
    for name, sigma in (("out.jpg", 15), ("same.jpg", 0)):
        gdl("denoise", tmp_path / "in.jpg", "-o", tmp_path / name, "--sigma", sigma)
        result = Image.open(tmp_path / name)
        assert (result.size, result.getexif()[274], result.info["icc_profile"]) == (
            (124, 120),
            6,
            profile,
        )
        assert np.array_equal(result, pixels(tmp_path / "in.jpg")) == (sigma == 0)


def test_each_plane_of_a_hyperstack_stays_in_its_place(gdl, tmp_path):
    levels = 1000 * np.arange(1, 13).reshape(2, 3, 2, 1, 1) * np.ones((16, 16))
    tifffile.imwrite(
        tmp_path / "in.tif", np.uint16(noisy(levels, 50)), imagej=True, metadata={"axes": "TZCYX"}
    )
    assert "12 planes" in gdl("denoise", tmp_path / "in.tif", "-o", tmp_path / "out.tif")[1]
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.series[0].axes == "TZCYX"
        assert np.sqrt(np.mean((file.asarray() - levels) ** 2)) < 25


def test_every_reference_format_keeps_its_layout(gdl, shared, tmp_path, monkeypatch):
    monkeypatch.setattr("gdl_jax.inference.tiling.SIDES", (192,))  # one shape to compile
    save(small_model(thresholds="proportional"), tmp_path / "m.npz")
    source = shared / "images/formats"
    assert gdl("denoise", source, "-o", tmp_path / "out", "--model", tmp_path / "m.npz")[0] == 0
    for file in source.iterdir():
        assert open_picture(tmp_path / "out" / file.name).pages == open_picture(file).pages, file


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "from gdl_jax.cli import main\ntry: main(['--help'])\nexcept SystemExit: pass",
            "jax numpy",
        ),
        ("from gdl_jax import gabor_bank", "flax optax orbax matplotlib PIL scipy"),
        ("from gdl_jax import denoise", "optax orbax matplotlib tensorflow_datasets"),
    ],
)
def test_imports_stay_light(code, unwanted):
    code += f"\nimport sys; assert not set(sys.modules) & {set(unwanted.split())}"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
