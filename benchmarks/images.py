"""Ali et al.'s attacks on the CNN: 4,000 records and 16 shadows. Arguments: splits, datasets."""

import sys

import numpy as np

from benchmarks.common import audit, each, mean_and_error, print_table

ATTACKS = ("loss", "lira-offline", "lira-online", "stacked", "emia", "amia", "e-amia")


def main() -> None:
    splits = int(sys.argv[1]) if sys.argv[1:] else 3
    datasets = sys.argv[2:] or ["mnist", "fashion-mnist", "cifar-10"]
    tasks = [
        (name, "cnn", ",".join(ATTACKS), {"seed": seed})
        for name in datasets
        for seed in range(splits)
    ]
    results = each(audit, tasks)
    for at, dataset in enumerate(datasets):
        own = results[at * splits :][:splits]
        train, test = (
            np.mean([one["target"][key] for one in own]) for key in ("train_score", "test_score")
        )
        print(f"{dataset}: train accuracy {train:.1%}, test accuracy {test:.1%}\n")
        found = {name: [one["attacks"][name] for one in own] for name in ATTACKS}
        print_table(
            [
                {
                    "attack": name,
                    "AUC": mean_and_error([one["auc"] for one in found[name]]),
                    "over loss": mean_and_error(
                        [
                            a["auc"] - b["auc"]
                            for a, b in zip(found[name], found["loss"], strict=True)
                        ]
                    ),
                    "RTA(0.01)": mean_and_error([one["rta"]["0.01"] for one in found[name]]),
                }
                for name in ATTACKS
            ]
        )


if __name__ == "__main__":
    main()
