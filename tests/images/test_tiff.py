import numpy as np
import pytest
import tifffile
from PIL import Image

from gdl_jax.errors import GdlError
from gdl_jax.images import copy_picture, open_picture, write_like, write_residual
from gdl_jax.images.formats import tiff_writer
from gdl_jax.images.metadata import metadata_of

GRAY, RGB = {"photometric": "minisblack"}, {"photometric": "rgb"}
LUT = np.arange(768).reshape(3, 256).astype(np.uint8)


def halve(plane):
    return plane / 2 if plane.dtype.kind == "f" else plane // 2


def residual_of(path):
    picture, out = open_picture(path), path.with_name("residual.tif")
    write_residual(picture, out, (-plane.astype(np.float32) for plane in picture.read_pages()))
    return out


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "planes"),
    [
        ((3, 20, 24), "uint16", GRAY, 3),
        ((3, 20, 24), "uint16", {**GRAY, "planarconfig": "separate"}, 3),
        ((20, 24, 5), "int8", {**GRAY, "planarconfig": "contig"}, 5),
        ((3, 20, 24), "uint8", {**RGB, "planarconfig": "separate"}, 1),
        ((2, 20, 24, 3), "float32", {**RGB, "compression": "lzw", "predictor": True}, 2),
        ((20, 24, 4), "uint16", {"photometric": "separated"}, 4),
        ((2, 5, 20, 24), "int16", {"byteorder": ">", "bigtiff": True}, 10),
        ((2, 5, 20, 24), "uint32", {"compression": "zlib", "predictor": True}, 10),
        ((2, 40, 24), "float64", {"tile": (16, 16), "compression": "zstd"}, 2),
        ((2, 20, 24), "float16", {"compression": "packbits", "metadata": None}, 2),
        ((5, 20, 24), "uint16", {"truncate": True, "byteorder": ">"}, 5),
        ((5, 20, 24), "uint16", {"truncate": True, "imagej": True}, 5),
        ((3, 20, 24, 3), "uint8", {"imagej": True}, 3),
        ((3, 20, 24), "uint8", {"imagej": True, "compression": "zlib"}, 3),
        ((2, 20, 24, 3), "uint16", {"ome": True, **RGB}, 2),
        ((4, 20, 24), "uint8", {**RGB, "planarconfig": 2, "metadata": {"axes": "ZYX"}}, 4),
        ((5, 16, 16), "uint8", {"tile": (16, 16)}, 5),
        ((1, 1), "uint8", {}, 1),
        ((5, 1), "uint8", {}, 1),
        ((1, 1, 3), "uint8", RGB, 1),
        ((2, 5, 3), "uint8", GRAY, None),
    ],
)
def test_values_axes_and_storage_are_kept(tmp_path, noise, rewrite, shape, dtype, options, planes):
    data, path = noise(shape, dtype), tmp_path / "in.tif"
    tifffile.imwrite(path, data, **options)
    assert planes in (None, open_picture(path).plane_count)
    with tifffile.TiffFile(path) as old, tifffile.TiffFile(rewrite(path, change=halve)) as new:
        np.testing.assert_array_equal(new.asarray(), halve(data), strict=True)
        assert (new.byteorder, new.is_bigtiff) == (old.byteorder, old.is_bigtiff)
        assert (new.series[0].axes, len(new.pages)) == (old.series[0].axes, len(old.pages))
        for name in ("photometric", "planarconfig", "compression", "tile", "description"):
            assert getattr(new.pages[0], name) == getattr(old.pages[0], name)
    residual = tifffile.imread(residual_of(path))
    np.testing.assert_array_equal(residual, -data.astype(np.float32), strict=True)


