import struct
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from gdl_jax.errors import GdlError
from gdl_jax.images import copy_picture, find_pictures, open_picture


def test_find_pictures(tmp_path):
    for name in ("b.PNG", "a/z.tif", "a/._z.tif", ".cache/x.png", "notes.txt", "d.png/e.jpeg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert find_pictures(tmp_path) == [tmp_path / n for n in ("a/z.tif", "b.PNG", "d.png/e.jpeg")]
    (tmp_path / "empty").mkdir()
    for name, cause in (("empty", "no pictures"), ("gone", "not exist"), ("b.PNG", "not a folder")):
        with pytest.raises(GdlError, match=cause):
            find_pictures(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"some notes", "not a PNG")]
)
def test_what_is_no_picture_is_refused(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "in.png").write_bytes(content)
    with pytest.raises(GdlError, match=rf"in\.png: .*{cause}"):
        open_picture(tmp_path / "in.png")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(5), "not a picture"),
        (np.zeros((0, 5)), "no pixels"),
        (np.zeros((5, 5), complex), "complex128"),
        (np.zeros((5, 5), object), "objects"),
    ],
)
def test_arrays_that_are_no_picture_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "in.npy", array)
    with pytest.raises(GdlError, match=cause):
        open_picture(tmp_path / "in.npy")


@pytest.mark.parametrize(
    "kind", ["png", "jpg", "webp", "bmp", "ppm", "npy", "tif", "imagej.tif", "zlib.tif"]
)
def test_a_file_cut_short_is_refused_in_one_line(tmp_path, noise, rewrite, kind):
    path = tmp_path / f"in.{kind}"
    if kind.endswith("tif"):
        options = {"imagej.tif": {"imagej": True}, "zlib.tif": {"compression": "zlib"}}
        tifffile.imwrite(path, noise((5, 16, 16)), **options.get(kind, {}))
    else:
        np.save(tmp_path / "whole.npy", noise((16, 16, 3)))
        rewrite(tmp_path / "whole.npy", path.name)
    whole, before = path.read_bytes(), set(tmp_path.iterdir())
    for size in range(5, len(whole) - 40, 37):
        path.write_bytes(whole[:size])
        with pytest.raises(GdlError, match=rf"\Acannot read \S*in\.{kind}: [^\n]+\Z"):
            copy_picture(open_picture(path), tmp_path / f"out.{kind}")
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("name", ["in.png", "in.webp"])
def test_animations_are_refused(tmp_path, name):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    first.save(tmp_path / name, save_all=True, append_images=[second])
    with pytest.raises(GdlError, match="animated"):
        open_picture(tmp_path / name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "layout"), [("in.png", ">2I"), ("in.jpg", ">2H"), ("in.bmp", "<2I")]
)
def test_the_size_limit_is_ours_and_is_read_from_the_header(tmp_path, name, layout):
    Image.new("L", (77, 77)).save(path := tmp_path / name)
    small, size = path.read_bytes(), struct.Struct(layout)
    path.write_bytes(small.replace(size.pack(77, 77), size.pack(20000, 20000), 1))
    assert open_picture(path).width == 20000
    path.write_bytes(small.replace(size.pack(77, 77), size.pack(30000, 30000), 1))
    with pytest.raises(GdlError, match="30000×30000 is over the limit of 500 megapixels"):
        open_picture(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["in.jpg", "in.webp", "in.bmp", "in.png"])
def test_pillows_size_limit_neither_applies_nor_changes(tmp_path, monkeypatch, name):
    Image.new("RGB", (40, 30)).save(tmp_path / name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    (page,) = open_picture(tmp_path / name).read_pages()
    assert page.shape == (30, 40, 3)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_importing_loads_no_codec_and_no_jax():
    heavy = "{'jax', 'PIL', 'tifffile', 'imagecodecs'}"
    code = f"import sys, gdl_jax.images; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
