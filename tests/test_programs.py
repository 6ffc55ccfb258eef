import jax
import numpy as np
import pytest

from gdl_jax import programs
from tests.support import small_model


@pytest.fixture
def kept(tmp_path):
    before = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    with programs.kept_on_disk():
        jax.config.update("jax_compilation_cache_dir", before)
        yield tmp_path


def run(traces, model, x):
    """As a new process would."""

    def scaled(model, x):
        traces.append(x.shape)
        return x * model.architecture.stride

    return programs.Program(scaled)(model, x).tolist()


def test_a_program_is_traced_once_for_each_shape_architecture_and_version(kept, monkeypatch):
    traces, model = [], small_model(stride=2)
    assert run(traces, model, np.ones(1)) == [2] and run(traces, model, np.full(1, 4.0)) == [8]
    assert len(traces) == 1
    assert run(traces, model, np.ones(2)) == [2, 2]
    assert run(traces, small_model(stride=3), np.ones(1)) == [3]
    monkeypatch.setattr(programs, "_surroundings", lambda: "other sources")
    assert run(traces, model, np.ones(1)) == [2] and len(traces) == 4


def test_a_cache_that_cannot_be_written_is_no_failure(kept):
    (kept / "traced").touch()
    assert run([], small_model(stride=2), np.ones(1)) == [2]
