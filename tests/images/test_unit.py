import numpy as np
import pytest
from PIL import Image

from gdl_jax.errors import GdlError
from gdl_jax.images import read_unit, to_unit, write_png


def test_colour_becomes_exactly_pillows_gray(tmp_path, noise):
    image = Image.fromarray(noise((20, 30, 4)))
    image.save(tmp_path / "in.png")
    expected = np.asarray(image.convert("L"), np.float32)[..., None] / 255
    np.testing.assert_array_equal(read_unit([tmp_path / "in.png"], 1)[0], expected, strict=True)
    np.testing.assert_array_equal(to_unit(np.asarray(image), 1), expected, strict=True)


def test_deep_colour_is_not_rounded():
    gray = to_unit(np.eye(3, dtype=np.uint16)[None], 1, peak=1)
    np.testing.assert_allclose(gray.ravel(), [0.299, 0.587, 0.114], rtol=1e-6)


def test_gray_repeats_and_is_divided_by_the_files_peak(tmp_path):
    (tmp_path / "in.pgm").write_bytes(b"P2 2 1 4095 819 4095")
    np.testing.assert_allclose(read_unit([tmp_path / "in.pgm"], 3)[0], [[[0.2] * 3, [1] * 3]])


def test_cmyk_is_read_as_its_colour(tmp_path):
    Image.new("CMYK", (1, 1), (255, 0, 51, 51)).save(tmp_path / "in.tif")
    np.testing.assert_allclose(
        read_unit([tmp_path / "in.tif"], 3)[0], [[[0, 0.8, 0.64]]], rtol=1e-6
    )


def test_other_shapes_are_refused():
    with pytest.raises(GdlError, match=r"\(2, 8, 8\)"):
        to_unit(np.zeros((2, 8, 8)), 1)


def test_a_preview_clips_and_overwrites(tmp_path):
    write_png(tmp_path / "out.png", np.zeros((4, 4, 3)))
    write_png(tmp_path / "out.png", np.array([[[-1.0], [0.2], [2.0]]]))
    with Image.open(tmp_path / "out.png") as image:
        assert np.asarray(image).tolist() == [[0, 51, 255]]
