import json

import jax
import numpy as np
import pytest
from PIL import Image

from gdl_jax import how_trained, load, save
from gdl_jax.training import loop
from tests.support import small_model
from tests.training.runs import flags, logged


def snapshot(workdir):
    return {file: file.read_bytes() for file in workdir.rglob("*") if file.is_file()}


@pytest.fixture
def train(gdl, folder, tmp_path):
    def run(name="run", data=folder, **options):
        status, _, errors = gdl("train", *flags(tmp_path / name, data, **options))
        assert status == 0, errors
        return tmp_path / name

    return run


def sabotage(monkeypatch, damage, when):
    """Apply `damage` to the weights after each step for which `when(step, attempt)` holds."""
    burst = loop._Run._burst

    def damaged(run):
        burst(run)
        if when(run.ledger.step, run.ledger.rollbacks):
            run.state = run._copy(run.state._replace(model=jax.tree.map(damage, run.state.model)))

    monkeypatch.setattr(loop._Run, "_burst", damaged)


def test_a_run_learns_and_leaves_a_model_a_log_and_pictures(train):
    workdir = train()
    scores = logged(workdir, "validation_psnr")
    assert list(scores) == [0, 10, 20, 30, 40]
    assert scores[40] > scores[0] + 0.5
    assert how_trained(workdir)["config"]["data.crop"] == 16
    assert how_trained(workdir)["finished"]
    assert min(load(workdir).tau0.min(), load(workdir).tau1.min()) >= 0
    assert Image.open(workdir / "sample.png").size == (3 * 48, 4 * 48)
    events = b"".join(snapshot(workdir / "tensorboard").values())
    assert all(tag in events for tag in (b"train_psnr", b"sample", b"dictionary", b"\x89PNG"))


def test_another_config_or_a_foreign_model_is_refused_untouched(train, refused, folder):
    workdir = train()
    before = snapshot(workdir)
    assert "seed was 0, is now 3" in refused("train", *flags(workdir, folder, seed=3))
    assert snapshot(workdir) == before
    (workdir / "checkpoints").rename(workdir / "elsewhere")
    assert "cannot be resumed" in refused("train", *flags(workdir, folder))
    assert (workdir / "model.npz").read_bytes() == before[workdir / "model.npz"]


def test_a_run_recorded_before_an_option_existed_had_its_default(train, refused, folder):
    record = train() / "config.json"
    settings = json.loads(record.read_text())
    del settings["model.turned"]
    record.write_text(json.dumps(settings))
    train()
    words = flags(record.parent, folder, model__turned=True)
    assert "model.turned was false, is now true" in refused("train", *words)


@pytest.mark.parametrize("damage", [lambda w: w * np.nan, lambda w: w * 0], ids=["nan", "collapse"])
def test_a_failure_rolls_back_and_lowers_the_rate(train, monkeypatch, damage):
    healthy = train("healthy")
    sabotage(monkeypatch, damage, lambda step, attempt: (step, attempt) == (30, 0))
    workdir = train()
    assert logged(workdir, "rollback_to") == {30: 20}
    assert logged(workdir, "rate")[35] == pytest.approx(0.8 * logged(healthy, "rate")[35])
    assert how_trained(workdir)["validation_psnr"] > logged(workdir, "validation_psnr")[20] - 0.1


def test_repeated_failure_gives_up_and_keeps_the_good_model(gdl, folder, tmp_path, monkeypatch):
    sabotage(monkeypatch, lambda w: w * np.nan, lambda step, _: step > 20)
    status, _, errors = gdl("train", *flags(tmp_path, folder))
    assert status == 1
    assert "gave up after 5 rollbacks to step 20" in errors.splitlines()[-1]
    assert how_trained(tmp_path)["steps"] == 20
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["10", "20"]


@pytest.mark.parametrize(("shrinkage", "realistic"), [("gated", 0), ("garrote", 1)])
def test_black_noiseless_pictures_give_finite_gradients(train, tmp_path, shrinkage, realistic):
    (tmp_path / "black").mkdir()
    Image.new("L", (20, 20)).save(tmp_path / "black/0.png")
    options = {"model__gated": True, "model__shrinkage": shrinkage, "noise__realistic": realistic}
    workdir = train(data=tmp_path / "black", noise__sigma=0, steps=5, **options)
    # Realistic crops may be given spots and photon noise.
    assert logged(workdir, "loss")[5] <= 0.01 * realistic
    assert not logged(workdir, "rollback_to")


def test_a_run_given_minutes_completes_its_schedule(train):
    workdir = train(minutes=0.02, steps=1, checkpoint_every=10**6)
    rates = list(logged(workdir, "rate").values())
    assert how_trained(workdir)["finished"]
    assert how_trained(workdir)["steps"] > 1
    assert max(logged(workdir, "seconds").values()) >= 1.2
    assert rates[-1] < 0.2 * max(rates)


def test_a_run_starts_where_a_smaller_model_ended(train):
    first = train("first")
    grown = train("grown", start_from=first, model__layers=3, model__subbands=12, steps=10)
    assert logged(grown, "validation_psnr")[0] == pytest.approx(
        how_trained(first)["validation_psnr"], abs=1e-3
    )
    assert np.abs(load(grown).synthesis.alpha[:, 8:]).max() > 0


