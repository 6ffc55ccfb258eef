from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from gdl_jax.images import copy_picture, open_picture, write_like, write_residual

EXACT = [
    *[(".png", dtype, samples) for dtype in ("uint8", "uint16") for samples in (1, 3, 4)],
    *[(".tif", dtype, samples) for dtype in ("int16", "float32") for samples in (1, 3, 4)],
    *[(".pnm", dtype, samples) for dtype in ("uint8", "uint16") for samples in (1, 3)],
    *[(".bmp", "uint8", samples) for samples in (1, 3, 4)],
    (".webp", "uint8", 3),
]


@pytest.mark.parametrize(("suffix", "dtype", "samples"), EXACT)
@settings(derandomize=True, max_examples=6, deadline=None, database=None)
@given(height=st.integers(1, 47), width=st.integers(1, 47))
def test_lossless_formats_are_exact_at_any_size(
    tmp_path_factory, noise, rewrite, suffix, dtype, samples, height, width
):
    data, path = noise((height, width, samples), dtype), tmp_path_factory.mktemp("p") / "in.npy"
    np.save(path, data)
    (page,) = open_picture(rewrite(rewrite(path, f"mid{suffix}"))).read_pages()
    np.testing.assert_array_equal(page, data, strict=True)


def test_16_bit_rgb_png_keeps_neighbouring_values(tmp_path, rewrite):
    data = np.array([[[1000, 1001, 65535], [100, 4095, 0]]], np.uint16)
    imagecodecs.imwrite(tmp_path / "in.png", data)
    np.testing.assert_array_equal(imagecodecs.imread(rewrite(tmp_path / "in.png")), data)


@pytest.mark.parametrize("target", ["out.png", "out.tif", "out.webp"])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "key"])
def test_transparency_is_carried_untouched(tmp_path, noise, rewrite, mode, target):
    path, image = tmp_path / "in.png", Image.fromarray(noise((9, 9, 4)))
    if mode == "key":
        image.convert("RGB").save(path, transparency=image.getpixel((0, 0))[:3])
    else:
        image.convert(mode).save(path)
    out = rewrite(path, target, lambda plane: np.full_like(plane, 77))
    with Image.open(path) as old, Image.open(out) as new:
        before, after = np.asarray(old.convert("RGBA")), np.asarray(new.convert("RGBA"))
    assert before[..., 3].min() < 255
    np.testing.assert_array_equal(after[..., 3], before[..., 3])
    assert (after[..., :3] == 77).all()


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_output_is_close_and_a_copy_is_exact(tmp_path, noise, mode):
    path = tmp_path / "in.jpg"
    Image.fromarray(noise((33, 47, 3))).convert(mode).save(path, quality=70, progressive=True)
    picture = open_picture(path)
    assert (picture.channels, picture.plane_count) == {"RGB": (3, 1)}.get(mode, (1, len(mode)))
    inverted = map(np.invert, picture.read_pages())
    write_like(replace(picture, quality=98), tmp_path / "out.jpg", inverted)
    with Image.open(path) as old, Image.open(tmp_path / "out.jpg") as new:
        assert new.mode == mode
        assert np.abs(255 - np.asarray(old, int) - np.asarray(new)).mean() < 2
    copy_picture(picture, tmp_path / "copy.JPEG")
    assert (tmp_path / "copy.JPEG").read_bytes() == path.read_bytes()


def test_the_format_is_told_by_content(tmp_path, noise):
    Image.fromarray(noise((8, 8, 3))).save(tmp_path / "in.png", "JPEG")
    copy_picture(open_picture(tmp_path / "in.png"), tmp_path / "out.png")
    with Image.open(tmp_path / "in.png") as old, Image.open(tmp_path / "out.png") as new:
        assert new.format == "PNG"
        np.testing.assert_array_equal(new, old)


