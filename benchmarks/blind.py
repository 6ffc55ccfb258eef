"""How well `denoise` does with no flags, in dB.

python -m benchmarks.blind [--pairs FOLDER] [--only pairs white clean faint] [--colour]
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np

from gdl_jax import denoise, estimate_noise, load
from gdl_jax.analysis.scores import psnr, score
from gdl_jax.data.sources import Source, open_source
from gdl_jax.images import middle, open_picture, white_level


def real_pairs(folder: Path) -> dict[str, tuple[float, float]]:
    """PSNR before and after for each NAME_noisy file, against NAME_clean."""
    scores = {}
    for file in sorted(folder.glob("*_noisy.*")):
        partner = file.with_name(file.name.replace("_noisy", "_clean"))
        noisy, clean = (next(open_picture(path).planes()) for path in (file, partner))
        peak = white_level(clean)
        scores[file.stem] = (
            psnr(noisy / peak, clean / peak),
            psnr(denoise(noisy) / peak, clean / peak),
        )
        before, after = scores[file.stem]
        print(f"{file.stem:42} {before:.2f} -> {after:.2f}  {estimate_noise(noisy)}")
    return scores


def clean_pictures(source: Source) -> list[float]:
    """PSNR of each clean 8-bit picture against its denoised self."""
    pictures = (np.rint(255 * source.load(i)[0]).astype(np.uint8) for i in range(len(source.names)))
    return [psnr(denoise(picture) / 255, picture / 255) for picture in pictures]


def faint_gains(source: Source, sigma: float, model: str | None) -> list[float]:
    """The dB gained at a given σ, of 255, on the middle 128×128 pixels of each picture."""
    rng, gains = np.random.default_rng(0), []
    for index in range(len(source.names)):
        clean = middle(source.load(index)[0], 128)
        noisy = clean + sigma / 255 * rng.standard_normal(clean.shape, np.float32)
        gains.append(psnr(denoise(noisy, sigma / 255, model), clean) - psnr(noisy, clean))
    return gains


def main() -> None:
    parts = ["pairs", "white", "clean", "faint"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="a folder of NAME_noisy and NAME_clean files")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--colour", action="store_true", help="for all but pairs")
    parser.add_argument("--data", default="kodak24", help="for all but pairs")
    parser.add_argument("--model", help="for faint (default: as `denoise` chooses)")
    parser.add_argument("--sigma", nargs="+", type=float, default=[5, 15, 25, 50])
    arguments = parser.parse_args()
    if arguments.pairs and "pairs" in arguments.only:
        before, after = np.mean(list(real_pairs(arguments.pairs).values()), axis=0)
        print(f"real pairs: {before:.2f} -> {after:.2f}")
    source = open_source(arguments.data, 3 if arguments.colour else 1, flag="--data")
    if "clean" in arguments.only:
        scores = np.array(clean_pictures(source))
        # An untouched picture has no PSNR, so the mean is of the squared errors.
        pooled = -10 * np.log10(np.mean(10 ** (-scores / 10)))
        print(f"clean: pooled {pooled:.2f}, worst {scores.min():.2f}")
    if "faint" in arguments.only:
        for sigma in (1, 2, 5):
            gains = faint_gains(source, sigma, arguments.model)
            print(f"faint σ={sigma}: mean gain {fmean(gains):.2f}, worst {min(gains):.2f}")
    if "white" in arguments.only:
        model = load("color" if arguments.colour else "gray")
        for sigma in arguments.sigma:
            true = fmean(float(row["psnr"]) for row in score(model, source, sigma))
            blind = fmean(
                float(row["psnr"]) for row in score(model, source, sigma, estimator="auto")
            )
            print(f"white σ={sigma:g}: true σ {true:.3f}, blind {blind:.3f}", flush=True)


if __name__ == "__main__":
    main()
