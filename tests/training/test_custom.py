"""The examples of docs/extending.md, and the training step on accelerators."""

import re
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

from gdl_jax import apply, initialise, load
from gdl_jax.inference.tile import tile_residual
from gdl_jax.training import devices, feed, optimizer, step
from gdl_jax.training.options import load_config
from tests.support import small_model, uniform
from tests.training.runs import TINY, flags, logged

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()
HEADER, *EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("number", range(5), ids=re.findall(r"## (.*)", PAGE))
def test_an_example_learns_and_resumes(gdl, folder, tmp_path, number):
    file = tmp_path / "idea.py"
    file.write_text(HEADER.replace('"quick"', repr(str(TINY))) + EXAMPLES[number])
    words = ["train", *flags(tmp_path / "run", folder), f"--config={file}"]
    assert gdl(*words)[0] == 0
    scores, weights = (
        logged(tmp_path / "run", "validation_psnr"),
        (tmp_path / "run/model.npz").read_bytes(),
    )
    assert scores[40] > scores[0] + 0.1
    (tmp_path / "run/checkpoints/40").rename(tmp_path / "discarded")
    assert "Resuming from step 30" in gdl(*words)[2]
    assert (tmp_path / "run/model.npz").read_bytes() == weights
    assert load(tmp_path / "run").parameter_count
    assert "different config" in gdl(*words[:-1])[2]


def test_a_mask_as_an_operator_is_the_mask():
    model, y, mask = (
        small_model(),
        uniform(2, 34, 36, 1),
        np.float32(uniform(34, 36, 1, seed=1) > 0.3),
    )
    masked = apply(model, y, 0.1, mask, mean=0.4)
    operated = apply(model, y * mask, 0.1, operator=lambda x: mask * x, mean=0.4)
    np.testing.assert_allclose(operated, masked, atol=1e-5)


@pytest.mark.parametrize(("platform", "backend"), [("cuda", "gpu"), ("tpu", "tpu")])
def test_training_and_denoising_lower_for_accelerators(monkeypatch, platform, backend):
    config = load_config(
        "gray_real", {"data.train": "builtin", "data.batch": "2", "data.crop": "16"}
    )
    config = replace(config, model=replace(config.model, layers=2, subbands=12))
    mesh, model = devices.make_mesh(), initialise(config.model)
    state = step.State(model, optimizer.initial_moments(config, model), np.float32(0))
    pool, rates = feed.Feed(config, mesh).pool(0), optimizer.learning_rates(config.optimizer, model)
    tile = model, uniform(70, 66, 1), uniform(70, 66), uniform(5, 5, 1, 1), np.r_[9, 9], np.True_
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    for function, arguments in (
        (step.make_step(config, mesh, rates), (state, pool, 0, 0, 0.1)),
        (tile_residual.jitted, tile),
    ):
        text = function.trace(*arguments).lower(lowering_platforms=(platform,)).as_text()
        assert "dot_general" in text and "lapack" not in text
