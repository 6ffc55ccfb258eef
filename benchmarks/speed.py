"""Time everything that a user calls, beside its peer, and print a Markdown table.

python -m benchmarks.speed [--only PART ...] [--rounds N] [--loop]
"""

import argparse
import math
import platform
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from benchmarks import cases, peers
from benchmarks.cases import PICTURE, Shape
from benchmarks.timing import Case, interleaved, measure, on_one_core
from gdl_jax import load
from gdl_jax.cores import cpu_cores
from gdl_jax.model.parameters import count_flops

_PRODUCT_SIDE = 2048
_STACK = (24, 210, 280)
_FILES: list[Shape] = [*map(tuple, np.random.default_rng(0).integers(40, 260, (200, 2)).tolist())]


class Row(NamedTuple):
    name: str
    ours: Case
    flops: float = 0  # in the network's matrix products
    peer_name: str = ""
    peer: Case | None = None


def _flops(config: str, size: Shape) -> int:
    return count_flops(cases.config({}, config).model, *size[:2])


def _bundled_flops(name: str, size: Shape) -> int:
    return count_flops(load(name).architecture, *size[:2])


def _step_flops(config: str) -> int:
    """The backward pass has two products for each of the forward pass's."""
    data = cases.config({}, config).data
    return 3 * data.batch * _flops(config, (data.crop, data.crop))


def _sides(shape: Shape) -> str:
    return f"{shape[1]}×{shape[0]}"


def inference(forms: dict[str, dict[str, str]]) -> Iterator[Row]:
    for size in ((150, 202), PICTURE, (700, 914)):
        peer = partial(peers.torch_network, {}, False, size)
        for form, options in forms.items():
            name = f"MoG 3 `apply`, {_sides(size)}{form}"
            ours = partial(cases.inference, options, size=size)
            yield Row(name, ours, _flops("gdl_mog3", size), "PyTorch", peer)


def training(forms: dict[str, dict[str, str]]) -> Iterator[Row]:
    flops, peer = _step_flops("gdl_mog3"), partial(peers.torch_network, {}, True)
    for form, options in forms.items():
        yield Row(f"MoG 3 step{form}", partial(cases.training, options), flops, "PyTorch", peer)


def denoise(shapes: tuple[Shape, ...] = ((270, 370), (900, 1300))) -> Iterator[Row]:
    for shape in shapes:
        ours, peer = partial(cases.denoise, shape, 0.1), partial(peers.dncnn, shape)
        name = f"`denoise`, σ given, {_sides(shape)}"
        yield Row(name, ours, _bundled_flops("gray", shape), "DnCNN", peer)


def blind() -> Iterator[Row]:
    for shape in ((230, 350), (230, 350, 3), (620, 750), (620, 750, 3)):
        model, ours = "color" if shape[2:] else "gray", partial(cases.denoise, shape, None)
        name = f"Blind `denoise`, {model}, {_sides(shape)}"
        yield Row(name, ours, _bundled_flops(model, shape), "bm3d", partial(peers.bm3d, shape))
        yield Row("… its noise estimate", partial(cases.estimate, shape))


def command() -> Iterator[Row]:
    ours, flops = partial(cases.command, [(512, 512)]), _bundled_flops("gray", (512, 512))
    yield Row("`gdl denoise`, 512×512", ours, flops, "`import jax`", peers.import_jax)
    yield Row("… its compute", partial(cases.denoise, (512, 512), None), flops)


def files() -> Iterator[Row]:
    stack: list[Shape] = [(500, 70, 90)]
    for name, shapes in (
        ("200 files, sides 40 to 260", _FILES),
        ("500 planes of 90×70, each alone", stack),
    ):
        square = (math.isqrt(sum(map(math.prod, shapes))),) * 2
        ours = partial(cases.command, shapes, "denoise in -o out --independent")
        peer = partial(cases.command, [square])
        yield Row(
            f"`gdl denoise`, {name}", ours, _bundled_flops("gray", square), "One picture", peer
        )


