"""How well `denoise` does on simulated noise, and on none.

python -m benchmarks.blind [--only white clean faint spots] [--colour] [--without STEP ...]
"""

import argparse
from statistics import fmean

import numpy as np

from benchmarks.ablation import STEPS, without
from gdl_jax import denoise, load
from gdl_jax.analysis.scores import psnr, score
from gdl_jax.data.sources import Source, open_source
from gdl_jax.images import middle

_SPOT_HEIGHTS = (1, 2, 3, 4, 6, 10)  # in σ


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


def light_kept(height: float, width: float) -> float:
    """The share that spots keep, of that height over σ and that standard deviation in pixels."""
    distance = np.hypot(*(np.indices((512, 512)) % 32 - 16))
    spots = height * np.exp(-0.5 * (distance / width) ** 2)
    result = denoise(spots + np.random.default_rng(0).standard_normal(spots.shape))
    near = distance <= 3 * width
    return float((result[near] - result[distance > 12].mean()).sum() / spots[near].sum())


def main() -> None:
    parts = ["white", "clean", "faint", "spots"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--colour", action="store_true")
    parser.add_argument("--data", default="kodak24")
    parser.add_argument("--model", help="for faint (default: as `denoise` chooses)")
    parser.add_argument("--sigma", nargs="+", type=float, default=[5, 15, 25, 50])
    parser.add_argument("--without", nargs="+", choices=STEPS, default=[])
    arguments = parser.parse_args()
    with without(*arguments.without):
        report(arguments)


def report(arguments: argparse.Namespace) -> None:
    if "spots" in arguments.only:
        for width in (1.0, 1.5, 2.5):
            kept = (f"{height}σ {light_kept(height, width):.0%}" for height in _SPOT_HEIGHTS)
            print(f"spots of width {width}:", ", ".join(kept))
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
