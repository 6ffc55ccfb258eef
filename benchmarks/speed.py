"""Time gdl-jax beside plain PyTorch on this machine, each case in a process of its own.

python -m benchmarks.speed [--only inference training denoise] [--loop]
"""

import argparse
import io
import json
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

ROOT = Path(__file__).parent.parent
PICTURE = (322, 482)  # a BSD68 picture, padded to the stride


def seconds(function: Callable[[], Any], repeats: int) -> float:
    """The median over `repeats` calls, after one that warms up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).random(shape, np.float32)


def _config(overrides: dict[str, str]) -> Any:
    from gdl_jax.training.options import load_config

    return load_config(str(ROOT / "configs" / "gdl_mog3.py"), overrides)


def jax_inference(overrides: dict[str, str]) -> float:
    import jax

    import gdl_jax

    config = _config(overrides)
    model, y = gdl_jax.initialise(config.model), jax.device_put(_noise(*PICTURE, 1))
    apply = jax.jit(partial(gdl_jax.apply, precision=config.precision, scan=config.scan))
    return seconds(lambda: apply(model, y, 0.1).block_until_ready(), 5)


def jax_training(overrides: dict[str, str]) -> float:
    """Through train.py, from its own log."""
    from gdl_jax.cli import main

    every = 100 if shutil.which("nvidia-smi") else 1
    options = {"data.train": "builtin", "steps": 5 * every, "log_every": every} | overrides
    with tempfile.TemporaryDirectory() as workdir:
        flags = [f"--config.{name}={value}" for name, value in options.items()]
        main(["train", f"--config={ROOT}/configs/gdl_mog3.py", f"--workdir={workdir}", *flags])
        lines = map(json.loads, Path(workdir, "log.jsonl").read_text().splitlines())
        return median(np.diff([line["seconds"] for line in lines if "loss" in line])) / every


def torch_network(overrides: dict[str, str], training: bool) -> float:
    import jax
    import torch

    import gdl_jax
    from benchmarks.torch_baseline import TorchNetwork

    jax.config.update("jax_platforms", "cpu")  # leave a GPU's memory to PyTorch
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.benchmark = True
    config = _config(overrides)
    network = TorchNetwork(gdl_jax.initialise(config.model)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-5)
    shape = (
        (config.data.batch, 1, config.data.crop, config.data.crop) if training else (1, 1, *PICTURE)
    )
    clean, sigma = torch.from_numpy(_noise(*shape)).to(device), torch.tensor(0.1, device=device)

    def run() -> float:
        with torch.set_grad_enabled(training):
            loss = ((network(clean + sigma * torch.randn_like(clean), sigma) - clean) ** 2).mean()
        if training:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    return seconds(run, 20 if device == "cuda" else 2)


def jax_denoise(height: int, width: int) -> float:
    import gdl_jax

    picture = _noise(height, width)
    return seconds(lambda: gdl_jax.denoise(picture, 0.1), 3)


def torch_dncnn(height: int, width: int) -> float:
    import torch

    from benchmarks.torch_baseline import dncnn

    network, picture = dncnn(), torch.from_numpy(_noise(1, 1, height, width))
    with torch.inference_mode():
        return seconds(lambda: network(picture.to(memory_format=torch.channels_last)), 3)


def _with_peak_memory(case: Callable[[], float]) -> tuple[float, float]:
    sys.stdout = sys.stderr = io.StringIO()
    taken = case()
    unit = 1e9 if sys.platform == "darwin" else 1e9 / 1024
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def measure(case: Callable[[], float]) -> tuple[float, float]:
    """A case's seconds and peak gigabytes of host memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_with_peak_memory, case).result()


def compare(
    name: str, baseline: Callable[[], float], forms: Mapping[str, Callable[[], float]]
) -> None:
    """Print a row for each of our forms, beside the baseline."""
    theirs, their_memory = measure(baseline)
    for form, case in forms.items():
        ours, memory = measure(case)
        print(
            f"{name + ', ' + form:44} {ours:8.4f} s {memory:4.1f} GB   PyTorch {theirs:8.4f} s "
            f"{their_memory:4.1f} GB   {theirs / ours:4.1f}x",
            flush=True,
        )


def main() -> None:
    parts = ["inference", "training", "denoise"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--loop", action="store_true", help="also time the Python loop of layers")
    arguments = parser.parse_args()
    forms = {"scan": {}, "loop": {"scan": "false"}} if arguments.loop else {"scan": {}}
    for what in arguments.only:
        if what == "denoise":
            for size in ((321, 481), (900, 1300)):
                name = f"denoise {size[1]}×{size[0]}"
                compare(
                    name, partial(torch_dncnn, *size), {"beside DnCNN": partial(jax_denoise, *size)}
                )
        else:
            ours = jax_training if what == "training" else jax_inference
            cases = {name: partial(ours, form) for name, form in forms.items()}
            compare(f"MoG 3 {what}", partial(torch_network, {}, what == "training"), cases)


if __name__ == "__main__":
    main()