def stacks() -> Iterator[Row]:
    name, ours = f"{_STACK[0]} planes of {_sides(_STACK[1:])}", partial(cases.denoise, _STACK)
    yield Row(f"Blind `denoise`, {name}", ours, 0, "bm4d", partial(peers.bm4d, _STACK))
    yield Row("… the same", ours, 0, "Plane by plane", partial(ours, independent=True))
    yield Row("… as a Dask array", partial(cases.lazy, _STACK), 0, "NumPy", ours)
    store = partial(cases.command, [_STACK], "denoise in.zarr -o out.zarr")
    yield Row("… by `gdl denoise`, as OME-Zarr", store, 0, "TIFF", partial(cases.command, [_STACK]))


def cores() -> Iterator[Row]:
    for name, case in (
        ("Blind `denoise`, 1900×1700", partial(cases.denoise, (1700, 1900))),
        ("Blind `denoise`, that stack", partial(cases.denoise, _STACK)),
        ("`gdl denoise`, those 200 files", partial(cases.command, _FILES)),
    ):
        yield Row(name, case, 0, "One core", partial(on_one_core, case))


def looking() -> Iterator[Row]:
    ours, peer = partial(cases.preview, (512, 512)), partial(cases.denoise, (512, 512), 0.1)
    yield Row("napari preview, 512×512", ours, 0, "`denoise`, σ given", peer)
    page = partial(cases.command, [(512, 512)], "inspect --image in/0.tif -o page.html")
    yield Row("`gdl inspect --image`, 512×512", page)


def variants() -> Iterator[Row]:
    size, apply = (250, 330), partial(cases.inference, size=(250, 330))
    mog3, tied = _flops("gdl_mog3", size), {"model.tied": "a,omega,psi"}
    for what, config in (("Colour", "color"), ("Stride 1", "cdlnet_small"), ("Mask", "demosaic")):
        yield Row(f"{what}: `{config}`", partial(apply, {}, config), _flops(config, size))
    quarter = partial(cases.inference, {"model.stride": "1"}, size=(125, 165))
    yield Row("Stride 1: MoG 3", quarter, mog3)
    yield Row("Tied MoG 3", partial(apply, tied), mog3)
    yield Row("`grad` of MoG 3's `apply`", partial(apply, {}, grad=True), 3 * mog3)
    sure = partial(cases.training, {"loss": "sure", "data.sigma": "1", "data.batch": "2"})
    yield Row("MoG 3 step with SURE, two crops", sure, 2 * 3 * 2 * _flops("gdl_mog3", (128, 128)))


def bank() -> Iterator[Row]:
    ours, peer = partial(cases.gabor_bank, 10_000), partial(peers.gabor_kernels, 10_000)
    yield Row("`gabor_bank`, 10,000 filters", ours, 0, "`gabor_kernel`", peer)


def main() -> None:
    forms: dict[str, dict[str, str]] = {"": {}}
    parts: dict[str, Callable[[], Iterator[Row]]] = {
        "inference": partial(inference, forms),
        "training": partial(training, forms),
        "denoise": denoise,
        "large": partial(denoise, ((4000, 6000),)),
        **{
            part.__name__: part
            for part in (blind, command, files, stacks, cores, looking, variants, bank)
        },
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3, help="of each row and its peer in turn")
    parser.add_argument("--loop", action="store_true", help="also time the Python loop of layers")
    arguments = parser.parse_args()
    if arguments.loop:
        forms[", as a loop"] = {"scan": "false"}
    rate = 2 * _PRODUCT_SIDE**3 / measure(partial(cases.matrix_product, _PRODUCT_SIDE))[0]
    print(
        f"{cpu_cores()} {platform.machine()} cores, jax {version('jax')}, "
        f"matrix products at {rate / 1e9:.0f} GFLOP/s\n\n"
        "| What | Seconds | GB | Share of peak matmul rate | Beside | Its seconds | Ratio |\n"
        + "|---" * 7
        + "|"
    )
    for part in arguments.only:
        for row in parts[part]():
            both = [row.ours, row.peer] if row.peer else [row.ours]
            (taken, memory), *others = interleaved(both, arguments.rounds)
            share = f"{row.flops / taken / rate:.0%}" if row.flops else ""
            beside = ["", ""]
            for theirs, _ in others:
                beside = [f"{theirs:.3g}", f"{theirs / taken:.3g}x"]
            cells = [row.name, f"{taken:.3g}", f"{memory:.1f}", share, row.peer_name, *beside]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
