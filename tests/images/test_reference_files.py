"""Real files from many programs, against the hashes in their manifest."""

import csv
import hashlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from gdl_jax.images import copy_picture, open_picture, write_like, write_residual
from gdl_jax.images.metadata import metadata_of


@pytest.fixture(scope="module")
def files(shared):
    with (shared / "images/MANIFEST.tsv").open() as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if r["path"].startswith("formats/")]
    assert rows
    return [(shared / "images" / row["path"], row) for row in rows]


def digest(pages):
    data = b"".join(page.astype(page.dtype.newbyteorder("<")).tobytes() for page in pages)
    return hashlib.sha256(data).hexdigest()


def test_every_file_reads_as_the_manifest_says(files):
    for path, row in files:
        picture = open_picture(path)
        found = picture.width, picture.height, len(picture.pages), picture.dtype.name
        assert found == (int(row["width"]), int(row["height"]), int(row["pages"]), row["dtype"])
        assert digest(picture.read_pages()) == row["sha256_pixels"], path.name


def test_every_file_round_trips(files, tmp_path):
    for path, row in files:
        source, out = open_picture(path), tmp_path / path.name
        write_like(source, out, source.read_pages())
        result = open_picture(out)
        assert (result.pages, result.shape) == (source.pages, source.shape), path.name
        assert metadata_of(result) == metadata_of(source), path.name
        if source.format == "jpeg":
            error = next(result.read_pages()).astype(int) - next(source.read_pages())
            assert np.abs(error).mean() < 1, path.name
            copy_picture(source, out, overwrite=True)
        assert digest(result.read_pages()) == row["sha256_pixels"], path.name


def test_tiffs_look_the_same_to_tifffile(files, tmp_path):
    for path, row in files:
        if not row["sha256_tifffile_asarray"] or "palette TIFF" in row["awkward"]:
            continue
        source, out = open_picture(path), tmp_path / path.name
        write_like(source, out, source.read_pages())
        with tifffile.TiffFile(path) as old, tifffile.TiffFile(out) as new:
            assert digest([new.asarray()]) == row["sha256_tifffile_asarray"], path.name
            assert new.series[0].axes == old.series[0].axes
            assert new.ome_metadata == old.ome_metadata
            np.testing.assert_equal(new.imagej_metadata, old.imagej_metadata)
            for name in ("bitspersample", "photometric", "colormap", "resolution", "iccprofile"):
                np.testing.assert_equal(getattr(new.pages[0], name), getattr(old.pages[0], name))


def test_every_file_converts_to_tiff_and_has_a_residual(files, tmp_path):
    for path, row in files:
        source, out = open_picture(path), tmp_path / "out.tif"
        write_like(source, out, source.read_pages(), overwrite=True)
        assert digest(open_picture(out).read_pages()) == row["sha256_pixels"], path.name
        old, new = metadata_of(source), metadata_of(open_picture(out))
        assert (new.icc, new.xmp, new.orientation) == (old.icc, old.xmp, old.orientation)
        halves = (np.full(plane.shape, -0.5, np.float32) for plane in source.read_pages())
        write_residual(source, out, halves, overwrite=True)
        assert open_picture(out).shape == source.shape, path.name
        assert (next(open_picture(out).planes()) == -0.5).all(), path.name


def test_a_rotated_palette_tiff_becomes_a_rotated_colour_png(shared, tmp_path):
    copy_picture(open_picture(shared / "images/formats/poppies.tif"), tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as image:
        assert (image.mode, image.size, image.getexif()[274]) == ("RGB", (1008, 756), 6)
