"""Simulated pictures with known noise, as the blind estimator's training examples."""

import io
from typing import NamedTuple

import jax
import numpy as np
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter

from gdl_jax.analysis.scores import bilinear
from gdl_jax.model.colour import bayer_mask
from gdl_jax.noise import blocks, estimator
from gdl_jax.noise.simulate import random_gain, random_shaping, shape_noise

_GRID = 12  # blocks along each side of the mosaic that noise is added to
_SIDE = _GRID * blocks.BLOCK
_KINDS = {"none": 0.14, "white": 0.25, "photons": 0.1, "camera": 0.23, "shaped": 0.28}
_FAINT = (0.7 / 255) ** 2  # noise below this variance cannot be seen in 8 bits


class Examples(NamedTuple):
    """One example for each opponent channel. Variances are over that channel's unit."""

    features: np.ndarray  # (C, N, features)
    energies: np.ndarray  # (C, N, bands) of the true noise
    faint: np.ndarray  # (C,)
    labels: np.ndarray  # (C, 2): white, and even


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _scene(rng: np.random.Generator, photo: Image.Image) -> np.ndarray:
    """A clean picture: the photograph as it is, or more like a large sensor's or a microscope's."""
    photo = photo.convert("L") if rng.random() < 0.55 else photo
    zoom = 1.0
    if rng.random() < 0.5:
        # Halving first averages away the photograph's own grain, which enlarged would look like
        # correlated noise and be labelled clean.
        photo, zoom = photo.reduce(2), _log_uniform(rng, 1.1, 6)
    side = _log_uniform(rng, 16, 200) if rng.random() < 0.15 else rng.uniform(200, 600)
    width, height = (int(min(side, zoom * limit)) for limit in photo.size)
    left, top = (
        int(rng.uniform(0, photo.width - width / zoom)),
        int(rng.uniform(0, photo.height - height / zoom)),
    )
    box = (left, top, min(left + width / zoom, photo.width), min(top + height / zoom, photo.height))
    photo = photo.resize((width, height), Image.Resampling.BICUBIC, box)
    if rng.random() < 0.15:
        photo = photo.filter(ImageFilter.UnsharpMask(0.8, int(rng.uniform(30, 120)), 0))
    scene = np.atleast_3d(np.asarray(photo, np.float32)) / 255
    if rng.random() < 0.04:  # ramps and slow waves, as in test charts
        phase = np.tensordot(rng.normal(size=2), np.indices(scene.shape[:2]), 1) / max(scene.shape)
        wave = np.sin(phase * _log_uniform(rng, 0.1, 12) + rng.uniform(0, 6))[..., None]
        wave = (wave - wave.min()) / (np.ptp(wave) + 1e-9)
        return (0.1 + wave * rng.uniform(0, 0.9, scene.shape[2])).astype(np.float32)
    if rng.random() < 0.02:  # graphics
        return np.round(scene * 3) / 3
    if scene.shape[2] == 1 and rng.random() < (0.5 if zoom > 1 else 0.1):  # bright things on black
        scene = 1 - scene if rng.random() < 0.5 else scene
        scene = np.maximum(scene - np.quantile(scene[::4, ::4], rng.uniform(0, 0.7)), 0)
        scene = (scene / (scene.max() + 1e-6)) ** rng.uniform(1, 2)
        return _log_uniform(rng, 0.003, 0.1) + rng.uniform(0.3, 0.9) * scene
    return scene * (rng.uniform(0.3, 1) if rng.random() < 0.2 else 1)


@jax.jit
def _shaped(seed: int, white: jax.Array) -> jax.Array:
    return shape_noise(white, random_shaping(jax.random.key(seed), _SIDE, white.shape[-1]))


@jax.jit
def _gain(seed: int, brightness: jax.Array) -> jax.Array:
    return random_gain(jax.random.key(seed), brightness)


def camera_noise(rng: np.random.Generator, clean: np.ndarray) -> np.ndarray:
    """Noise of variance 1 as a camera develops it: shot noise on a Bayer mosaic, demosaiced,
    colour-corrected, tone-mapped, then smoothed and sharpened. Gray is its brightness."""
    light = np.broadcast_to(clean.clip(0, 1), (*clean.shape[:2], 3)) ** 2.2
    balance = np.array([rng.uniform(1.4, 2.4), 1, rng.uniform(1.3, 2.2)], np.float32)
    spread = np.sqrt(light * balance + _log_uniform(rng, 0.002, 0.1) * balance**2)
    mask = bayer_mask(*clean.shape[:2])
    raw = rng.standard_normal(light.shape, np.float32) * spread * mask
    noise = bilinear(raw, mask)
    # Good demosaicing lends each sample's fine detail to the other colours.
    samples = raw.sum(-1, keepdims=True)
    noise += rng.uniform(0, 1) * (samples - gaussian_filter(samples, (0.8, 0.8, 0))) * (1 - mask)
    noise *= (light + _log_uniform(rng, 0.005, 0.1)) ** -0.55 * (1 - rng.uniform(0, 0.8) * light)
    luma = (noise @ np.array([0.3, 0.59, 0.11], np.float32))[..., None]
    width = _log_uniform(rng, 0.5, 5)
    chroma = gaussian_filter(noise - luma, (width, width, 0)) * rng.uniform(0.7, 1.8)
    smooth = gaussian_filter(luma, (*[rng.uniform(0.6, 1.5)] * 2, 0))
    luma = smooth + rng.uniform(0.05, 1.5) * (luma - smooth)
    noise = luma + chroma if clean.shape[2] == 3 else luma
    return noise / noise.std()


