"""Blind `denoise` on real noise: each set's mean and its worst pictures, in dB.

python -m benchmarks.real FOLDER [--only SET ...] [--recording FILE] [--without STEP ...]

Each set is a folder holding noisy/ and clean/. `--without` turns a step off, to show its worth.
"""

import argparse
from pathlib import Path
from statistics import fmean
from typing import Any

import tifffile
from scipy.ndimage import gaussian_filter

from benchmarks.ablation import STEPS, without
from gdl_jax import denoise
from gdl_jax.analysis.pairs import score_pair
from gdl_jax.analysis.scores import psnr
from gdl_jax.data.sources import paired_files

_STRETCHED = ("w2s",)  # sets whose files were each scaled to 8 bits on their own


def score_set(folder: Path, every: int) -> list[dict[str, Any]]:
    pairs = paired_files(str(folder / "noisy"), str(folder / "clean"))[::every]
    return [
        row for pair in pairs for row in score_pair(*pair, match_levels=folder.name in _STRETCHED)
    ]


def gains_over_blur(recording: Path) -> list[float]:
    """Of each frame alone over a 2-pixel Gaussian, against the mean of the other frames."""
    frames = tifffile.imread(recording)
    total, gains = frames.sum(0, float), []
    for frame in frames:
        others = (total - frame) / (len(frames) - 1)
        gains.append(psnr(denoise(frame), others) - psnr(gaussian_filter(frame * 1.0, 2), others))
    return gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="SET")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="of the pictures")
    parser.add_argument("--recording", type=Path, help="a TIFF series of a still scene")
    parser.add_argument("--without", nargs="+", choices=STEPS, default=[])
    arguments = parser.parse_args()
    names = arguments.only or sorted(path.parent.name for path in arguments.folder.glob("*/clean"))
    with without(*arguments.without):
        if arguments.recording:
            gains = gains_over_blur(arguments.recording)
            print(f"frames over a blur: mean {fmean(gains):.2f}, worst {min(gains):.2f}")
        for name in names:
            rows = score_set(arguments.folder / name, arguments.every)
            before, blur, after = (
                fmean(r[key] for r in rows) for key in ("noisy_psnr", "blur_psnr", "psnr")
            )
            harmed = sum(row["psnr"] < row["noisy_psnr"] for row in rows)
            beaten = sum(row["psnr"] < row["blur_psnr"] - 0.5 for row in rows)
            print(
                f"{name}: {len(rows)} pictures, noisy {before:.2f}, blur {blur:.2f}, denoised "
                f"{after:.2f}; {harmed} below their input, {beaten} below the blur by 0.5"
            )
            for row in sorted(rows, key=lambda row: row["psnr"] - row["blur_psnr"])[:3]:
                scores = (f"{row[key]:.2f}" for key in ("noisy_psnr", "blur_psnr", "psnr"))
                print(f"  {row['name']:48}", *scores, flush=True)


if __name__ == "__main__":
    main()
