"""Blind `denoise` on stacks, in dB, beside the same planes denoised independently.

    python -m benchmarks.stacks FOLDER [--only PART ...] [--bm4d] [--frames FMD]

FOLDER holds clean 8-bit TIFF stacks. FMD holds noisy/NAME_1.png … _4.png and clean/ likewise.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import tifffile
from PIL import Image

from gdl_jax import denoise
from gdl_jax.analysis.scores import psnr

_SIGMA = 25
Pair = tuple[np.ndarray, np.ndarray]  # noisy and clean, out of 255


def with_white_noise(clean: np.ndarray) -> Pair:
    return clean + _SIGMA * np.random.default_rng(0).standard_normal(clean.shape), clean


def with_photons(clean: np.ndarray, photons: float) -> Pair:
    """That many a pixel, on average."""
    unit = clean.mean() / photons
    return unit * np.random.default_rng(0).poisson(clean / unit), clean


def hard_cases(stacks: dict[str, np.ndarray]) -> Iterator[tuple[str, Pair]]:
    """Stacks whose neighbours have little in common, or too much."""
    rng = np.random.default_rng(0)
    height, width = np.min([stack.shape[1:] for stack in stacks.values()], 0)
    cut = [stack[:, :height, :width] for stack in stacks.values()]
    yield "unrelated pages", with_white_noise(np.stack([stack[0] for stack in cut]))
    yield "scene cut", with_white_noise(np.concatenate([cut[0][:4], cut[-1][:4]]))
    for name, stack in zip(stacks, cut, strict=True):
        yield f"{name}, shuffled", with_white_noise(rng.permutation(stack)[:7])
        yield f"{name}, every third", with_white_noise(stack[::3][:7])
        yield f"{name}, two", with_white_noise(stack[:2])
        yield f"{name}, three", with_white_noise(stack[:3])
        noisy, clean = with_white_noise(stack[:3])
        yield f"{name}, each frame twice", (noisy.repeat(2, 0), clean.repeat(2, 0))


def bm4d(noisy: np.ndarray, photons: float | None) -> np.ndarray:
    """Given the true σ, or through Anscombe's transform with the true gain."""
    import bm4d as package

    if photons is None:
        return package.bm4d(noisy / 255, _SIGMA / 255) * 255
    unit = noisy[noisy > 0].min()
    z = np.maximum(package.bm4d(2 * np.sqrt(noisy / unit + 3 / 8), 1), 1.5**0.5)
    # The unbiased inverse of Mäkitalo and Foi (2011).
    return unit * (z**2 / 4 + 1.5**0.5 * (1 / (4 * z) + 5 / (8 * z**3)) - 11 / (8 * z**2) - 1 / 8)


def compare(name: str, pair: Pair, peer: Callable | None = None) -> list[float]:
    noisy, clean = pair
    methods = {
        "alone": lambda y: denoise(y, axes="TYX", independent=True),
        "shared": lambda y: denoise(y, axes="TYX"),
    } | ({"BM4D": peer} if peer else {})
    scores, words = [], []
    for label, method in methods.items():
        start = time.perf_counter()
        scores.append(psnr(method(noisy) / 255, clean / 255))
        words.append(f"{label} {scores[-1]:.2f} ({time.perf_counter() - start:.1f} s)")
    print(f"  {name:34}", *words, f"gain {scores[1] - scores[0]:+.2f}", sep="  ", flush=True)
    return scores


def real_frames(folder: Path) -> Iterator[tuple[str, Pair]]:
    for first in sorted(folder.glob("noisy/*_1.png")):
        names = [first.name.replace("_1.png", f"_{number}.png") for number in range(1, 5)]
        noisy, clean = (
            np.array([Image.open(folder / kind / name).convert("L") for name in names], float)
            for kind in ("noisy", "clean")
        )
        yield first.stem[:-2], (noisy, clean)


def main() -> None:
    parts = ("white", "photons", "hard", "still")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    parser.add_argument("--bm4d", action="store_true", help="run that package too")
    parser.add_argument("--frames", type=Path, metavar="FMD")
    arguments = parser.parse_args()
    stacks = {
        f.stem: tifffile.imread(f).astype(float) for f in sorted(arguments.folder.glob("*.tif"))
    }

    def table(title: str, cases: Iterator[tuple[str, Pair]], peer: Callable | None = None) -> None:
        print(title)
        rows = [compare(name, pair, peer if arguments.bm4d else None) for name, pair in cases]
        means = (f"{fmean(column):.2f}" for column in zip(*rows, strict=True))
        print("  mean", *means, f"least gain {min(row[1] - row[0] for row in rows):+.2f}")

    if "white" in arguments.only:
        cases = ((name, with_white_noise(stack)) for name, stack in stacks.items())
        table(f"σ = {_SIGMA}", cases, lambda noisy: bm4d(noisy, None))
    for photons in (1, 10) if "photons" in arguments.only else ():
        cases = ((name, with_photons(stack, photons)) for name, stack in stacks.items())
        table(f"{photons} photons a pixel", cases, partial(bm4d, photons=photons))
    if "hard" in arguments.only:
        table("Hard cases", hard_cases(stacks))
    if "still" in arguments.only:
        plane = next(iter(stacks.values()))[:1]
        table(
            "A still series",
            ((f"{n} frames", with_white_noise(plane.repeat(n, 0))) for n in (2, 4, 9, 16)),
        )
    if arguments.frames:
        table("Four real frames", real_frames(arguments.frames))


if __name__ == "__main__":
    main()