@pytest.mark.parametrize(
    ("name", "source", "values", "written"),
    [
        ("a.pgm", b"P2 #a\n2 1 4095 10 4095", [10, 4095], b"P5\n#a\n2 1\n4095\n\0\x0b\x0f\xff"),
        ("a.pgm", b"P5\n2 1\n100\n\n\x64", [10, 100], b"P5\n2 1\n100\n\x0b\x64"),
        ("a.ppm", b"P3\n1 1\n255\n1 2 3", [1, 2, 3], b"P6\n1 1\n255\n\2\3\4"),
        ("a.pbm", b"P1\n2 1\n10", [0, 255], b"P4\n2 1\n\xc0"),
    ],
)  # fmt: skip
def test_pnm_keeps_its_maximum(tmp_path, rewrite, name, source, values, written):
    (tmp_path / name).write_bytes(source)
    assert next(open_picture(tmp_path / name).planes()).ravel().tolist() == values
    assert rewrite(tmp_path / name, change=lambda plane: plane + 1).read_bytes() == written


@pytest.mark.parametrize(
    ("shape", "plane", "count"),
    [
        ((5, 7), (5, 7, 1), 1),
        ((5, 7, 1), (5, 7, 1), 1),
        ((5, 7, 4), (5, 7, 3), 1),
        ((3, 5, 7), (5, 7, 1), 3),
        ((2, 3, 5, 7, 3), (5, 7, 3), 6),
    ],
)
def test_npy_shapes(tmp_path, noise, rewrite, shape, plane, count):
    data, path = noise(shape, "float32"), tmp_path / "in.npy"
    data.flat[:2] = np.nan, np.inf
    np.save(path, np.asfortranarray(data.astype(">f4")))
    picture = open_picture(path)
    assert [(p.shape, p.dtype) for p in picture.planes()] == [(plane, np.float32)] * count
    assert (picture.plane_count, picture.peak) == (count, 1.0)
    np.testing.assert_array_equal(np.load(rewrite(path)), data, strict=True)
    np.testing.assert_array_equal(
        imagecodecs.imread(rewrite(path, "out.tif"), index=None).ravel(), data.ravel()
    )


@pytest.mark.parametrize(("dtype", "middle"), [("uint8", 128), ("uint16", 32768)])
def test_residuals(tmp_path, dtype, middle):
    imagecodecs.imwrite(tmp_path / "in.png", np.zeros((1, 4), dtype))
    picture, change = open_picture(tmp_path / "in.png"), np.float32([[-1e6, -2.25, 0.75, 1e6]])
    for name in ("r.png", "r.npy"):
        write_residual(picture, tmp_path / name, [change[..., None]])
    np.testing.assert_array_equal(np.load(tmp_path / "r.npy"), change, strict=True)
    stored = imagecodecs.imread(tmp_path / "r.png")
    assert stored.tolist() == [[0, middle - 2, middle + 1, 2 * middle - 1]]


@pytest.mark.parametrize("unused", [0, 255])
@pytest.mark.parametrize(("mode", "entries"), [("L", 256), ("1", 2)])
def test_a_gray_bmp_is_gray_whatever_its_palettes_unused_bytes(
    tmp_path, noise, rewrite, mode, entries, unused
):
    image = Image.fromarray(noise((5, 9, 1), "uint8")[..., 0]).convert(mode)
    image.save(path := tmp_path / "in.bmp")
    data = bytearray(path.read_bytes())
    data[57 : 54 + 4 * entries : 4] = [unused] * entries
    path.write_bytes(data)
    (page,) = open_picture(path).read_pages()
    np.testing.assert_array_equal(page, np.array(image.convert("L"))[..., None], strict=True)
    with Image.open(rewrite(path, "out.bmp")) as written:
        assert written.mode == "L"


def test_a_bmp_with_a_colour_palette_is_rgb(tmp_path, noise):
    image = Image.fromarray(noise((5, 9, 3), "uint8")).quantize(16)
    image.save(path := tmp_path / "in.bmp")
    (page,) = open_picture(path).read_pages()
    np.testing.assert_array_equal(page, np.array(image.convert("RGB")), strict=True)
