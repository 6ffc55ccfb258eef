"""The paper's experiments, at toy size."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from experiments.paper import dictionaries, generalisation, order_and_size, study, table2, untying
from gdl_jax.training.options import load_config
from tests.support import small_model
from tests.training.runs import TINY


def test_a_study_trains_once_and_then_reads_its_scores(folder, tmp_path, monkeypatch, capsys):
    def experiment(this):
        this.write_table("toy", ["dB"], [this.scores({"model.subbands": "6"})])

    toy = [f"--workdir={tmp_path}", f"--data={folder}", f"--config.data.train={folder}"]
    monkeypatch.setitem(study.SCALES, "small", str(TINY))
    monkeypatch.setattr(sys, "argv", ["toy", *toy, "--seeds=1"])
    study.main(experiment, "")
    table = (tmp_path / "toy.md").read_text()
    assert 22 < float(table.split("|")[-2].split()[0]) < 40
    monkeypatch.setattr(study, "train", None)
    study.main(experiment, "")
    assert table in capsys.readouterr().out
    monkeypatch.setattr(sys, "argv", ["toy", *toy, "--config.stpes=3"])
    with pytest.raises(SystemExit, match=r"nearest is --config\.steps"):
        study.main(experiment, "")


def test_only_equal_configs_share_a_run(tmp_path):
    first = study.Study(load_config("gdl_small"), tmp_path, 1, "bsd68")
    longer = replace(first, base=replace(first.base, steps=5000))
    same = [study.MOG1, study.MOG1 | {"model.tied": ""}]
    assert len({first._workdir(first.config(variant)) for variant in same}) == 1
    assert first._workdir(first.config(study.MOG1)) != longer._workdir(longer.config(study.MOG1))


@pytest.mark.parametrize("scale", study.SCALES.values())
@pytest.mark.parametrize(
    ("module", "written"),
    [
        (table2, "table2.md"),
        (order_and_size, "table3.md table4.md"),
        (generalisation, "figure2.md figure2.png"),
        (dictionaries, "figure3.md figure3.png"),
        (untying, "figure4.md figure4.png"),
    ],
)
def test_each_experiment_asks_for_valid_configs_and_writes_its_files(
    tmp_path, monkeypatch, scale, module, written
):
    class Untrained(study.Study):
        def model(self, variant, seed=0):
            return self.config(variant, seed) and small_model()

        def _scores(self, variant, seed, sigmas, estimator):
            return [28 + self.config(variant, seed).seed for _ in sigmas]

    monkeypatch.setattr(dictionaries, "initialise", lambda *_: small_model())
    module.run(Untrained(load_config(scale), tmp_path, 2, "bsd68"))
    assert sorted(file.name for file in tmp_path.iterdir()) == written.split()
    assert module is dictionaries or "28.50 ± 0.50" in (tmp_path / written.split()[0]).read_text()


def test_shifted_copies_and_their_offsets_are_measured():
    filters = np.zeros((4, 7, 7))
    filters[0, 3, 3], filters[1, 3, 5] = 1, -2
    filters[2:, 2:5, 2:5] = 1  # alike without a shift
    assert dictionaries.shifted_copies(filters) == 0.5
    assert dictionaries.off_centre(filters) == pytest.approx(0.5)
