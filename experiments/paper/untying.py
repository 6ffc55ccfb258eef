"""Fig. 4: MoG 1 at σ = 25, from every Gabor parameter tied across layers to none."""

import numpy as np
from matplotlib.figure import Figure

from experiments.paper.study import MOG1, Study, main

# What is untied, and what that leaves tied.
TIED = {
    "nothing": "alpha,a,omega,psi",
    "ψ": "alpha,a,omega",
    "ψ, ω": "alpha,a",
    "α": "a,omega,psi",
    "α, ψ": "a,omega",
    "everything": "",
}


def run(study: Study) -> None:
    scores = [study.scores(MOG1 | {"model.tied": tied})[0] for tied in TIED.values()]
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(TIED), np.array(scores), "o", color="C0")
    axes.set(xlabel="untied", ylabel="dB, a dot for each seed")
    study.write_table("figure4", ["Untied", *TIED], [["dB", *scores]])
    study.write_figure("figure4", figure)


if __name__ == "__main__":
    main(run, __doc__)
