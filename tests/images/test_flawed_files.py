"""Files as other programs really write them."""

import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from gdl_jax import GdlError
from gdl_jax.images import open_picture

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def pixels_of(path):
    return list(open_picture(path).read_pages())


def with_chunk(path, kind, data):
    chunk = len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
    whole = path.read_bytes()
    at = whole.index(b"IDAT") - 4
    path.write_bytes(whole[:at] + chunk + whole[at:])


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}], ids=str
)
def test_a_jpeg_that_was_cut_and_closed_is_refused(tmp_path, options):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", **options)
    whole = path.read_bytes()
    assert pixels_of(path)[0].shape == RGB.shape
    for share in (0.6, 0.9):
        path.write_bytes(whole[: int(share * len(whole))] + b"\xff\xd9")
        with pytest.raises(GdlError, match=r"truncated|damaged"):
            pixels_of(path)


@pytest.mark.parametrize("names", ["tif jpg webp", "tif png", "tif avif tif"])
def test_text_that_is_not_ascii_survives(tmp_path, rewrite, names):
    notice = "© José".encode()
    tags = [(33432, "s", 0, notice, True)]
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, extratags=tags, resolution=(300, 300))
    for suffix in names.split()[1:]:
        path = rewrite(path, f"b.{suffix}")
        assert notice in path.read_bytes()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_avif_is_read_and_written(tmp_path, rewrite, photo, mode):
    Image.fromarray(np.uint8(255 * photo)).convert(mode).save(tmp_path / "a.png")
    (before,), (after,) = map(
        pixels_of, (tmp_path / "a.png", rewrite(tmp_path / "a.png", "b.avif"))
    )
    assert np.abs(after[..., :3] - np.float32(before[..., :3])).mean() < 2


def test_a_transparency_mask_is_carried_along(gdl, tmp_path):
    mask = RGB[..., 0] > 100
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(RGB, metadata=None)
        writer.write(mask, photometric="mask", subfiletype=4, metadata=None)
    assert gdl("denoise", tmp_path / "a.tif", "-o", tmp_path / "b.tif", "--sigma=30")[0] == 0
    with tifffile.TiffFile(tmp_path / "b.tif") as written:
        assert written.pages[1].is_mask
        np.testing.assert_array_equal(written.pages[1].asarray(), mask, strict=True)


def test_a_resolution_unit_of_zero_is_none(tmp_path, rewrite):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, resolution=(3, 3))
    with tifffile.TiffFile(path, mode="r+") as tif:
        tif.pages[0].tags["ResolutionUnit"].overwrite(0)
    for name in ("b.tif", "b.png"):
        np.testing.assert_array_equal(pixels_of(rewrite(path, name))[0], RGB)


def test_a_slice_that_kept_its_stacks_description_is_one_picture(tmp_path, rewrite):
    description = "ImageJ=1.53\nimages=50\nslices=50\n"
    tifffile.imwrite(
        path := tmp_path / "a.tif", RGB[..., 0], description=description, metadata=None
    )
    np.testing.assert_array_equal(pixels_of(rewrite(path)), [RGB[..., :1]])


def test_widened_samples_lose_the_old_limits_and_type(tmp_path, rewrite):
    tags = [(281, "H", 1, 1, True)]
    tifffile.imwrite(tmp_path / "a.ome.tif", RGB[..., 0] > 99, extratags=tags)
    with tifffile.TiffFile(rewrite(tmp_path / "a.ome.tif")) as written:
        assert 281 not in written.pages[0].tags and 'Type="uint8"' in written.ome_metadata


def test_an_inverted_display_in_imagej_leaves_the_numbers(tmp_path, rewrite):
    counts = 16 * np.uint16(RGB[..., 0])
    options = {"description": "ImageJ=1.53\n", "metadata": None, "photometric": "miniswhite"}
    tifffile.imwrite(tmp_path / "a.tif", counts, **options)
    np.testing.assert_array_equal(np.load(rewrite(tmp_path / "a.tif", "b.npy")), counts)


def test_only_png_chunks_that_still_hold_are_copied(tmp_path, rewrite):
    Image.fromarray(RGB).save(path := tmp_path / "a.png")
    with_chunk(path, b"prVT", b"of the old pixels")
    with_chunk(path, b"prVt", b"of anything")
    written = rewrite(path).read_bytes()
    assert b"prVt" in written and b"prVT" not in written


def test_alpha_for_more_colours_than_the_palette_has(tmp_path):
    image = Image.fromarray(RGB[..., 0] % 2, "P")
    image.putpalette([1, 2, 3, 4, 5, 6])
    image.save(path := tmp_path / "a.png")
    with_chunk(path, b"tRNS", bytes([10, 20, 30, 40]))
    np.testing.assert_array_equal(pixels_of(path)[0][..., 3], 10 + 10 * (RGB[..., 0] % 2))


def test_a_pgm_of_few_levels_keeps_its_look(tmp_path, rewrite):
    (path := tmp_path / "a.pgm").write_bytes(b"P5 3 1 15 " + bytes([0, 5, 15]))
    assert pixels_of(rewrite(path, "b.png"))[0].ravel().tolist() == [0, 85, 255]
    assert np.load(rewrite(path, "b.npy")).ravel().tolist() == [0, 5, 15]
