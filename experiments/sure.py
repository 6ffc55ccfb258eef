"""Train quick.py on one noisy copy of BSD432 with SURE, and on the clean set, and score both.

python -m experiments.sure --workdir runs/sure
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np

from gdl_jax.analysis.scores import score
from gdl_jax.atomic import atomic_path
from gdl_jax.data.sources import open_source
from gdl_jax.training.devices import use_cores_as_devices
from gdl_jax.training.loop import train
from gdl_jax.training.options import load_config, override

SIGMA = 25


def write_noisy_copy(folder: Path) -> None:
    source = open_source("bsd432", 1, flag="$GDL_DATA")
    for index, name in enumerate(source.names):
        clean = source.load(index)[0]
        noise = np.random.default_rng(index).standard_normal(clean.shape, np.float32)
        with atomic_path((folder / name).with_suffix(".npy"), overwrite=True) as partial:
            np.save(partial, clean + SIGMA / 255 * noise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True)
    workdir = parser.parse_args().workdir
    quick = load_config("quick", {"noise.sigma": str(SIGMA), "data.validation": "kodak24"})
    use_cores_as_devices(quick.data.batch)
    write_noisy_copy(workdir / "noisy")
    sure = override(quick, {"loss": "sure", "data.train": str(workdir / "noisy")})
    for name, config in (("sure", sure), ("supervised", quick)):
        outcome = train(config, str(workdir / name))
        if outcome.stopped_by:
            raise SystemExit(128 + outcome.stopped_by)
        rows = score(outcome.model, open_source("bsd68", 1, flag="$GDL_DATA"), SIGMA)
        print(f"{name}: {fmean(float(row['psnr']) for row in rows):.2f} dB on BSD68", flush=True)


if __name__ == "__main__":
    main()
