"""`stacked` against LiRA and RMIA on the same 16 shadows, over 10 splits."""

import numpy as np

from benchmarks.common import audit, each, mean_and_error, print_table

SPLITS = 10
RIVALS = ("lira-offline", "lira-online", "rmia")
# The design of `stacked` was chosen on digits, anes96 and german-credit, and on other seeds.
PAIRS = (
    ("digits", "random-forest"),
    ("adult", "random-forest"),
    ("adult", "xgboost"),
    ("adult", "mlp"),
    ("location", "logistic-regression"),
    ("location", "decision-tree"),
    ("breast-cancer", "random-forest"),
    ("breast-cancer", "gradient-boosting"),
    ("iwpc", "random-forest"),
)


def main() -> None:
    names, rows = ("loss", *RIVALS, "stacked"), []
    for dataset, model in PAIRS:
        results = each(
            audit, [(dataset, model, ",".join(names), {"seed": seed}) for seed in range(SPLITS)]
        )
        auc = {name: np.array([one["attacks"][name]["auc"] for one in results]) for name in names}
        tpr = {
            name: np.array([100 * one["attacks"][name]["tpr_at_fpr"]["0.01"] for one in results])
            for name in names
        }
        best_auc, best_tpr = (
            max((one[name] for name in RIVALS), key=np.mean) for one in (auc, tpr)
        )
        rows.append(
            {"data, model": f"{dataset}, {model}"}
            | {name: f"{auc[name].mean():.3f} / {tpr[name].mean():.0f}%" for name in names}
            | {
                "AUC over the best rival": mean_and_error(auc["stacked"] - best_auc),
                "TPR points over it": mean_and_error(tpr["stacked"] - best_tpr, ".1f"),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main()
