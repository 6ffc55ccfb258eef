"""The command as a real process, on awkward streams and under signals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import tifffile

from tests.support import noisy

GDL = str(Path(sys.executable).with_name("gdl"))
PICTURE = noisy(np.zeros((40, 40)), 0.1)


def test_any_encoding_and_any_file_name_will_do(tmp_path):
    (tmp_path / "in").mkdir()
    for name in (b"caf\xe9.npy", b"z.npy"):
        np.save(tmp_path / "in" / os.fsdecode(name), PICTURE)
    for words in (["--help"], [tmp_path / "in", "-o", tmp_path / "out"]):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        done = subprocess.run([GDL, "denoise", *words], env=environment, capture_output=True)
        assert done.returncode == 0 and b"sigma" in done.stdout, done.stderr
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_a_closed_pipe_is_no_failure(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        np.save(tmp_path / "in" / name, PICTURE)
    words = [GDL, "denoise", tmp_path / "in", "-o", tmp_path / "out", "--sigma=0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"failed" not in process.stderr.read()
    assert process.returncode == 0 and len(list((tmp_path / "out").iterdir())) == 2


def test_sigterm_leaves_nothing_half_written(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PICTURE)
    script = (
        "import sys, time, gdl_jax.images as images; from gdl_jax.cli import main\n"
        "images.copy_picture = lambda *_, **__: time.sleep(60); sys.exit(main())"
    )
    words = ["denoise", tmp_path / "a.tif", "-o", tmp_path / "b.tif", "--sigma=0"]
    with subprocess.Popen([sys.executable, "-c", script, *words]) as process:
        while not list(tmp_path.glob(".partial*")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 143
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


def test_a_damaged_entry_of_the_compile_cache_is_replaced(tmp_path):
    from gdl_jax import save
    from tests.support import small_model

    save(small_model(layers=1), tmp_path / "model.npz")
    np.save(tmp_path / "a.npy", PICTURE)
    words = [GDL, "denoise", "a.npy", "-o=b.npy", "--sigma=0.1", "--model=model.npz", "--overwrite"]
    options = {"cwd": tmp_path, "env": os.environ | {"JAX_COMPILATION_CACHE_DIR": "cache"}}
    subprocess.run(words, check=True, **options)
    first, cache = np.load(tmp_path / "b.npy"), tmp_path / "cache"
    (compiled,), (traced,) = cache.glob("jit_call-*"), cache.glob("traced/*")
    for entry in (compiled, traced):
        entry.write_bytes(entry.read_bytes()[:100])
    assert not subprocess.run(words, check=True, capture_output=True, **options).stderr
    assert compiled.stat().st_size > 100 and traced.stat().st_size > 100
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), first)