def test_the_authors_recipe_keeps_free_filters_in_the_unit_ball(train):
    recipe = {"rates": "uniform", "rate": 0.02, "schedule": "staircase", "clip": 0.05}
    options = {f"optimizer__{name}": value for name, value in recipe.items()}
    workdir = train(init="random", model__filters="free", data__centre="crop", **options)
    scores = logged(workdir, "validation_psnr")
    assert scores[40] > scores[0] + 3
    assert np.linalg.norm(load(workdir).analysis, axis=(-2, -1)).max() <= 1 + 1e-6


def test_demosaicing_trains_and_is_scored_beside_bilinear(train, gdl, tmp_path, photo):
    (tmp_path / "colour").mkdir()
    Image.fromarray(np.uint8(photo * 255)).save(tmp_path / "colour/0.png")
    options = {
        "model__channels": 3,
        "model__stride": 1,
        "model__subbands": 16,
        "noise__bayer": True,
    }
    workdir = train(
        data=tmp_path / "colour", steps=400, checkpoint_every=400, optimizer__rate=3, **options
    )
    gdl(
        "evaluate", "--model", workdir, "--data", tmp_path / "colour", "--json", tmp_path / "s.json"
    )
    mean = json.loads((tmp_path / "s.json").read_text())["results"][0]["mean"]
    assert mean["psnr"] > mean["bilinear_psnr"] + 1 > 20


def test_sure_and_pairs_learn_what_supervision_does(train, folder, tmp_path):
    (tmp_path / "noisy").mkdir()
    rng = np.random.default_rng(0)
    for file in folder.iterdir():
        clean = np.asarray(Image.open(file)) / 255
        np.save(
            tmp_path / "noisy" / file.stem, np.float32(clean + rng.normal(0, 25 / 255, clean.shape))
        )
    common = {"data__validation": folder, "steps": 200, "checkpoint_every": 200}
    supervised = logged(train("supervised", **common), "validation_psnr")
    assert supervised[200] > supervised[0] + 1
    for name, options in (("sure", {"loss": "sure"}), ("pairs", {"data__clean": folder})):
        workdir = train(name, tmp_path / "noisy", **options, **common)
        assert how_trained(workdir)["validation_psnr"] > supervised[200] - 0.4


def test_a_gs_workdir_reaches_orbax_unmangled(gdl, folder, tmp_path, train, monkeypatch):
    """The bucket is a local folder, and Orbax is handed that once the path has been noted."""
    from etils.epath import backend, gpath

    class Bucket(backend._OsPathBackend):
        def __getattribute__(self, name):
            method = getattr(backend.os_backend, name)
            return lambda path, *a, **k: method(path.replace("gs:/", str(tmp_path)), *a, **k)

    monkeypatch.setattr(gpath._GPath, "_backend", Bucket())
    given, checkpoints = [], loop.Checkpoints

    def noting(directory):
        given.append(str(directory))
        return checkpoints(type(directory)(tmp_path / "bucket/a run/checkpoints"))

    monkeypatch.setattr(loop, "Checkpoints", noting)
    monkeypatch.chdir(tmp_path)
    assert gdl("train", *flags("gs://bucket/a run/", folder))[0] == 0
    assert given == ["gs://bucket/a run/checkpoints"]
    assert [path.name for path in tmp_path.iterdir()] == ["bucket"]
    assert how_trained(tmp_path / "bucket/a run")["steps"] == 40
    assert 40 in logged(tmp_path / "bucket/a run", "loss")
    assert how_trained("gs://bucket/a run/model.npz")["steps"] == 40


def test_checkpoint_format_1_keeps_its_names(train):
    from orbax.checkpoint import v1 as ocp

    with ocp.training.Checkpointer(train() / "checkpoints") as orbax:
        metadata = orbax.metadata(40)
    assert len(metadata.metadata) == 2 * (3 * 10 + 2)
    names = {
        "current/model/analysis/alpha",
        "good/moments/nu/tau1",
        "good/moments/count",
        "current/error",
    }
    assert names <= set(metadata.metadata)
    assert metadata.custom_metadata["format_version"] == 1
    assert metadata.custom_metadata["ledger"]["good_step"] == 40


@pytest.mark.parametrize(
    "model",
    [
        {"model__gated": True},
        {"model__gated": True, "model__turned": True, "model__context": 4},
        {"model__filters": "free"},
    ],
    ids=str,
)
def test_soap_learns(train, model):
    scores = logged(train(optimizer__method="soap", **model), "validation_psnr")
    assert scores[40] > scores[0] + 0.5


def test_a_teacher_is_the_target(train, tmp_path):
    """One that returns only the mean leads the student away from the clean pictures."""
    save(jax.tree.map(np.zeros_like, small_model()), tmp_path / "blank.npz")
    scores = logged(train(teacher=tmp_path / "blank.npz", steps=10), "validation_psnr")
    assert scores[10] < scores[0] - 0.1
    shared = train("shared", teacher=tmp_path / "blank.npz", teacher_share=0.01, steps=10)
    assert logged(shared, "validation_psnr")[10] > scores[0]
