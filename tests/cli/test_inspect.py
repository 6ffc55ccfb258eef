import csv
import json
import re

import numpy as np
import pytest

from gdl_jax import Architecture, GaborParams, gabor_bank, generate_filters, initialise, save
from gdl_jax.analysis.plots import step_sizes
from gdl_jax.analysis.trace import trace
from gdl_jax.images import open_picture
from gdl_jax.inference.settings import Settings
from tests.support import small_model

NAME = "<img src=x>&{{7}}"


def test_the_page_is_offline_keeps_names_as_text_and_holds_the_atoms(gdl, folder, tmp_path):
    model = small_model()
    save(model, tmp_path / f"{NAME}.npz")
    (tmp_path / f"{NAME}.png").write_bytes((folder / "astronaut.png").read_bytes())
    words = ["--model", tmp_path / f"{NAME}.npz", "--image", tmp_path / f"{NAME}.png", "--sigma=20"]
    assert gdl("inspect", *words, "-o", tmp_path / "p.html", "--csv", tmp_path / "a.csv")[0] == 0
    page = (tmp_path / "p.html").read_text()
    assert "<img src=x>" not in page and "&lt;img src=x&gt;&amp;{{7}}.png" in page
    assert [link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:"] * 11
    data = json.loads(re.search(r"const data = (.*);", page)[1])
    dictionary = generate_filters(model).synthesis[-1]
    np.testing.assert_allclose(np.sum(data["atomPictures"], axis=2), dictionary, atol=1e-4)

    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert len(rows) == 1 + 2 * 3 * 8 * 2
    atoms = np.float32([row[5:] for row in rows if row[0] == "D"]).reshape(8, 1, 2, 6)
    rebuilt = GaborParams(atoms[..., 0], atoms[..., 1:3], atoms[..., 3:5], atoms[..., 5])
    np.testing.assert_allclose(gabor_bank(rebuilt, 5), dictionary, atol=1e-6)


def test_free_filters_get_a_page_but_no_table(gdl, refused, tmp_path):
    save(small_model(filters="free"), tmp_path / "m.npz")
    words = ["inspect", "--model", tmp_path / "m.npz", "-o", tmp_path / "p.html"]
    assert "no atoms" in refused(*words, "--csv", tmp_path / "a.csv")
    assert gdl(*words)[0] == 0
    assert "Frequency plane" not in (tmp_path / "p.html").read_text()


def test_step_sizes_are_those_that_initialisation_sets():
    model = initialise(Architecture(layers=3, subbands=8, size=5, order=2))
    assert step_sizes(model) == pytest.approx([1, 1.8, 1.8], rel=1e-3)


def test_the_page_shows_what_the_command_writes(gdl, photo, tmp_path):
    counts = np.random.default_rng(0).poisson(20 * photo[..., 0]).astype(np.uint16)
    np.save(tmp_path / "in.npy", 50 * counts + 1000)
    gdl("denoise", tmp_path / "in.npy", "-o", tmp_path / "out.npy")
    traced = trace(open_picture(tmp_path / "in.npy"), Settings())
    np.testing.assert_array_equal(traced.result[..., 0], np.load(tmp_path / "out.npy"))
    assert np.corrcoef(traced.layers.picture[-1].ravel(), traced.result.ravel())[0, 1] > 0.98
