"""Simulated pictures with known noise, as the blind estimator's training examples."""

import io
from typing import NamedTuple

import jax
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from experiments.noise_scenes import log_uniform, random_scene
from gdl_jax.analysis.scores import bilinear
from gdl_jax.model.colour import bayer_mask
from gdl_jax.noise import estimator, features
from gdl_jax.noise.blocks import BLOCK
from gdl_jax.noise.curve import fit_curves
from gdl_jax.noise.dice import Dice
from gdl_jax.noise.periodogram import measure_power
from gdl_jax.noise.simulate import random_gain, random_shaping, shape_noise
from gdl_jax.noise.stabilise import stabilise_blocks

_GRID = 12  # blocks along each side of the mosaic that noise is added to
_SIDE = _GRID * BLOCK
_KINDS = {
    "none": 0.16,
    "white": 0.21,
    "photons": 0.12,
    "camera": 0.29,
    "shaped": 0.16,
    "rows": 0.06,
}
_FAINT = (0.7 / 255) ** 2  # noise below this variance cannot be seen in 8 bits


class Examples(NamedTuple):
    """One example for each opponent channel. Variances are over that channel's unit."""

    inputs: np.ndarray  # (C, N, inputs)
    variance: np.ndarray  # (C, bands) of the true noise
    faint: np.ndarray  # (C,)
    white: np.ndarray  # (C,)


@jax.jit
def _shaped(seed: int, white: jax.Array) -> jax.Array:
    return shape_noise(white, random_shaping(Dice(jax.random.key(seed)), _SIDE, white.shape[-1]))


@jax.jit
def _gain(seed: int, brightness: jax.Array) -> jax.Array:
    return random_gain(Dice(jax.random.key(seed)), brightness)


def camera_noise(rng: np.random.Generator, clean: np.ndarray) -> np.ndarray:
    """Noise of variance 1 as a camera develops it: shot noise on a Bayer mosaic, demosaiced,
    colour-corrected, tone-mapped, then smoothed and sharpened. Gray is its brightness."""
    light = np.broadcast_to(clean.clip(0, 1), (*clean.shape[:2], 3)) ** 2.2
    balance = np.array([rng.uniform(1.4, 2.4), 1, rng.uniform(1.3, 2.2)], np.float32)
    spread = np.sqrt(light * balance + log_uniform(rng, 0.002, 0.1) * balance**2)
    mask = bayer_mask(*clean.shape[:2])
    raw = rng.standard_normal(light.shape, np.float32) * spread * mask
    noise = bilinear(raw, mask)
    # Good demosaicing lends each sample's fine detail to the other colours.
    samples = raw.sum(-1, keepdims=True)
    noise += rng.uniform(0, 1) * (samples - gaussian_filter(samples, (0.8, 0.8, 0))) * (1 - mask)
    noise *= (light + log_uniform(rng, 0.005, 0.1)) ** -0.55 * (1 - rng.uniform(0, 0.95) * light)
    luma = (noise @ np.array([0.3, 0.59, 0.11], np.float32))[..., None]
    width = log_uniform(rng, 0.5, 5)
    chroma = gaussian_filter(noise - luma, (width, width, 0)) * rng.uniform(0.7, 1.8)
    smooth = gaussian_filter(luma, (*[rng.uniform(0.6, 1.5)] * 2, 0))
    luma = smooth + rng.uniform(0.05, 1.5) * (luma - smooth)
    blotches = gaussian_filter(raw[::2, ::2, 0], rng.uniform(0.8, 2)).repeat(2, 0).repeat(2, 1)
    blotches = gaussian_filter(blotches, 1)[..., None]  # what a camera's noise reduction leaves
    luma += max(0, rng.uniform(-0.4, 0.6)) * blotches * luma.std() / blotches.std()
    noise = luma + chroma if clean.shape[2] == 3 else luma
    return noise / noise.std()


