import os

import numpy as np
import pytest
import tifffile
from PIL import Image

from gdl_jax import denoise
from tests.inference.scenes import scene
from tests.support import noisy


@pytest.fixture
def frames(tmp_path):
    """Frames 8 to 11 of a still scene, in the folder `in`."""
    stack = noisy(np.tile(scene(0)[:48, :48], (4, 1, 1)), 0.1)
    (tmp_path / "in").mkdir()
    for number, frame in enumerate(stack, 8):
        tifffile.imwrite(tmp_path / "in" / f"run2_{number}.tif", frame)
    return stack


def test_a_second_run_skips_what_is_finished_but_not_what_is_stale(gdl, tmp_path, frames):
    words = ("denoise", tmp_path / "in", "-o", tmp_path / "out")
    assert gdl(*words)[0] == 0
    (tmp_path / "out" / "run2_9.tif").unlink()
    status, said, _ = gdl(*words)
    assert status == 0 and "Skipped 3 of 4" in said and said.count("->") == 1
    os.utime(tmp_path / "out" / "run2_9.tif", (0, 0))
    status, _, errors = gdl(*words)
    assert status == 1 and "run2_9.tif exists" in errors
    assert gdl("denoise", tmp_path / "in", "-o", tmp_path / "in")[0] == 1


def test_pictures_that_cannot_be_read_are_named(gdl, refused, tmp_path, frames):
    for name in ("a.HEIC", "b.nd2", "run2_8.dng", "notes.txt"):
        (tmp_path / "in" / name).write_bytes(b"something")
    status, said, errors = gdl("denoise", tmp_path / "in", "-o", tmp_path / "out", "--sigma=0")
    assert status == 1 and "2 of 7 files failed" in errors
    assert "heif-convert" in errors and "bfconvert" in errors and "run2_8.dng" in said
    assert "bfconvert" in refused("denoise", tmp_path / "in" / "b.nd2", "-o", tmp_path / "b.tif")


def test_numbered_frames_are_one_stack_on_request(gdl, refused, tmp_path, frames):
    words = ("denoise", tmp_path / "in", "-o", tmp_path / "out", "--stack")
    for _ in range(2):
        status, said, _ = gdl(*words)
        assert status == 0 and "neighbours along T" in said
        written = [tifffile.imread(tmp_path / "out" / f"run2_{n}.tif") for n in range(8, 12)]
        np.testing.assert_array_equal(written, denoise(frames, axes="TYX"))
        (tmp_path / "out" / "run2_10.tif").unlink()
    tifffile.imwrite(tmp_path / "in" / "run3_8.tif", frames[0])
    assert "more than one number" in refused(*words)


def test_overwriting_keeps_permissions_and_links(gdl, tmp_path, frames):
    private, link = tmp_path / "private.tif", tmp_path / "link.tif"
    private.touch(0o600)
    link.symlink_to(private)
    if os.geteuid() == 0:
        os.chown(private, 1234, 1234)
    before = private.stat()
    assert gdl("denoise", tmp_path / "in" / "run2_8.tif", "-o", link, "--overwrite")[0] == 0
    assert link.is_symlink() and tifffile.imread(private).shape == (48, 48)
    assert (private.stat().st_mode, private.stat().st_uid) == (before.st_mode, before.st_uid)


def test_a_jpeg_keeps_its_quality_or_its_bytes(gdl, tmp_path, photo):
    def written(*words):
        assert gdl("denoise", source, "-o", tmp_path / "b.jpg", "--overwrite", *words)[0] == 0
        return tmp_path / "b.jpg"

    source = tmp_path / "a.jpg"
    Image.fromarray(np.uint8(255 * noisy(photo, 0.05).clip(0, 1))).save(source, quality=70)
    with Image.open(source) as before, Image.open(written("--sigma=10")) as after:
        assert (before.quantization, before.layer) == (after.quantization, after.layer)
    assert written("--sigma=10", "--quality=99").stat().st_size > 2 * source.stat().st_size
    assert written("--sigma=0.01").read_bytes() == source.read_bytes()