@pytest.mark.parametrize("over_4_gb", [False, True])
def test_imagej_hyperstack(tmp_path, noise, rewrite, monkeypatch, over_4_gb):
    if over_4_gb:
        monkeypatch.setattr(tiff_writer, "_BIG", 100)
    data, path = noise((2, 3, 2, 16, 16), "uint16"), tmp_path / "in.tif"
    stated = {"axes": "TZCYX", "spacing": 0.5, "unit": "um", "Info": "37 °C", "LUTs": [LUT, LUT]}
    stated["Ranges"] = (0.0, 9.0, 1.0, 8.0)
    tifffile.imwrite(path, data, imagej=True, byteorder=">", resolution=(8, 4), metadata=stated)
    planes = np.stack(list(open_picture(path).planes()))
    np.testing.assert_array_equal(planes, data.reshape(12, 16, 16, 1))
    out = rewrite(path, change=halve)
    np.testing.assert_array_equal(tifffile.memmap(out), data // 2)  # One block, as ImageJ reads it.
    with tifffile.TiffFile(path) as old, tifffile.TiffFile(out) as new:
        assert (new.series[0].axes, new.pages[0].resolution) == ("TZCYX", (8, 4))
        assert (len(new.pages), new.is_bigtiff) == (1 if over_4_gb else 12, False)
        np.testing.assert_equal(new.imagej_metadata, old.imagej_metadata)
    np.testing.assert_array_equal(np.load(rewrite(path, "out.npy")), data)
    with tifffile.TiffFile(residual_of(path)) as residual:
        assert residual.series[0].axes == "TZCYX"
        assert "Ranges" not in residual.imagej_metadata


def test_ome_stack(tmp_path, noise, rewrite):
    data, path = noise((2, 3, 2, 16, 16), "uint16"), tmp_path / "in.ome.tif"
    tifffile.imwrite(path, data, metadata={"axes": "TZCYX", "PhysicalSizeX": 0.1})
    with tifffile.TiffFile(path) as old, tifffile.TiffFile(rewrite(path, "out.ome.tif")) as new:
        assert new.ome_metadata == old.ome_metadata
        np.testing.assert_array_equal(new.asarray(), data)
    with tifffile.TiffFile(residual_of(path)) as residual:
        assert 'Type="float"' in residual.ome_metadata
        assert (residual.series[0].axes, residual.series[0].shape) == ("TZCYX", data.shape)


def test_a_renamed_ome_file_does_not_point_at_its_source(tmp_path, noise, rewrite):
    data, path = noise((2, 16, 16)), tmp_path / "in.ome.tif"
    tifffile.imwrite(path, data, metadata={"axes": "ZYX"})
    link = '"2"><UUID FileName="in.ome.tif">urn:uuid:1</UUID></TiffData>'
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace('"2"/>', link))
    np.testing.assert_array_equal(tifffile.imread(rewrite(path, "new.ome.tif", halve)), data // 2)
    copy_picture(open_picture(path), tmp_path / "copy.tif")
    assert 'FileName="copy.tif"' in tifffile.tiffcomment(tmp_path / "copy.tif")


def test_pyramid_levels_are_made_from_the_new_pixels(tmp_path, noise, rewrite):
    data, path = noise((2, 32, 48), "uint16"), tmp_path / "in.ome.tif"
    with tifffile.TiffWriter(path) as writer:
        writer.write(data, subifds=1, tile=(16, 16))
        writer.write(data[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    out = rewrite(path, change=halve)
    np.testing.assert_array_equal(tifffile.imread(out), data // 2)
    means = (data // 2).reshape(2, 16, 2, 24, 2).mean((2, 4))
    np.testing.assert_allclose(tifffile.imread(out, level=1), means, atol=1)


def test_pages_that_differ(tmp_path, noise, rewrite):
    pages = [noise((8, 9), "uint16"), noise((5, 6, 3)), noise((5, 6, 3)), noise((7, 7), "float32")]
    path = tmp_path / "in.tif"
    with tifffile.TiffWriter(path) as writer:
        for index, page in enumerate(pages):
            writer.write(page, description=f"page {index}", metadata=None)
    with tifffile.TiffFile(rewrite(path, change=halve)) as new:
        for index, (page, data) in enumerate(zip(new.pages, pages, strict=True)):
            np.testing.assert_array_equal(page.asarray(), halve(data), strict=True)
            assert page.description == f"page {index}"
    with pytest.raises(GdlError, match=r"differ in size or type.*use \.tif"):
        rewrite(path, "out.npy")


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(
    ("shape", "options"),
    [((2, 9, 7), GRAY), ((9, 7, 3), RGB), ((3, 9, 7), {**RGB, "planarconfig": "separate"})],
)
def test_twelve_bits_stay_twelve_bits(tmp_path, noise, rewrite, shape, options, byteorder):
    path = tmp_path / "in.tif"
    tifffile.imwrite(path, noise(shape, "uint16"), bitspersample=12, byteorder=byteorder, **options)
    data = tifffile.imread(path)
    out = rewrite(path, change=lambda plane: plane + 1000)
    assert open_picture(path).peak == open_picture(out).peak == 4095
    np.testing.assert_array_equal(tifffile.imread(out), np.minimum(data + 1000, 4095))


def test_min_is_white_reads_with_black_at_zero_and_keeps_its_alpha(tmp_path, noise, rewrite):
    data, path = noise((6, 7, 2)), tmp_path / "in.tif"
    tifffile.imwrite(path, data, photometric="miniswhite", extrasamples=["unassalpha"])
    (plane,) = open_picture(path).planes()
    np.testing.assert_array_equal(plane[..., 0], 255 - data[..., 0])
    stored = tifffile.imread(rewrite(path, change=np.zeros_like))
    np.testing.assert_array_equal(stored, np.dstack([np.full((6, 7), 255), data[..., 1]]))


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("P", None), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("RGBA", "tiff_lzw")],
)
def test_files_from_libtiff_come_out_as_it_reads_them(tmp_path, rewrite, mode, compression):
    path, seen = tmp_path / "in.tif", {"1": "L", "RGBA": "RGBA"}.get(mode, "RGB")
    ramp = Image.linear_gradient("L").resize((32, 32))
    colour = Image.merge("RGB", [ramp, ramp.rotate(90), ramp.rotate(180)])
    colour.convert(mode).save(path, compression=compression)
    with Image.open(path) as old, Image.open(rewrite(path)) as new:
        assert new.mode == seen
        np.testing.assert_array_equal(new, old.convert(seen))


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}},
        {"resolution": (40000, 20000), "resolutionunit": "centimeter"},
    ],
)
def test_microscope_spacing_reaches_other_formats(tmp_path, noise, rewrite, options):
    tifffile.imwrite(tmp_path / "in.tif", noise((8, 8)), **options)
    for name in ("out.png", "out.jpg", "out.webp", "out.bmp"):
        dpi = metadata_of(open_picture(rewrite(tmp_path / "in.tif", name))).dpi
        assert dpi == pytest.approx((101600, 50800), rel=1e-4)


