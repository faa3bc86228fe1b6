"""Where a shadow audit's time goes, and how the rest grows with the records and the shadows."""

import time
from typing import Any
from unittest import mock

from benchmarks.common import Json, audit, print_table
from mia_engine.shadows import trainer


def timed(dataset: str, model: str, attacks: str, keys: Json) -> tuple[float, float]:
    """CPU seconds in training and querying models, and outside them."""
    spent = [0.0]

    def counted(function: Any) -> Any:
        def call(*arguments: Any) -> Any:
            began = time.process_time()
            answer = function(*arguments)
            spent[0] += time.process_time() - began
            return answer

        return call

    names = {name: counted(getattr(trainer, name)) for name in ("_train_batch", "_ask_network")}
    with mock.patch.multiple(trainer, **names):
        began = time.process_time()
        audit(dataset, model, attacks, keys)
        return spent[0], time.process_time() - began - spent[0]


def main() -> None:
    attacks = "loss,lira-online,stacked"
    cases = {
        "forest, 4,000 records, 200 shadows": ("random-forest", 4000, 200),
        "tree, 4,000 records, 16 shadows": ("decision-tree", 4000, 16),
        "tree, 40,000 records, 16 shadows": ("decision-tree", 40_000, 16),
        "tree, 4,000 records, 160 shadows": ("decision-tree", 4000, 160),
    }
    timed("digits", "decision-tree", attacks, {})
    rows = []
    for name, (model, records, count) in cases.items():
        inside, outside = timed(
            "adult", model, attacks, {"data.records": records, "shadows.count": count}
        )
        share = f"{inside / (inside + outside):.0%}"
        rows.append(
            {
                "adult": name,
                "models, s": f"{inside:.1f}",
                "the rest, s": f"{outside:.1f}",
                "models' share": share,
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main()
