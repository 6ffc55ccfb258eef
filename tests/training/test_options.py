from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gdl_jax.model.parameters import abstract_model
from gdl_jax.training.options import flatten, load_config
from tests.training.runs import TINY, flags

CONFIGS = Path(__file__).parents[2] / "configs"


def test_options_are_parsed_by_their_type():
    texts = {"steps": "1e3", "noise.sigma": "(5, 50)", "model.tied": "psi,a", "scan": "False"}
    texts |= {"optimizer.clip": "none", "data.train": "2024", "data.symmetries": "4"}
    found = flatten(load_config(str(TINY), texts))
    assert [found[name] for name in texts] == [1000, [5, 50], ["a", "psi"], False, None, "2024", 4]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("gdl_mog3", 192_660),
        ("gdl_mog3_authors", 192_660),
        ("gdl_mog1", 70_980),
        ("cdlnet", 507_000),
        ("cdlnet_small", 64_000),
    ],
)
def test_the_papers_configs_have_its_sizes(name, count):
    config = load_config(str(CONFIGS / f"{name}.py"))
    assert abstract_model(config.model).parameter_count == count
    assert (config.data.train, config.data.batch, config.data.crop) == ("bsd432", 10, 128)


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("[!_]*.py")), ids=lambda path: path.stem)
def test_what_show_prints_can_be_passed_back(gdl, path):
    shown = gdl("train", f"--config={path}", "--show")[1]
    texts = dict(line.removeprefix("--config.").split("=") for line in shown.splitlines())
    assert load_config(str(TINY), texts) == load_config(str(path))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stpes": 3}, "--config.steps"),
        ({"crop": 3}, "--config.data.crop"),
        ({"data__trian": "x"}, "--config.data.train"),
        ({"steps": "many"}, "whole number"),
        ({"steps": 0}, "steps must be positive"),
        ({"model__size": 6}, "must be odd"),
        ({"noise__sigma": -5}, "negative"),
        ({"data__crop": 64}, "smaller than the 64×64 crop"),
        ({"data__train": "bsd423"}, "no such folder as bsd423; named sets: bsd432"),
        ({"model__tied": "a", "optimizer__method": "soap"}, "method=adam"),
        ({"data__halved": 0.5, "loss": "sure"}, "data.halved"),
        ({"teacher": "color"}, "teacher is for 3 channels"),
        ({"start_from": "nothing.npz"}, "no such model file"),
    ],
)
def test_a_bad_option_gets_one_line(refused, folder, tmp_path, options, cause):
    assert cause in refused("train", *flags(tmp_path, folder, **options))
    assert not (tmp_path / "model.npz").exists()


def test_an_empty_folder_or_a_false_picture_gets_one_line(refused, tmp_path):
    words = flags(tmp_path / "run", tmp_path / "data")
    (tmp_path / "data").mkdir()
    assert "no pictures" in refused("train", *words)
    Image.fromarray(np.zeros((20, 20), np.uint8)).save(tmp_path / "data/good.png")
    (tmp_path / "data/notes.png").write_text("not a picture")
    assert "notes.png" in refused("train", *words)
