"""Table II: MoG 1, MoG 3 and CDLNet at equal training, one model for each σ."""

from experiments.paper.study import CDLNET, MOG1, MOG3, Study, main
from gdl_jax.model.parameters import abstract_model

SIGMAS = (15, 25, 50)


def run(study: Study) -> None:
    rows = []
    for name, variant in {"MoG 1": MOG1, "MoG 3": MOG3, "CDLNet": CDLNET}.items():
        count = abstract_model(study.config(variant).model).parameter_count
        scores = [study.scores(variant | {"noise.sigma": str(s)}, [s])[0] for s in SIGMAS]
        rows.append([name, f"{count:,}", *scores])
    study.write_table("table2", ["Model", "Parameters", *(f"σ = {s}" for s in SIGMAS)], rows)


if __name__ == "__main__":
    main(run, __doc__)
