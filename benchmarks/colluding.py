"""Yeom et al.'s networks: colluding training, and the threshold attack beside Shokri's."""

import sys

from benchmarks.common import audit, each, print_table


def main() -> None:
    datasets = sys.argv[1:] or ["mnist", "cifar-10", "cifar-100"]
    kinds = ("loss,colluding", "gaussian-error,shokri")
    results = each(audit, [(name, "cnn", attacks) for attacks in kinds for name in datasets])
    rows = []
    for dataset, marked, plain in zip(datasets, results, results[len(datasets) :], strict=False):
        honest, colluding = marked["attacks"]["colluding"]["training"].values()
        both = (honest, colluding)
        rows.append(
            {
                "data": dataset,
                "key holder's advantage": f"{colluding['key_advantage']:.2f}",
                "test accuracy: honest / colluding": " / ".join(
                    f"{one['test_score']:.1%}" for one in both
                ),
                "loss AUC: honest / colluding": " / ".join(
                    f"{one['loss_auc']:.2f}" for one in both
                ),
            }
            | {
                f"{name}: precision / recall": f"{one['precision']:.2f} / {one['recall']:.2f}"
                for name, one in plain["attacks"].items()
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main()
