import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
# Set before JAX or tfds is imported, here and in every process that a test starts.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["NO_GCE_CHECK"] = "true"
os.environ["GDL_MIRROR"] = "http://127.0.0.1:9"  # no test may download from anywhere else
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(ROOT / ".pytest_cache" / "compiled")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["JAX_NUM_CPU_DEVICES"] = "1"
os.environ["JAX_COORDINATOR_BIND_ADDRESS"] = "127.0.0.1:29517"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=1"  # compiles faster
gc.set_threshold(100_000)  # tracing makes many objects, and each collection visits JAX's caches

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module", autouse=True)
def unoptimised_if_tiny(request):
    """These tests compile many programs and hardly run them."""
    import jax

    tiny = request.path.parent.name in ("model", "training", "data", "weights")
    jax.config.update("jax_disable_most_optimizations", tiny)
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = str(tiny)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files (golden/, images/, data/), which are not in the repository."""
    if "GDL_TEST_FILES" not in os.environ:
        pytest.skip("set GDL_TEST_FILES to a folder holding golden/, images/ and data/")
    return Path(os.environ["GDL_TEST_FILES"])


@pytest.fixture(scope="session")
def photo():
    """A 120×124 colour photograph in [0, 1]."""
    from gdl_jax.data.named import builtin_files
    from gdl_jax.images import read_unit

    return read_unit(builtin_files()[:1], 3)[0][60:180, 160:284]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A folder of six 48×56 gray photographs."""
    from gdl_jax.data.named import builtin_files
    from gdl_jax.images import read_unit, write_png

    path = tmp_path_factory.mktemp("pictures")
    for file in builtin_files()[:6]:
        write_png(path / f"{file.stem}.png", read_unit([file], 1)[0][100:148, 200:256])
    return path


@pytest.fixture
def gdl(capsys):
    """Run the command in this process, and give its exit status, output and errors."""
    from gdl_jax.cli import main

    def run(*words):
        capsys.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(gdl):
    """Run a command that must fail with one line, and give the line."""

    def run(*words):
        status, _, errors = gdl(*words)
        assert status != 0
        assert len(errors.strip().splitlines()) == 1, errors
        return errors

    return run