def _noise_reduced(rng: np.random.Generator, clean: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Cameras smooth flat areas most, and their colour more, and flatten highlights and shadows."""
    brightness, sigma = clean.mean(-1, keepdims=True), noise.std()
    slopes = np.square(np.gradient(_as_blocks(clean), axis=(1, 2))).sum(0).mean(-1, keepdims=True)
    slopes = gaussian_filter(slopes, (0, *[rng.uniform(0.7, 3)] * 2, 0)) ** 0.5
    slopes = slopes.reshape(_GRID, _GRID, BLOCK, BLOCK).swapaxes(1, 2).reshape(brightness.shape)
    detail = slopes / (slopes + sigma * log_uniform(rng, 0.3, 3))
    tone = np.exp(-max(0, rng.uniform(-3, 7)) * (brightness - rng.uniform(0.25, 0.6)) ** 2)
    luma = noise.mean(-1, keepdims=True)
    spared = max(0, rng.uniform(-0.7, 3.5)) + np.array([0, rng.uniform(0, 6)])
    noise = tone * (luma * (1 + spared[0] * detail) + (noise - luma) * (1 + spared[1] * detail))
    return noise * sigma / noise.std()


def _photons(rng: np.random.Generator, clean: np.ndarray) -> tuple[np.ndarray, bool]:
    """Counts from under a tenth of a photon up, and whether their noise is white."""
    photons = log_uniform(rng, 0.3, 5000)
    counts = rng.poisson(clean.clip(0) * photons).astype(np.float32)
    if rng.random() < 0.3:  # a photomultiplier's or EMCCD's random gain
        shape = log_uniform(rng, 1, 6)
        counts = rng.gamma(counts * shape, 1 / shape)
    if rng.random() < 0.7:
        counts += rng.standard_normal(clean.shape, np.float32) * log_uniform(rng, 0.03, 4)
    noise, white = counts / photons - clean, rng.random() < 0.7
    if not white:  # a slow amplifier or a resampling, along one axis or both
        widths = rng.permuted([max(0, rng.uniform(-0.8, 0.9)), rng.uniform(0.4, 1)])
        noise = gaussian_filter(noise, (*widths, 0))
    return clean + noise, white


def _gaussian(rng: np.random.Generator, clean: np.ndarray, kind: str) -> np.ndarray:
    """Noise that is not white, of variance about 1."""
    if kind == "camera":
        return camera_noise(rng, clean)
    noise = rng.standard_normal(clean.shape, np.float32)
    noise *= np.abs(noise) ** max(0, rng.uniform(-1, 0.7))  # heavy tails
    if kind == "rows":
        streaks = gaussian_filter1d(noise, log_uniform(rng, 0.5, 4), int(rng.random() < 0.75))
        noise = streaks / streaks.std() + log_uniform(rng, 0.02, 1) * noise[::-1, ::-1]
        return noise / noise.std()
    noise = np.asarray(_shaped(rng.integers(2**31), noise / noise.std()))
    if rng.random() < 0.6:
        noise = noise * np.asarray(_gain(rng.integers(2**31), clean.mean(-1, keepdims=True)))
    return noise


def _spoil(rng: np.random.Generator, clean: np.ndarray, kind: str) -> tuple[np.ndarray, bool]:
    """The noisy picture, and whether its noise is white."""
    white = True
    if kind == "none":
        return np.rint(clean * 255) / 255 if rng.random() < 0.7 else clean, True
    if kind == "white":
        noise = (
            rng.standard_t(log_uniform(rng, 3, 10), clean.shape)
            if rng.random() < 0.1
            else rng.normal(size=clean.shape)
        )
        noisy = clean + noise * log_uniform(rng, 1.5, 75) / 255
    elif kind == "photons":
        noisy, white = _photons(rng, clean)
    else:
        processed = kind == "camera" and rng.random() < 0.7
        noise = log_uniform(rng, 1.5, 10 if processed else 40) / 255 * _gaussian(rng, clean, kind)
        noisy, white = clean + (_noise_reduced(rng, clean, noise) if processed else noise), False
    if rng.random() < (0.6 if kind in ("white", "photons") else 0.05 if kind == "camera" else 0.4):
        return noisy, white
    levels = np.rint(noisy.clip(0, 1) * 255).astype(np.uint8)
    if rng.random() < (0.55 if kind == "camera" else 0.1):
        file = io.BytesIO()
        options = {
            "quality": int(99 - log_uniform(rng, 1, 25)),
            "subsampling": int(rng.integers(3)),
        }
        down, right = rng.integers(8, size=2)  # blocks seldom lie on JPEG's grid
        Image.fromarray(np.roll(levels, (down, right), (0, 1)).squeeze()).save(
            file, "JPEG", **options
        )
        decoded = np.atleast_3d(np.array(Image.open(file)))
        levels, white = np.roll(decoded, (-down, -right), (0, 1)), False
    return levels / 255, white


def _as_blocks(mosaic: np.ndarray) -> np.ndarray:
    blocks = mosaic.reshape(_GRID, BLOCK, _GRID, BLOCK, -1).swapaxes(1, 2)
    return blocks.reshape(_GRID**2, BLOCK, BLOCK, -1).astype(np.float64)


def simulate(rng: np.random.Generator, photo: Image.Image) -> Examples | None:
    """Examples from one photograph, or None if the part of it that was drawn is blank."""
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    scene = random_scene(rng, photo, from_camera=kind == "camera")
    windows = np.lib.stride_tricks.sliding_window_view(scene, (BLOCK, BLOCK), (0, 1))
    count = min(_GRID**2, -(-windows.shape[0] * windows.shape[1] // 100))
    top, left = (rng.integers(side, size=_GRID**2) for side in windows.shape[:2])
    tiles = windows[top, left].reshape(_GRID, _GRID, -1, BLOCK, BLOCK)
    mosaic = tiles.transpose(0, 3, 1, 4, 2).reshape(_SIDE, _SIDE, -1).astype(np.float32)
    spoilt, white = _spoil(rng, mosaic, kind)
    noisy, clean = _as_blocks(spoilt)[:count], _as_blocks(mosaic)[:count]
    if rng.random() < 0.1:  # bars, captions and washed-out areas, which are not the picture
        junk = rng.random(count) < rng.uniform(0.02, 0.25)
        clean[junk] = rng.random()
        noisy[junk] = clean[junk] + rng.normal(size=clean[junk].shape) * 0.4 / 255
    spread: np.ndarray = noisy - noisy[:, :1, :1]
    varied = abs(spread).max((1, 2, 3)) > 1e-6
    if not varied.any():
        return None
    noisy, clean = noisy[varied], clean[varied]
    stabilised = stabilise_blocks(noisy, fit_curves(measure_power(noisy)))
    described = features.describe(stabilised(noisy))
    bands = features.band_energies(features.opponent(stabilised(noisy) - stabilised(clean)))
    # The share of each band that a block's mean takes is lost to it, and like its neighbours'.
    bands[..., 0] = (bands[..., 1] + bands[..., len(features.BAND_EDGES) - 1]) / 2
    steepness = np.median(stabilised(noisy).std((1, 2)).mean(1) / noisy.std((1, 2)).mean(1))
    return Examples(
        estimator.inputs(described)[:, np.arange(_GRID**2) % len(noisy)].astype(np.float16),
        (bands.mean(1) / described.unit[:, None]).clip(max=1e5).astype(np.float32),
        (_FAINT * steepness**2 / described.unit).astype(np.float32),
        np.full(len(bands), white, np.float32),
    )
