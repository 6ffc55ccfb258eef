"""A run either does what its config says, on data that suits it, or says why not."""

import json
import os

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from gdl_jax import Architecture, GdlError, NoiseModel, load, save
from gdl_jax.training import fitness
from gdl_jax.training.config import Config, Noise, Optimizer
from tests.inference.scenes import scene
from tests.support import noisy, small_model
from tests.training.runs import flags, logged


def folder_of(path, pictures):
    path.mkdir()
    for number, picture in enumerate(pictures):
        np.save(path / str(number), picture)
    return path


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Config(loss="l1"), "loss takes mse or sure"),
        (lambda: Config(init="xavier"), "init takes"),
        (lambda: Config(steps=2.5), "whole number"),
        (lambda: Config(seed=10**30), "seed"),
        (lambda: Config(data="folder"), "data takes a Data"),
        (lambda: Config(model=Architecture(gated="no")), "model.gated takes True or False"),
        (lambda: Optimizer(schedule="cosine"), "linear or staircase"),
        (lambda: Optimizer(method="sgd"), "adam or soap"),
        (lambda: Noise(sigma="25"), "noise.sigma takes a number"),
    ],
)
def test_a_config_file_is_checked_like_a_flag(make, cause):
    with pytest.raises(GdlError, match=cause):
        make()


def test_plain_values_take_their_declared_types():
    assert Config(steps=1e3, noise=Noise(sigma=25)) == Config(
        steps=1000, noise=Noise(sigma=(25.0,))
    )


def test_pictures_that_do_not_suit_the_run_are_refused(refused, tmp_path):
    scenes = [np.float32(scene(seed)) for seed in range(3)]
    shuffled = folder_of(tmp_path / "shuffled", [noisy(x, 0.1) for x in scenes[::-1]])
    words = flags(tmp_path / "run", shuffled, data__clean=folder_of(tmp_path / "clean", scenes))
    assert "do not show the same scene" in refused("train", *words)
    faint = folder_of(tmp_path / "faint", [np.uint16(2000 + 31 * x) for x in scenes])
    assert "would bury" in refused("train", *flags(tmp_path / "run", faint))
    grainy = folder_of(
        tmp_path / "grainy", [x + gaussian_filter(noisy(0 * x, 0.2), 0.8) for x in scenes]
    )
    assert "not white" in refused("train", *flags(tmp_path / "run", grainy, loss="sure"))


def test_sure_learns_from_photon_counts(gdl, tmp_path):
    counts = [np.random.default_rng(seed).poisson(40 * scene(seed)) for seed in range(3)]
    words = flags(tmp_path / "run", folder_of(tmp_path / "counts", counts), loss="sure", steps=100)
    assert gdl("train", *words)[0] == 0
    scores = logged(tmp_path / "run", "validation_psnr")
    assert scores[0] + 0.5 < scores[100] < 45


def test_sure_refuses_sparse_counts(refused, tmp_path):
    counts = folder_of(tmp_path / "in", [np.random.default_rng(0).poisson(scene(0))])
    assert "not Gaussian" in refused("train", *flags(tmp_path / "run", counts, loss="sure"))


@pytest.mark.parametrize("across", [1, 12])
def test_sure_refuses_noise_that_varies_with_place(across):
    y = noisy(np.tile(scene(0), across), np.linspace(0.02, 0.12, 128 * across))[..., None]
    with pytest.raises(GdlError, match="loss=sure would learn to keep"):
        fitness.stabilised("uneven", y)


def test_sure_gets_sigma_closely_on_a_soft_picture(monkeypatch):
    y = noisy(np.kron(gaussian_filter(scene(0), 4), np.ones((2, 2))), 0.1)[..., None]
    monkeypatch.setattr(fitness, "estimate_noise", lambda *_, **__: NoiseModel(0.11))
    picture, sigma = fitness.stabilised("soft", y)
    assert sigma == pytest.approx(np.diff(picture, axis=0).std() / 2**0.5, rel=0.01)


def test_sure_refuses_a_sigma_that_makes_its_error_negative(refused, tmp_path):
    pictures = folder_of(tmp_path / "in", [noisy(0.3 + 0.02 * scene(0), 0.01)])
    words = flags(tmp_path / "run", pictures, loss="sure")
    assert "noise is weaker" in refused("train", *words, "--config.data.sigma=50")


def test_a_run_ends_with_three_scores_and_owns_up_to_harm(gdl, folder, tmp_path):
    _, said, errors = gdl("train", *flags(tmp_path / "good", folder))
    start = logged(tmp_path / "good", "validation_psnr")[0]
    assert "The input scores 20." in said and f"starting model {start:.2f}" in said
    assert "worse" not in errors
    save(small_model(layers=1), tmp_path / "poor.npz")
    options = {"start_from": tmp_path / "good", "teacher": tmp_path / "poor.npz", "steps": 10}
    assert (
        "below the starting model" in gdl("train", *flags(tmp_path / "bad", folder, **options))[2]
    )


def test_a_starting_model_brings_its_architecture(gdl, refused, folder, tmp_path):
    save(model := small_model(gated=True), start := tmp_path / "start.npz")
    words = ["train", f"--config.start_from={start}", *flags(tmp_path / "run", folder, steps=2)[1:]]
    for _ in range(2):
        assert gdl(*words)[0] == 0
    assert load(tmp_path / "run").architecture == model.architecture
    assert "cannot become one with layers=1" in refused(*words, "--config.model.layers=1")


@pytest.fixture
def finished(gdl, folder, tmp_path):
    assert gdl("train", *flags(tmp_path, folder))[0] == 0
    return tmp_path


@pytest.mark.parametrize("damage", ["arrays", "checksum"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(gdl, folder, finished, damage):
    weights, files = (
        (finished / "model.npz").read_bytes(),
        list(finished.glob("checkpoints/40/**/*")),
    )
    if damage == "arrays":
        for file in (file for file in files if file.is_file() and file.parent.name == "d"):
            data, middle = file.read_bytes(), file.stat().st_size // 2
            file.write_bytes(data[:middle] + bytes(64) + data[middle + 64 :])
    else:
        (file,) = (file for file in files if file.name == "_CHECKPOINT_METADATA")
        metadata = json.loads(file.read_text())
        metadata["custom_metadata"]["checksum"] += 1
        file.write_text(json.dumps(metadata))
    status, _, errors = gdl("train", *flags(finished, folder))
    assert status == 0 and "is damaged" in errors and "Resuming from step 30" in errors
    assert (finished / "model.npz").read_bytes() == weights


def test_only_what_changes_the_result_stops_a_resume(gdl, refused, folder, finished):
    assert gdl("train", *flags(finished, f"./{os.path.relpath(folder)}/", log_every=7))[0] == 0
    (finished / "config.json").write_text('{"steps": 4')
    assert "config.json is damaged" in refused("train", *flags(finished, folder))
