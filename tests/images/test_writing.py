import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image

from gdl_jax.errors import GdlError
from gdl_jax.images import check_writable, open_picture, write_like


def never_pulled():
    pytest.fail("a plane was pulled")
    yield


@pytest.fixture
def picture(tmp_path, noise):
    Image.fromarray(noise((6, 8, 4))).save(tmp_path / "in.png")
    return open_picture(tmp_path / "in.png")


@pytest.mark.parametrize(
    ("shape", "dtype", "photometric", "name", "message"),
    [
        ((6, 8), "uint16", None, "out.jpg", "uint16 values.*use .png"),
        ((6, 8), "int16", None, "out.png", "int16 values.*use .tif"),
        ((6, 8), "float32", None, "out.pgm", "float32 values.*use .tif"),
        ((6, 8, 4), "uint8", "rgb", "out.jpg", "RGB with alpha.*use .png"),
        ((6, 8, 3), "uint8", "rgb", "out.pgm", "RGB.*use .png"),
        ((6, 8, 4), "uint8", "separated", "out.png", "CMYK.*use .tif"),
        ((3, 6, 8), "uint8", "minisblack", "out.png", "3 pages.*use .tif"),
        ((2, 16384), "uint8", None, "out.webp", "longer than 16383.*use .png"),
        ((6, 8), "uint8", None, "out.gif", "must end in one of .png, .tif"),
    ],
)
def test_a_format_too_small_is_refused(tmp_path, shape, dtype, photometric, name, message):
    tifffile.imwrite(tmp_path / "in.tif", np.zeros(shape, dtype), photometric=photometric)
    source = open_picture(tmp_path / "in.tif")
    with pytest.raises(GdlError, match=message):
        write_like(source, tmp_path / name, never_pulled())
    with pytest.raises(GdlError, match=message):
        check_writable(source, tmp_path / name, residual=True)


def test_nothing_is_overwritten_unless_asked(picture):
    (before,) = picture.read_pages()
    with pytest.raises(GdlError, match="exists"):
        write_like(picture, picture.path, never_pulled())
    write_like(picture, picture.path, map(np.invert, picture.read_pages()), overwrite=True)
    (after,) = picture.read_pages()
    np.testing.assert_array_equal(after, ~before)


@pytest.mark.parametrize("name", ["out.png", "out.tif", "out.npy"])
def test_wrong_pages_leave_the_old_file_and_nothing_else(tmp_path, picture, name):
    (tmp_path / name).write_bytes(b"old")
    (page,) = picture.read_pages()
    for pages in ([], [page, page], [page[1:]], [page.astype(float)]):
        with pytest.raises(ValueError, match=r"shorter|longer|expected"):
            write_like(picture, tmp_path / name, pages, overwrite=True)
    assert (tmp_path / name).read_bytes() == b"old"
    assert {path.name for path in tmp_path.iterdir()} == {"in.png", name}


@pytest.mark.parametrize("target", ["out.tif", "out.npy"])
@pytest.mark.parametrize("source", ["in.tif", "in.npy"])
def test_stacks_stream(tmp_path, rewrite, source, target):
    stack, path = np.ones((32, 256, 256), np.float32), tmp_path / source
    (np.save if source == "in.npy" else tifffile.imwrite)(path, stack)
    rewrite(path, target)  # So that imports are not counted.
    tracemalloc.start()
    rewrite(path, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * stack[0].nbytes
