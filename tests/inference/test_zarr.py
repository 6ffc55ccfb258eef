"""Dask arrays and OME-Zarr stores, which ngff-zarr writes and reads back."""

import shlex
import subprocess
import sys
from pathlib import Path

import dask.array as da
import ngff_zarr
import numpy as np
import pytest
import zarr

from gdl_jax import denoise
from gdl_jax.inference import ome_zarr, pieces
from tests.inference.scenes import scene
from tests.support import needs_namespace, noisy

STACK = np.uint16(noisy([[2000 * scene(c)[:48, :64] + 500] * 5 for c in range(2)], 100))  # CZYX


def write_store(path, pixels=STACK, version="0.5"):
    image = ngff_zarr.to_ngff_image(pixels, dims="czyx", scale={"z": 2.0, "y": 0.3, "x": 0.3})
    method = ngff_zarr.Methods.DASK_BIN_SHRINK  # the default first compiles WebAssembly
    levels = ngff_zarr.to_multiscales(image, [{"z": 1, "y": 2, "x": 2}], method, chunks=24)
    levels.metadata.omero = ngff_zarr.compute_omero_from_ngff_image(image)
    ngff_zarr.to_ngff_zarr(path, levels, version=version)
    return path


@pytest.mark.parametrize("chunks", [(1, 1, 48, 64), (2, 3, 17, 20)])
def test_a_dask_array_gives_a_lazy_one_whatever_its_chunks(chunks):
    lazy = denoise(da.from_array(STACK, chunks), axes="CZYX")
    assert isinstance(lazy, da.Array)
    np.testing.assert_array_equal(lazy.compute(), denoise(STACK, axes="CZYX"), strict=True)


def test_pieces_of_a_stack_give_the_result_of_the_whole(monkeypatch):
    monkeypatch.setattr(pieces, "_LEAST_PLANES", 4)
    monkeypatch.setattr(pieces, "_PIXELS", 1)
    y = noisy([scene(0)[:48, :64]] * 11, 0.05)
    lazy = denoise(da.from_array(y))
    assert lazy.numblocks == (3, 1, 1)
    np.testing.assert_array_equal(lazy.compute(), denoise(y))


def test_pieces_of_a_plane_agree_with_the_whole_to_a_quarter_level(monkeypatch):
    monkeypatch.setattr(pieces, "SIDE", 160)
    monkeypatch.setattr(pieces, "_PATCHES", 80)  # so that so small a survey finds the mean
    y = noisy(np.hstack([scene(n)[:40] for n in range(3)]), 0.05)
    lazy = denoise(da.from_array(y), 0.05)
    assert lazy.numblocks == (1, 3)
    assert np.abs(lazy.compute() - denoise(y, 0.05)).max() < 0.25 / 255


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_a_store_keeps_its_metadata_and_gets_a_new_pyramid(gdl, refused, tmp_path, version):
    source, output = (
        write_store(tmp_path / "in.ome.zarr", version=version),
        tmp_path / "out.ome.zarr",
    )
    status, said, errors = gdl("denoise", source, "-o", output)
    assert status == 0 and "axes CZYX" in said, errors
    assert zarr.open_group(output).attrs.asdict() == zarr.open_group(source).attrs.asdict()
    fine, coarse = (level.data.compute() for level in ngff_zarr.from_ngff_zarr(output).images)
    np.testing.assert_array_equal(fine, denoise(STACK, axes="CZYX"), strict=True)
    np.testing.assert_array_equal(coarse, np.rint(fine.reshape(2, 5, 24, 2, 32, 2).mean((3, 5))))
    assert "exists" in refused("denoise", source, "-o", output)
    assert "separate stores" in refused("denoise", source, "-o", source, "--overwrite")


def test_a_stopped_run_carries_on_and_is_no_store_meanwhile(gdl, tmp_path, monkeypatch):
    words = ("denoise", write_store(tmp_path / "in.zarr"), "-o", tmp_path / "out.zarr")
    made, whole = [], ome_zarr._denoised

    def stopping(source, job, piece):
        made.append(channel := piece[0].start)
        result = whole(source, job, piece)
        if channel and made.count(1) == 1:
            raise OSError("stopped")
        return result

    monkeypatch.setattr(ome_zarr, "_denoised", stopping)
    assert gdl(*words)[0] == 1
    assert not (tmp_path / "out.zarr").exists()
    assert not zarr.open_group(tmp_path / "out.zarr.unfinished/store").attrs
    assert gdl(*words)[0] == 0
    assert sorted(made) == [0, 1, 1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.zarr", "out.zarr"]


def test_without_the_extra_it_says_what_to_install(refused, tmp_path, monkeypatch):
    monkeypatch.setattr("gdl_jax.cli.store.find_spec", lambda name: None)
    words = ("denoise", write_store(tmp_path / "in.zarr"), "-o", tmp_path / "out.zarr")
    assert 'pip install "gdl-jax[zarr]"' in refused(*words)


def test_a_cluster_finishes_though_a_worker_is_killed(tmp_path):
    # `distributed` looks for its own address on the network, so it gets one with only loopback.
    needs_namespace("-rn", "ip link set lo up")
    pixels = np.tile(STACK, (4, 1, 1, 1))
    source, output = write_store(tmp_path / "in.zarr", pixels), tmp_path / "out.zarr"
    dask, gdl = (shlex.quote(str(Path(sys.executable).with_name(name))) for name in ("dask", "gdl"))
    worker = f"{dask} worker 127.0.0.1:8786 --host 127.0.0.1 --no-nanny --nthreads 1 --no-dashboard"
    script = f"""
        ip link set lo up; cd {tmp_path}
        {dask} scheduler --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 & a=$!
        {worker} & b=$!
        {worker} & c=$!
        timeout 200 {gdl} denoise {source} -o {output} --scheduler 127.0.0.1:8786 & run=$!
        until ls out.zarr.unfinished/done/* || ! kill -0 $run; do sleep 0.02; done 2> /dev/null
        kill -9 $b; wait $run; status=$?; kill -9 $a $c; exit $status
    """
    result = subprocess.run(["unshare", "-rn", "sh", "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    written = ngff_zarr.from_ngff_zarr(output).images[0].data[-2:].compute()
    np.testing.assert_allclose(written, denoise(STACK, axes="CZYX"), atol=1)
