"""Fig. 2: MoG 1 trained on a range of σ and tested outside it, adaptive against -B and -S."""

import numpy as np
from matplotlib.figure import Figure

from experiments.paper.study import MOG1, Study, main

SIGMAS = (5, 15, 25, 50)
RANGES = ((1, 20), (20, 30))
# Thresholds, and where σ comes from.
CURVES = {
    "adaptive, true σ": ("adaptive", "true"),
    "adaptive, estimated σ": ("adaptive", "pca"),
    "-B": ("constant", "true"),
}


def run(study: Study) -> None:
    single = [study.scores(MOG1 | {"noise.sigma": str(sigma)}, [sigma])[0] for sigma in SIGMAS]
    rows = [["-S", "each σ", *single]]
    figure = Figure((10, 3.8), layout="constrained")
    for (low, high), axes in zip(RANGES, figure.subplots(1, 2, sharey=True), strict=True):
        for name, (thresholds, estimator) in CURVES.items():
            variant = MOG1 | {"model.thresholds": thresholds, "noise.sigma": f"{low},{high}"}
            scores = study.scores(variant, SIGMAS, estimator)
            rows.append([name, f"{low} to {high}", *scores])
            axes.plot(SIGMAS, np.mean(scores, 1), marker="o", label=name)
        axes.plot(SIGMAS, np.mean(single, 1), "k+", markersize=12, label="-S, one for each σ")
        axes.axvspan(low, high, color="0.92")
        axes.set(title=f"trained on σ from {low} to {high}", xlabel="σ, of 255", ylabel="dB")
        axes.legend()
    study.write_table("figure2", ["Model", "Trained on", *(f"σ = {s}" for s in SIGMAS)], rows)
    study.write_figure("figure2", figure)


if __name__ == "__main__":
    main(run, __doc__)
