"""The baselines in plain PyTorch: the same network as conv2d and conv_transpose2d, and DnCNN."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gdl_jax import Model
from gdl_jax.model.leaves import named_leaves


class TorchNetwork(nn.Module):
    """An untied, adaptive Gabor `model`, generating its filters at each call."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.architecture = model.architecture
        self.weights = nn.ParameterDict(
            {name: torch.from_numpy(np.array(leaf)) for name, leaf in named_leaves(model).items()}
        )

    def banks(self, side: str) -> tuple[Tensor, ...]:
        alpha, a, omega, psi = (
            self.weights[f"{side}/{name}"][..., None, None]
            for name in ("alpha", "a", "omega", "psi")
        )
        x = torch.arange(self.architecture.size, device=a.device) - self.architecture.size // 2
        grid = torch.stack(torch.meshgrid(x, x, indexing="ij"))
        envelope = torch.exp(-((a * grid) ** 2).sum(-3))
        return (alpha * envelope * torch.cos((omega * grid).sum(-3) + psi)).sum(-3).unbind()

    def forward(self, y: Tensor, sigma: Tensor) -> Tensor:
        """y is (N, C, H, W) with sides that the stride divides, and sigma is (N, 1, 1, 1)."""
        stride, padding = self.architecture.stride, self.architecture.size // 2
        mean = y.mean((1, 2, 3), keepdim=True)
        y = y - mean
        codes, picture = y.new_zeros(()), torch.zeros_like(y)
        thresholds = (self.weights[name][..., None, None] for name in ("tau0", "tau1"))
        layers = zip(self.banks("analysis"), self.banks("synthesis"), *thresholds, strict=True)
        for analysis, synthesis, tau0, tau1 in layers:
            u = codes - functional.conv2d(picture - y, analysis, None, stride, padding)
            codes = u.sign() * functional.relu(u.abs() - (tau0 + sigma * tau1))
            picture = functional.conv_transpose2d(
                codes, synthesis, None, stride, padding, stride - 1
            )
        return picture + mean


def dncnn() -> nn.Module:
    """17 layers of 64 channels with batch norm folded in, channels-last. Untrained: for timing."""
    widths = [1, *[64] * 16, 1]
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1]).to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
