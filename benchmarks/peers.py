"""What each case is timed beside. bm3d and bm4d are non-commercial, so for benchmarks only."""

import subprocess
import sys
from functools import partial

from benchmarks.cases import PICTURE, Shape, config, gabor_parameters
from benchmarks.timing import noisy_picture, seconds


def torch_network(overrides: dict[str, str], training: bool, size: Shape = PICTURE) -> float:
    import jax
    import torch

    import gdl_jax
    from benchmarks.torch_baseline import TorchNetwork

    jax.config.update("jax_platforms", "cpu")  # leave a GPU's memory to PyTorch
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.benchmark = True
    options = config(overrides)
    network = TorchNetwork(gdl_jax.initialise(options.model)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-5)
    batch, crop = options.data.batch, options.data.crop
    clean = torch.rand((batch, 1, crop, crop) if training else (1, 1, *size), device=device)
    sigma = torch.tensor(0.1, device=device)

    def run() -> float:
        with torch.set_grad_enabled(training):
            loss = ((network(clean + sigma * torch.randn_like(clean), sigma) - clean) ** 2).mean()
        if training:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    return seconds(run, 20 if device == "cuda" else 1)


def dncnn(shape: Shape) -> float:
    import torch

    from benchmarks import torch_baseline

    network, picture = torch_baseline.dncnn(), torch.from_numpy(noisy_picture(*shape))[None, None]
    with torch.inference_mode():
        return seconds(lambda: network(picture.to(memory_format=torch.channels_last)), 1)


def bm3d(shape: Shape) -> float:
    """Given the true σ."""
    import bm3d as package

    method = package.bm3d if len(shape) == 2 else package.bm3d_rgb
    return seconds(partial(method, noisy_picture(*shape), 0.1), 1)


def bm4d(shape: Shape) -> float:
    """Given the true σ."""
    import bm4d as package

    return seconds(partial(package.bm4d, noisy_picture(*shape), 0.1), 1)


def import_jax() -> float:
    return seconds(partial(subprocess.run, [sys.executable, "-c", "import jax"], check=True), 3)


def gabor_kernels(count: int) -> float:
    from skimage.filters import gabor_kernel

    kernel, drawn = partial(gabor_kernel, sigma_x=5 / 3, sigma_y=5 / 3), gabor_parameters(count)
    return seconds(lambda: [kernel(frequency, angle) for frequency, angle in drawn], 2)
