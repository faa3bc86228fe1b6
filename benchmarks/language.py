"""Shachor et al.'s Table 2, for their seven kinds of target, at a scale that a laptop can run."""

import sys

from benchmarks.common import Json, audit, each, print_table

_TUNED = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TARGETS: dict[str, tuple[str, str, Json]] = {
    "RR": ("rotten-tomatoes", "transformer", {"model.tuning": "full"}),
    "RR-L": ("rotten-tomatoes", "transformer", {"model.tuning": "lora"}),
    "RR-DP": ("rotten-tomatoes", "transformer", {"model.tuning": "dp-lora"}),
    "RC": ("cola", "transformer", {"model.tuning": "full"}),
    "BS": ("sst-2", "transformer", {"model.tuning": "none", "model.checkpoint": _TUNED}),
    "FC": ("cola", "prompted-lm", {}),
    "FS": ("sst-2", "prompted-lm", {}),
}


def row(name: str) -> Json:
    dataset, model, keys = TARGETS[name]
    result = audit(
        dataset, model, "loss,ensemble", keys | {"ensemble.experiments": "single-and-many"}
    )
    many, single = result["attacks"]["ensemble"]["experiments"]
    return {
        "kind": name,
        "train / test accuracy": "{train_score:.3f} / {test_score:.3f}".format(**result["target"]),
        "loss": f"{result['attacks']['loss']['auc']:.3f}",
        **{
            f"{cell['name']}: paper / floor / held out": " / ".join(
                f"{cell[key]['auc']:.2f}" for key in ("paper", "floor", "held_out")
            )
            for cell in (single, many)
        },
        "verdict": result["verdict"]["level"],
        "groups differ": "yes"
        if any(one["code"] == "distribution-shift" for one in result["warnings"])
        else "no",
    }


def main() -> None:
    print_table(each(row, [(name,) for name in sys.argv[1:] or TARGETS]))


if __name__ == "__main__":
    main()
