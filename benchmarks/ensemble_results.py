"""One attack against many, on real data: the paper's figure, its floor, and held out."""

import numpy as np

from benchmarks.common import Json, audit, each, mean_and_error, print_table

SPLITS = 3
PAIRS = (
    ("digits", "random-forest"),
    ("adult", "random-forest"),
    ("german-credit", "xgboost"),
)


def three_figures(results: list[Json], name: str) -> list[np.ndarray]:
    cells = [
        next(cell for cell in one["attacks"]["ensemble"]["experiments"] if cell["name"] == name)
        for one in results
    ]
    return [
        np.array([cell[key]["auc"] for cell in cells]) for key in ("paper", "floor", "held_out")
    ]


def main() -> None:
    keys = {"ensemble.experiments": "single-and-many"}
    tasks = [
        (*pair, "loss,ensemble", keys | {"seed": seed}) for pair in PAIRS for seed in range(SPLITS)
    ]
    results, rows = each(audit, tasks), []
    for at, pair in enumerate(PAIRS):
        own = results[at * SPLITS :][:SPLITS]
        single, many = three_figures(own, "S01"), three_figures(own, "M01")
        loss = np.array([one["attacks"]["loss"]["auc"] for one in own])
        rows.append(
            {
                "data, model": ", ".join(pair),
                "loss": f"{loss.mean():.3f}",
                "single: paper / floor / held out": " / ".join(
                    f"{one.mean():.3f}" for one in single
                ),
                "many: paper / floor / held out": " / ".join(f"{one.mean():.3f}" for one in many),
                "many − single": mean_and_error(many[2] - single[2]),
                "many − loss": mean_and_error(many[2] - loss),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main()
