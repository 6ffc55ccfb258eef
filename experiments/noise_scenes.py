"""Clean scenes for the noise estimator to train on, made from photographs or drawn."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import gaussian_filter

from gdl_jax.model.colour import bayer_mask


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def random_scene(rng: np.random.Generator, photo: Image.Image, from_camera: bool) -> np.ndarray:
    """(H, W, 1 or 3), in about [0, 1]. A camera's are mostly soft, and in colour."""
    gray = rng.random() < (0.3 if from_camera else 0.6)
    scene, enlarged = _view(rng, photo.convert("L") if gray else photo, 0.8 if from_camera else 0.4)
    kind = rng.random() * (3 if from_camera else 1)
    if kind < 0.03:
        return _shading(rng, scene)
    if kind < 0.12:
        return _with_gratings(rng, scene)
    if kind < 0.14:
        return np.round(scene * 3) / 3
    if kind < 0.18:
        return _graphics(rng, scene)
    if kind < 0.2 and gray:
        return scene * (bayer_mask(*scene.shape[:2]) @ rng.uniform(0.5, 1, (3, 1)))
    if kind < 0.23 and gray:
        return _stars(rng, scene)
    if gray and rng.random() < (0.5 if enlarged else 0.1):
        return _dark_field(rng, scene)
    return scene * (rng.uniform(0.2, 1) if rng.random() < 0.2 else 1)


def _view(rng: np.random.Generator, photo: Image.Image, soft: float) -> tuple[np.ndarray, bool]:
    """Part of the photograph: as it is, finer, or as soft as a large sensor's or a microscope's."""
    zoom, choice = 1.0, rng.random()
    if choice < soft + 0.1:
        # Halving first averages away the photograph's own grain, which enlarged would look like
        # correlated noise and be labelled clean.
        photo, zoom = photo.reduce(2), log_uniform(rng, 1.1, 8) if choice < soft else 1
    side = log_uniform(rng, 16, 200) if rng.random() < 0.15 else rng.uniform(200, 600)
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
    return scene.swapaxes(0, 1) if rng.random() < 0.5 else scene, zoom > 1


def _phase(rng: np.random.Generator, shape: tuple[int, ...], period: float) -> np.ndarray:
    angle = rng.uniform(0, np.pi) if rng.random() < 0.7 else np.pi / 4 * rng.integers(4)
    rows, columns = np.indices(shape[:2], np.float32, sparse=True)
    along = rows * np.float32(np.sin(angle)) + columns * np.float32(np.cos(angle))
    along *= 1 + max(0, rng.uniform(-1, 0.6)) * (rows + columns) / sum(shape[:2])  # perspective
    return (2 * np.pi / period * along + rng.uniform(0, 6))[..., None]


def _shading(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    wave = np.sin(_phase(rng, scene.shape, max(scene.shape) * log_uniform(rng, 0.5, 60)))
    return 0.1 + (wave - wave.min()) / (np.ptp(wave) + 1e-9) * rng.uniform(0, 0.9, scene.shape[2])


def _with_gratings(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    """Lattices and woven cloth, with sharp or smooth bars, alone or over the picture."""
    count = rng.integers(1, 4)
    waves = [np.sin(_phase(rng, scene.shape, log_uniform(rng, 2.1, 24))) for _ in range(count)]
    pattern = sum(
        np.tanh(wave * (sharp := log_uniform(rng, 0.1, 8))) / np.tanh(sharp) for wave in waves
    )
    tint = rng.uniform(0.7, 1, scene.shape[2]) * log_uniform(rng, 0.02, 0.4) / count
    return 0.5 + tint * pattern + max(0, rng.uniform(-0.3, 0.6)) * (scene - 0.5)


def _graphics(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    """Print, lines and boxes on paper."""
    height, width, channels = scene.shape
    page = Image.new("L", (width, height))
    pen, size = ImageDraw.Draw(page), int(rng.integers(8, 30))
    for top in range(0, int(height * rng.uniform(0.2, 1.2)), size + 2):
        letters = "".join(map(chr, rng.integers(88, 123, 2 * width // size))).replace("_", " ")
        pen.text((0, top), letters, 255, font_size=size)
    for corners in rng.uniform(0, (width, height, width, height), (rng.integers(30), 4)):
        pen.line(list(corners), int(rng.integers(256)), int(log_uniform(rng, 1, 30)))
    paper, ink = rng.permuted([[0.05], [0.9]], axis=0) + rng.uniform(0, 0.1, (2, channels))
    return paper + (ink - paper) * np.asarray(page)[..., None] / 255


def _stars(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    density = log_uniform(rng, 3e-4, 0.02)
    points = (rng.random(scene.shape) < density) * 10 ** rng.uniform(-1.5, 0, scene.shape)
    light = gaussian_filter(points, (*[rng.uniform(0.8, 2.5)] * 2, 0))
    return log_uniform(rng, 0.002, 0.1) + 0.9 * light / (light.max() + 1e-9)


def _dark_field(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    scene = 1 - scene if rng.random() < 0.5 else scene
    scene = np.maximum(scene - np.quantile(scene[::4, ::4], rng.uniform(0, 0.85)), 0)
    scene = (scene / (scene.max() + 1e-6)) ** rng.uniform(1, 2)
    return log_uniform(rng, 0.001, 0.1) + rng.uniform(0.3, 0.9) * scene
