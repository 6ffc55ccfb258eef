import json
from dataclasses import replace

import numpy as np
import pytest

from gdl_jax import GdlError, apply, generate_filters, how_trained, load, save, untie
from tests.support import assert_trees_close, small_model, uniform


@pytest.fixture
def path(tmp_path):
    save(small_model(), tmp_path / "model.npz", {"steps": 7})
    return tmp_path / "model.npz"


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"filters": "free"},
        {"tied": ("psi", "alpha"), "gated": True},
        {"gated": True, "turned": True, "context": 4},
    ],
)
def test_a_model_comes_back_whole(tmp_path, kind):
    model = small_model(**kind)
    save(model, tmp_path / "any.name", {"steps": 7})
    assert_trees_close(load(tmp_path / "any.name"), model)
    assert how_trained(tmp_path / "any.name") == {"steps": 7}


@pytest.mark.parametrize("derive", [untie, generate_filters])
@pytest.mark.parametrize("kind", [{"tied": ("alpha", "a")}, {"gated": True, "context": 4}], ids=str)
def test_a_derived_model_saves_loads_and_applies(tmp_path, derive, kind):
    model, y = small_model(turned=True, **kind), uniform(9, 12, 1)
    save(derive(model), tmp_path / "m.npz")
    np.testing.assert_allclose(
        apply(load(tmp_path / "m.npz"), y, 0.1), apply(model, y, 0.1), atol=1e-6
    )


@pytest.mark.parametrize(
    ("version", "fields", "gate"),
    [
        (1, {"subbands": 3}, (3, 3)),
        (2, {"subbands": 12, "turned": True}, (3, 12)),
        (3, {"subbands": 12, "turned": True, "context": 4}, (4, 16)),
    ],
)
def test_every_format_stays_readable(tmp_path, version, fields, gate):
    """Written by hand, so that renaming anything in the code fails here."""
    architecture = fields | {"layers": 2, "size": 5, "stride": 2, "channels": 1, "order": 1}
    architecture |= {"filters": "gabor", "tied": [], "thresholds": "adaptive", "gated": True}
    tails = {"alpha": (), "a": (2,), "omega": (2,), "psi": ()}
    shapes = {
        f"{s}/{n}": (2, 3, 1, 1, *t) for s in ("analysis", "synthesis") for n, t in tails.items()
    }
    shapes |= {"tau0": (2, 3), "tau1": (2, 3), "gate": (2, *gate)}
    shapes["lateral"] = (2, 3, fields["subbands"])
    arrays = {name: np.full(shape, i, np.float32) for i, (name, shape) in enumerate(shapes.items())}
    header = {"format_version": version, "architecture": architecture, "training": {}}
    np.savez(tmp_path / "model.npz", header=json.dumps(header), **arrays)
    model = load(tmp_path)
    assert (model.synthesis.omega == 6).all() and (model.gate == 10).all()


@pytest.mark.parametrize("length", [0, 3, 500, -20])
def test_a_truncated_file_is_named_as_such(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(GdlError, match="truncated"):
        load(path)


def test_a_newer_format_is_refused(path):
    np.savez(path, header=json.dumps({"format_version": 99}))
    with pytest.raises(GdlError, match="format version 99 is newer"):
        load(path)


def test_a_wrong_shape_names_the_leaf_and_both_shapes(path):
    np.savez(path, **dict(np.load(path)) | {"tau1": np.zeros((3, 9))})
    with pytest.raises(GdlError, match=r"tau1 has shape \(3, 9\), not \(3, 8\)"):
        load(path)


def test_saving_overwrites_neither_unasked_nor_with_nan(path):
    before, model = path.read_bytes(), small_model()
    with pytest.raises(GdlError, match="exists"):
        save(model, path)
    with pytest.raises(GdlError, match="NaN"):
        save(replace(model, tau1=model.tau1 * np.nan), path, overwrite=True)
    assert path.read_bytes() == before


def test_a_mistyped_name_suggests_the_bundled_one():
    with pytest.raises(GdlError, match=r"bundled: gray$"):
        load("grey")


def test_a_work_directory_with_a_bundled_name_is_never_mistaken_for_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(small_model(), "gray/model.npz")
    assert load("./gray").architecture.layers == 3
    with pytest.raises(GdlError, match=r"write \./gray"):
        load("gray")
