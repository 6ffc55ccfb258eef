import itertools

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from gdl_jax.errors import GdlError

ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">rated 5</x:xmpmeta>'
SUFFIXES = (".jpg", ".png", ".tif", ".webp")


def save_photo(path, pixels, **options):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Maker", 282: 300.0, 283: 300.0, 296: 2})
    exif[34665] = {34855: 6400, 33434: 0.125, 37500: b"maker note", 40965: {1: "R98"}}
    exif[34853] = {1: "N", 2: (48.0, 51.0, 30.0)}
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    if path.suffix == ".tif":
        exif[700] = XMP
    options |= {
        "exif": exif.tobytes(),
        "icc_profile": ICC,
        "xmp": XMP,
        "pnginfo": text,
        "dpi": (300, 300),
    }
    Image.fromarray(pixels).save(path, **options)


def assert_is_that_photo(path):
    with Image.open(path) as image:
        exif = image.getexif()
        assert (exif[274], exif[271]) == (6, "Maker")
        camera = exif.get_ifd(34665)
        assert (camera[34855], camera[33434], camera[37500]) == (6400, 0.125, b"maker note")
        assert exif.get_ifd(34853) == {1: "N", 2: (48, 51, 30)}
        assert (image.info["icc_profile"], image.info["xmp"]) == (ICC, XMP)
        assert float(image.info.get("dpi", [exif.get(282)])[0]) == pytest.approx(300, abs=0.01)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(SUFFIXES, SUFFIXES)))
def test_photo_metadata_survives_every_conversion(tmp_path, noise, rewrite, source, target):
    save_photo(tmp_path / f"in{source}", noise((10, 14, 3)))
    out = rewrite(tmp_path / f"in{source}", f"out{target}")
    assert_is_that_photo(out)
    assert np.load(rewrite(out, "out.npy")).shape == (10, 14, 3)


def test_nested_exif_survives_a_trip_through_tiff(tmp_path, noise, rewrite):
    save_photo(tmp_path / "in.jpg", noise((10, 14, 3)))
    with Image.open(rewrite(rewrite(rewrite(tmp_path / "in.jpg", "a.tif")), "b.jpg")) as new:
        assert new.getexif().get_ifd(40965) == {1: "R98"}


def test_bigtiff_keeps_exif(tmp_path, noise, rewrite):
    save_photo(tmp_path / "in.tif", noise((10, 14, 3)), big_tiff=True)
    with tifffile.TiffFile(out := rewrite(tmp_path / "in.tif")) as new:
        assert new.is_bigtiff
        assert new.pages[0].tags["ExifTag"].value["ISOSpeedRatings"] == 6400
    assert_is_that_photo(rewrite(out, "out.png"))


def test_a_rotated_photo_is_not_written_where_it_would_show_sideways(tmp_path, noise, rewrite):
    save_photo(tmp_path / "in.jpg", noise((10, 14, 3)))
    with pytest.raises(GdlError, match=r"cannot hold an orientation tag.*use \.png"):
        rewrite(tmp_path / "in.jpg", "out.bmp")


def test_flawed_exif_is_carried_and_does_not_stop_the_pixels(tmp_path, noise, rewrite):
    flawed = b"Exif\0\0II*\0\x08\0\0\0\x09\0short"
    Image.fromarray(noise((8, 8, 3))).save(tmp_path / "in.jpg", exif=flawed, comment="hello")
    data = rewrite(tmp_path / "in.jpg").read_bytes()
    assert flawed in data and b"hello" in data
    assert tifffile.imread(rewrite(tmp_path / "in.jpg", "out.tif")).shape == (8, 8, 3)


def test_mpo_keeps_its_other_pictures(tmp_path, noise, rewrite):
    path, second = tmp_path / "in.jpg", Image.fromarray(noise((9, 11, 3)))
    Image.fromarray(noise((24, 32, 3))).save(path, "MPO", save_all=True, append_images=[second])
    with Image.open(path) as old, Image.open(rewrite(path, change=np.zeros_like)) as new:
        assert (new.n_frames, np.asarray(new).max()) == (2, 0)
        old.seek(1), new.seek(1)
        np.testing.assert_array_equal(new, old)


def test_png_keeps_gamma_and_text(tmp_path, noise, rewrite):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (45455).to_bytes(4))
    chunks.add_text("Title", "cells", zip=True)
    chunks.add_itxt("Scale", "5 µm")
    Image.fromarray(noise((8, 8))).save(tmp_path / "in.png", pnginfo=chunks)
    with Image.open(rewrite(tmp_path / "in.png")) as new:
        assert new.info == {"gamma": 0.45455, "Title": "cells", "Scale": "5 µm"}


def test_exif_stored_as_png_text_is_understood(tmp_path, noise, rewrite):
    exif, chunks = Image.Exif(), PngImagePlugin.PngInfo()
    exif[274] = 8
    block = exif.tobytes()
    chunks.add_text("Raw profile type exif", f"\nexif\n{len(block):8}\n{block.hex()}\n", zip=True)
    Image.fromarray(noise((8, 8))).save(tmp_path / "in.png", pnginfo=chunks)
    with Image.open(rewrite(tmp_path / "in.png", "out.jpg")) as new:
        assert new.getexif()[274] == 8
