"""Plot dB on BSD68 at σ = 25 against seconds a megapixel. The peers' dB are published ones.

python -m benchmarks.tradeoff docs/tradeoff.png
"""

import argparse
import math
from functools import partial
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks import cases, peers
from benchmarks.cases import PICTURE
from benchmarks.timing import interleaved
from gdl_jax import load
from gdl_jax.analysis.published import published
from gdl_jax.analysis.scores import score
from gdl_jax.data.sources import open_source

_SIGMA = 25
_OURS = {
    "gray": partial(cases.denoise, PICTURE, 0.1),
    "gdl_mog3": partial(cases.inference, {}),
}
_PEERS = {
    "BM3D": partial(peers.bm3d, PICTURE),
    "DnCNN": partial(peers.dncnn, PICTURE),
    "GDLNet-S MoG 3": partial(peers.torch_network, {}, False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    output, timed = parser.parse_args().output, _OURS | _PEERS
    times = interleaved(list(timed.values()), 3)[:, 0] / (math.prod(PICTURE) / 1e6)
    source, scores = open_source("bsd68", 1, flag="$GDL_DATA"), published("bsd68", 1, _SIGMA)
    for name in _OURS:
        scores[name] = fmean(float(row["psnr"]) for row in score(load(name), source, _SIGMA))
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for number, (name, seconds) in enumerate(zip(timed, times, strict=True)):
        point, above = (seconds, scores[name]), 8 if number % 2 == 0 else -15
        axes.scatter(*point, color="C0" if name in _OURS else "gray")
        axes.annotate(name, point, (0, above), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Seconds a megapixel", ylabel=f"dB on BSD68 at σ = {_SIGMA}")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.margins(0.15)
    figure.savefig(output, dpi=120)


if __name__ == "__main__":
    main()
