"""What the paper's experiments share: a scale, and runs and scores that are kept and reused."""

import argparse
import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from gdl_jax.analysis.scores import score
from gdl_jax.atomic import atomic_path
from gdl_jax.cli.train import config_overrides
from gdl_jax.data.sources import open_source
from gdl_jax.errors import GdlError, options_as_flags
from gdl_jax.model.parameters import Model
from gdl_jax.training.config import Config
from gdl_jax.training.devices import use_cores_as_devices
from gdl_jax.training.loop import train
from gdl_jax.training.options import as_text, flatten, load_config, override

Variant = Mapping[str, str]  # config options, as on the command line
SCALES = {"small": "gdl_small", "paper": "gdl_mog3_authors"}

# The paper's -S models: trained at one σ, with no threshold slope.
_SINGLE = {"model.thresholds": "constant", "noise.sigma": "25"}
MOG1 = _SINGLE | {"model.order": "1", "model.size": "7"}
MOG3 = _SINGLE | {"model.order": "3", "model.size": "11"}
CDLNET = _SINGLE | {"model.filters": "free", "model.size": "7"}


@dataclass(frozen=True)
class Study:
    base: Config
    folder: Path
    seeds: int
    test_set: str

    def config(self, variant: Variant, seed: int = 0) -> Config:
        return override(self.base, {**variant, "seed": str(seed)})

    def _workdir(self, config: Config) -> Path:
        """Named by its config, so that experiments share equal runs and no others."""
        base, options, defaults = flatten(self.base), flatten(config), flatten(Config())
        # Without the defaults, so that a new option does not rename every run.
        chosen = {name: value for name, value in options.items() if value != defaults[name]}
        digest = hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()
        changes = [
            f"{name.rpartition('.')[2]}={as_text(value)}"
            for name, value in options.items()
            if value != base[name] or name == "seed"
        ]
        return self.folder / "runs" / ",".join([*changes, digest[:6]])

    def model(self, variant: Variant, seed: int = 0) -> Model:
        """Train a variant, or resume it, or find it finished."""
        config = self.config(variant, seed)
        outcome = train(config, str(self._workdir(config)))
        if outcome.stopped_by:
            sys.exit(128 + outcome.stopped_by)
        return outcome.model

    def scores(
        self, variant: Variant, sigmas: Sequence[float] = (25,), estimator: Any = "true"
    ) -> list[list[float]]:
        """The test set's mean PSNR, for each σ and then each seed."""
        by_seed = [self._scores(variant, seed, sigmas, estimator) for seed in range(self.seeds)]
        return [list(seeds) for seeds in zip(*by_seed, strict=True)]

    def _scores(
        self, variant: Variant, seed: int, sigmas: Sequence[float], estimator: Any
    ) -> list[float]:
        record = self._workdir(self.config(variant, seed)) / "scores.json"
        known = json.loads(record.read_text()) if record.exists() else {}
        keys = {f"{self.test_set}, sigma {sigma:g}, {estimator}": sigma for sigma in sigmas}
        if missing := [key for key in keys if key not in known]:
            source, model = open_source(self.test_set, 1, flag="--data"), self.model(variant, seed)
            for key in missing:
                rows = score(model, source, keys[key], estimator=estimator)
                known[key] = fmean(float(row["psnr"]) for row in rows)
                with atomic_path(record, overwrite=True) as partial:
                    partial.write_text(json.dumps(known, indent=2) + "\n")
        return [known[key] for key in keys]

    def write_table(self, name: str, headings: Sequence[str], rows: Iterable[Sequence]) -> None:
        """As Markdown. A list, of one number for each seed, shows as its mean ± half its range."""
        lines = [headings, ["---"] * len(headings), *rows]
        text = "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)
        with atomic_path(self.folder / f"{name}.md", overwrite=True) as partial:
            partial.write_text(text, encoding="utf-8")
        print(text)

    def write_figure(self, name: str, figure: Figure) -> None:
        with atomic_path(self.folder / f"{name}.png", overwrite=True) as partial:
            figure.savefig(partial, dpi=80)
        print(f"Figure: {self.folder / name}.png")


def _cell(value: object) -> str:
    if isinstance(value, list):
        return f"{fmean(value):.2f} ± {(max(value) - min(value)) / 2:.2f}"
    return str(value)


@options_as_flags()
def main(experiment: Callable[[Study], None], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.epilog = "Any option of the scale's config can be set as --config.NAME=VALUE."
    parser.add_argument("--scale", choices=SCALES, default="small")
    parser.add_argument("--workdir", type=Path, help="default: runs/paper-SCALE")
    parser.add_argument("--seeds", type=int, choices=range(1, 11), default=2, metavar="N")
    parser.add_argument("--data", default="bsd68", help="the test set (default: bsd68)")
    arguments, rest = parser.parse_known_args()
    try:
        base = load_config(SCALES[arguments.scale], config_overrides(rest))
        use_cores_as_devices(base.data.batch)
        folder = arguments.workdir or Path("runs", f"paper-{arguments.scale}")
        experiment(Study(base, folder, arguments.seeds, arguments.data))
    except (GdlError, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")
