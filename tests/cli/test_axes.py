"""A file is denoised as the array of its axes is."""

import numpy as np
import pytest
import tifffile

from gdl_jax import NoiseModel, denoise
from tests.support import noisy

GRAY = {"photometric": "minisblack"}


@pytest.fixture
def run(gdl, tmp_path):
    def denoised(name, *words):
        output = tmp_path / f"out-{name}"
        status, said, errors = gdl("denoise", tmp_path / name, "-o", output, *words)
        assert status == 0, errors
        return (np.load if name.endswith("npy") else tifffile.imread)(output), said + errors

    return denoised


def counts(*shape):
    return np.uint16(noisy(np.full(shape, 500), 30))


@pytest.mark.parametrize("name", ["a.npy", "a.tif"])
@pytest.mark.parametrize(
    ("shape", "axes"), [((6, 40, 40), "QYX"), ((2, 40, 40), "CYX"), ((40, 40, 2), "YXC")]
)
def test_a_bare_array_has_the_same_axes_in_a_file(run, tmp_path, name, shape, axes):
    y = counts(*shape)
    (np.save if name.endswith("npy") else tifffile.imwrite)(tmp_path / name, y)
    result, said = run(name)
    assert f"axes {axes} " in said
    np.testing.assert_array_equal(result, denoise(y), strict=True)
    assert result.std(tuple(axes.index(a) for a in "YX")).max() < 10


@pytest.mark.parametrize(
    ("shape", "options", "given", "axes"),
    [
        ((2, 3, 24, 30), {"imagej": True, "metadata": {"axes": "TCYX"}}, None, "TCYX"),
        ((2, 24, 30), {"ome": True, "metadata": {"axes": "ZYX"}}, None, "ZYX"),
        ((3, 24, 30), {"photometric": "rgb", "planarconfig": "separate"}, "CYX", "CYX"),
        ((3, 24, 30), GRAY, "SYX", "SYX"),
        ((24, 30, 4), {"photometric": "rgb"}, "YXC", "YXC"),
        ((24, 30, 20), GRAY, "YXC", "YXC"),
    ],
)
def test_a_files_own_axes_hold_unless_others_are_given(run, tmp_path, shape, options, given, axes):
    tifffile.imwrite(tmp_path / "a.tif", y := counts(*shape), **options)
    result, said = run("a.tif", "--sigma=30", *(["--axes", given] if given else []))
    assert sorted(said.split("axes ")[1].split()[0]) == sorted(axes)
    np.testing.assert_array_equal(result, denoise(y, 30, axes=axes))


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_float_output_keeps_the_axes_and_the_files_name(run, tmp_path, kind):
    y = np.random.default_rng(0).poisson(1, (2, 40, 40)).astype(np.uint8)
    metadata = {"axes": "CYX", "UUID": "urn:uuid:1"} if kind == "ome" else {"axes": "CYX"}
    tifffile.imwrite(tmp_path / "a.tif", y, metadata=metadata, **{kind: True})
    if kind == "ome":
        xml = tifffile.tiffcomment(tmp_path / "a.tif").replace(
            'PlaneCount="2"/>', 'PlaneCount="2"><UUID FileName="a.tif">urn:uuid:1</UUID></TiffData>'
        )
        tifffile.tiffcomment(tmp_path / "a.tif", xml)
    assert "--dtype float32" in run("a.tif")[1]
    result, said = run("a.tif", "--dtype=float32", "--overwrite")
    assert "--dtype" not in said
    np.testing.assert_array_equal(result, denoise(y, dtype=np.float32), strict=True)
    with tifffile.TiffFile(tmp_path / "out-a.tif") as file:
        assert file.series[0].axes == "CYX"
        if kind == "ome":
            assert 'Type="float"' in file.ome_metadata
            assert 'FileName="out-a.tif"' in file.ome_metadata


def test_a_known_sensor_hot_pixels_and_no_data(run, refused, tmp_path):
    y = counts(40, 40)
    y[9, 9], y[20:23, 5:30] = 9000, 480
    tifffile.imwrite(tmp_path / "a.tif", y, extratags=[(42113, "s", 0, "480", True)])
    result, said = run("a.tif", "--gain=2", "--offset=100", "--read-noise=10", "--hot-pixels")
    assert "1 isolated outlier replaced" in said
    noise = NoiseModel.poisson_gaussian(2, 100, 10)
    np.testing.assert_array_equal(result, denoise(y, noise, hot_pixels=True, no_data=480))
    words = ("denoise", tmp_path / "a.tif", "-o", tmp_path / "b.tif")
    assert "need --gain" in refused(*words, "--offset=3")
    assert "--axes=TYX does not fit" in refused(*words, "--axes=TYX")
    assert "--dtype=uint8 cannot hold" in refused(*words, "--dtype=uint8")


def test_a_picture_that_is_left_alone_is_named(run, tmp_path):
    np.save(tmp_path / "a.npy", counts(9, 9))
    assert "a.npy: there is too little of the picture" in run("a.npy")[1]
