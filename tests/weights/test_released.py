"""Files that released versions wrote."""

import shutil

import numpy as np
import pytest

from gdl_jax import apply, load


@pytest.fixture
def expected(shared):
    return dict(np.load(shared / "released/expected.npz"))


@pytest.mark.parametrize("name", ["format1", "format2", "format3"])
def test_a_model_file_gives_the_result_that_it_gave(shared, expected, name):
    model = load(shared / f"released/{name}.npz")
    np.testing.assert_allclose(apply(model, expected["y"], 0.1), expected[name], atol=1e-5)


def test_a_stopped_run_resumes_to_the_same_model(gdl, shared, expected, tmp_path):
    shutil.copytree(shared / "released/run", tmp_path / "run", copy_function=shutil.copyfile)
    for folder in (tmp_path / "run").glob("**/"):
        folder.chmod(0o755)
    status, said, errors = gdl(
        "train", f"--config={shared}/released/config.py", f"--workdir={tmp_path}/run"
    )
    assert status == 0, errors
    assert "Resuming from step 395" in said + errors
    result = apply(load(tmp_path / "run"), expected["y"], 0.1)
    np.testing.assert_allclose(result, expected["finished"], atol=5e-3)
