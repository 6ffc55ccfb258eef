"""Tables III and IV: the order of the mixture, and the size of the filters, at σ = 25."""

from experiments.paper.study import MOG3, Study, main


def run(study: Study) -> None:
    for table, option, values in (("table3", "order", (1, 3, 5)), ("table4", "size", (7, 11, 15))):
        scores = [study.scores(MOG3 | {f"model.{option}": str(value)})[0] for value in values]
        study.write_table(table, [option.title(), *map(str, values)], [["dB", *scores]])


if __name__ == "__main__":
    main(run, __doc__)