def test_lab_is_refused_rather_than_misread(tmp_path, noise):
    tifffile.imwrite(tmp_path / "in.tif", noise((8, 8, 3)), photometric="cielab")
    with pytest.raises(GdlError, match="CIELAB; save it as RGB"):
        open_picture(tmp_path / "in.tif")


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("shape", [(9, 8), (5, 9, 8)], ids=str)
def test_imagej_keeps_its_lut_at_every_depth(tmp_path, dtype, shape):
    table = LUT.astype(np.uint16) << 8
    tifffile.imwrite(tmp_path / "in.tif", np.ones(shape, dtype), imagej=True, colormap=table)
    picture = open_picture(tmp_path / "in.tif")
    write_like(picture, tmp_path / "out.tif", picture.read_pages())
    with tifffile.TiffFile(tmp_path / "out.tif") as tif:
        np.testing.assert_array_equal(tif.pages.first.colormap, table)
        assert tif.series[0].shape == shape and tif.series[0].dataoffset


def test_an_infrared_sample_is_kept_and_never_becomes_transparency(tmp_path):
    stored = np.uint8([[[40, 20, 10, 51], [9, 8, 7, 0]]])
    tifffile.imwrite(tmp_path / "in.tif", stored, extrasamples=["unspecified"], **RGB)
    picture = open_picture(tmp_path / "in.tif")
    with pytest.raises(GdlError, match=r"not alpha, as in in\.tif; use \.tif"):
        write_like(picture, tmp_path / "out.png", picture.read_pages())
    for name, read in (("out.tif", tifffile.imread), ("out.npy", np.load)):
        write_like(picture, tmp_path / name, picture.read_pages())
        np.testing.assert_array_equal(read(tmp_path / name), stored)


def test_premultiplied_colours_look_the_same_in_another_format(tmp_path):
    stored = np.uint8([[[40, 20, 10, 51], [0, 0, 0, 0], [9, 8, 7, 255]]])
    tifffile.imwrite(tmp_path / "in.tif", stored, extrasamples=["assocalpha"], **RGB)
    picture = open_picture(tmp_path / "in.tif")
    for name in ("out.png", "out.tif"):
        write_like(picture, tmp_path / name, picture.read_pages())
    straight = [[[200, 100, 50, 51], [0, 0, 0, 0], [9, 8, 7, 255]]]
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), straight)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif"), stored)
