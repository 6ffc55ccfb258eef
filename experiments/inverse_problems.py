"""Score a model trained for demosaicing or deblurring beside the usual ways, on Kodak crops.

python -m experiments.inverse_problems demosaic MODEL    # needs colour-demosaicing
python -m experiments.inverse_problems deblur MODEL      # as trained in docs/extending.md
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gdl_jax import Model, apply, bayer_mask, load
from gdl_jax.analysis.scores import psnr
from gdl_jax.data.sources import open_source
from gdl_jax.images import middle

_SIDE = 128
_FREQUENCY = np.fft.fftfreq(_SIDE) ** 2
_BLUR = np.exp(-2 * (1.5 * np.pi) ** 2 * np.add.outer(_FREQUENCY, _FREQUENCY))[..., None]
_apply = jax.jit(apply, static_argnames="operator")
Methods = dict[str, Callable[[Any], Any]]


def filtered(picture: Any, gain: np.ndarray = _BLUR) -> Any:
    return jnp.fft.ifft2(gain * jnp.fft.fft2(picture, axes=(0, 1)), axes=(0, 1)).real


def plug_and_play(denoiser: Model, y: np.ndarray) -> np.ndarray:
    """The half-quadratic splitting of docs/library.md."""
    x = y
    for sigma in np.geomspace(0.1, 0.015, 8):
        weight = 0.25 * (0.01 / sigma) ** 2
        x = _apply(denoiser, filtered(filtered(y) + weight * x, 1 / (_BLUR**2 + weight)), sigma)
    return x


def deblurring(model: Model, sigma: float) -> Methods:
    return {
        "blurred": lambda y: y,
        "plug-and-play": partial(plug_and_play, load("gray")),
        "trained": lambda y: _apply(model, y, sigma, operator=filtered),
    }


def demosaicing(model: Model, sigma: float) -> Methods:
    import colour_demosaicing as usual

    mask = bayer_mask(_SIDE, _SIDE)
    return {
        "bilinear": lambda y: usual.demosaicing_CFA_Bayer_bilinear((y * mask).sum(-1)),
        "Malvar": lambda y: usual.demosaicing_CFA_Bayer_Malvar2004((y * mask).sum(-1)),
        "trained": lambda y: _apply(model, y * mask, sigma, mask),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", choices=("demosaic", "deblur"))
    parser.add_argument("model", type=load)
    arguments = parser.parse_args()
    blurring, model = arguments.problem == "deblur", arguments.model
    source = open_source("kodak24", model.architecture.channels, flag="$GDL_DATA")
    clean = [middle(source.load(index)[0], _SIDE) for index in range(len(source.names))]
    inner = np.s_[2:-2, 2:-2]  # the interpolations' own borders are poor
    for sigma in (2.55,) if blurring else (1, 5, 15):
        noise = sigma / 255 * np.random.default_rng(0).standard_normal(np.shape(clean), np.float32)
        seen = np.array(list(map(filtered, clean)) if blurring else clean) + noise
        for name, method in (deblurring if blurring else demosaicing)(model, sigma / 255).items():
            scores = (psnr(method(y)[inner], x[inner]) for y, x in zip(seen, clean, strict=True))
            print(f"σ = {sigma}: {name} {fmean(scores):.2f}", flush=True)


if __name__ == "__main__":
    main()