def _left_by_noise_reduction(
    rng: np.random.Generator, clean: np.ndarray, sigma: float
) -> np.ndarray:
    """A gain for each block. Cameras smooth flat areas most, so those show less than the mean."""
    detail = clean.mean(-1).reshape(_GRID, blocks.BLOCK, _GRID, blocks.BLOCK).std((1, 3))
    spared = max(0, rng.uniform(-0.4, 1.6)) if clean.shape[2] == 3 else max(0, rng.uniform(-1, 1))
    gain = 1 + spared * detail / (detail + sigma)
    gain *= np.exp(rng.normal(size=gain.shape) * max(0, rng.uniform(-0.1, 0.15)))
    gain /= np.sqrt(np.mean(gain**2))
    return gain.repeat(blocks.BLOCK, 0).repeat(blocks.BLOCK, 1)[..., None]


def _spoil(rng: np.random.Generator, clean: np.ndarray) -> tuple[np.ndarray, bool, bool]:
    """The noisy picture, and whether its noise is white, and even."""
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    if kind == "none":
        return clean, True, True
    noise: np.ndarray = rng.standard_normal(clean.shape, np.float32)
    noisy: np.ndarray
    white = kind in ("white", "photons")
    even = kind == "white" or (kind == "shaped" and rng.random() < 0.2)
    if kind == "white":
        noisy = clean + noise * _log_uniform(rng, 2, 75) / 255
        if rng.random() < 0.6:
            return noisy, True, True
    elif kind == "photons":
        photons = _log_uniform(rng, 8, 3000)
        noisy = (rng.poisson(clean * photons) + noise * _log_uniform(rng, 0.05, 4)) / photons
    else:
        if kind == "camera":
            noise = camera_noise(rng, clean)
        else:
            noise = noise * np.abs(noise) ** max(0, rng.uniform(-0.5, 0.5))  # heavy tails
            noise = np.asarray(_shaped(rng.integers(2**31), noise / noise.std()))
            if not even:
                noise = noise * np.asarray(
                    _gain(rng.integers(2**31), clean.mean(-1, keepdims=True))
                )
        sigma = _log_uniform(rng, 2, 16 if kind == "camera" else 25) / 255
        noisy = clean + sigma * noise * _left_by_noise_reduction(rng, clean, sigma)
    if kind != "white" and rng.random() < 0.25:
        return noisy.astype(np.float32), white, even
    even = even and np.mean((noisy < 0) | (noisy > 1)) < 0.02
    levels = np.rint(noisy.clip(0, 1) * 255).astype(np.uint8)
    if rng.random() < (0.1 if white else 0.35):
        file = io.BytesIO()
        options = {"quality": int(rng.integers(75, 99)), "subsampling": int(rng.integers(3))}
        Image.fromarray(levels.squeeze()).save(file, "JPEG", **options)
        levels, white = np.atleast_3d(np.asarray(Image.open(file))), False
    return levels.astype(np.float32) / 255, white, even


def simulate(rng: np.random.Generator, photo: Image.Image) -> Examples | None:
    """Examples from one photograph, or None if the part of it that was drawn is blank."""
    scene = _scene(rng, photo)
    # A trace of noise keeps blank blocks, which the real noise will fill.
    scene = scene + np.float32(1e-7) * (np.arange(scene.shape[1]) % 2)[:, None].astype(np.float32)
    picked = blocks.pick_blocks(scene, _GRID**2).astype(np.float32)
    if not len(picked):
        return None
    tiles = np.resize(picked, (_GRID**2, *picked.shape[1:]))
    tiled_shape = (_GRID, _GRID, *tiles.shape[1:])
    mosaic = tiles.reshape(tiled_shape).swapaxes(1, 2).reshape(_SIDE, _SIDE, -1)
    noisy, white, even = _spoil(rng, mosaic)
    noisy = noisy.reshape(_GRID, blocks.BLOCK, _GRID, blocks.BLOCK, -1).swapaxes(1, 2)
    noisy = noisy.reshape(tiles.shape)[: len(picked)]
    varied = np.abs(noisy - noisy[:, :1, :1]).max((1, 2, 3)) > 1e-6
    if not varied.any():
        return None
    described = blocks.describe(noisy[varied])
    energies = blocks.band_energies(blocks.opponent((noisy - picked)[varied]))
    repeat = np.arange(_GRID**2) % varied.sum()
    return Examples(
        estimator.inputs(described)[:, repeat].astype(np.float16),
        (energies / described.unit[:, None, None]).clip(max=6e4)[:, repeat].astype(np.float16),
        (_FAINT / described.unit).astype(np.float32),
        np.tile(np.array([white, even], np.float32), (len(energies), 1)),
    )
