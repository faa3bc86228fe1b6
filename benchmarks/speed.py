"""Whole commands, from cold. Arguments choose among shadows, million, memory, amia, text."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import command, made_up_predictions, print_table


def _row(what: str, seconds: float, megabytes: float, remark: str = "") -> dict[str, str]:
    return {
        "what": what,
        "seconds": f"{seconds:.1f}",
        "peak MB": f"{megabytes:,.0f}" if megabytes else "",
        "": remark,
    }


def shadows() -> list[dict[str, str]]:
    pixels, labels = load_digits(return_X_y=True)
    began = time.perf_counter()
    for seed in range(129):
        rows = np.random.default_rng(seed).permutation(len(labels))[: len(labels) // 2]
        RandomForestClassifier(random_state=seed).fit(pixels[rows], labels[rows])
    plain = time.perf_counter() - began
    audit = (
        "audit --dataset digits --model random-forest --attack lira-online --set shadows.count=128"
    )
    _, seconds, peak = command(*audit.split())
    return [
        _row("plain loop: 129 forests on digits, training only", plain, 0),
        _row("the audit with 128 shadows", seconds, peak, f"{seconds / plain:.2f}× the loop"),
    ]


def million() -> list[dict[str, str]]:
    rows, times = [], []
    for size in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "predictions.csv")
            made_up_predictions(size // 2, size // 2, np.random.default_rng(0), 0.3).to_csv(
                path, index=False
            )
            _, seconds, peak = command("audit", "--predictions", path, "--attack", "loss,learned")
        times.append(seconds)
        rows.append(
            _row(
                f"{size:,} predictions, loss and learned",
                seconds,
                peak,
                f"{seconds / times[0]:.1f}×",
            )
        )
    return rows


def memory() -> list[dict[str, str]]:
    rows, peaks = [], []
    audit = (
        "audit --dataset mnist --model cnn --attack amia --set model.epochs=1 --set amia.steps=1"
    )
    for count in (8, 64):
        _, seconds, peak = command(*audit.split(), "--set", f"shadows.count={count}")
        peaks.append(peak)
        rows.append(
            _row(
                f"AMIA on MNIST, 1 epoch, {count} shadows",
                seconds,
                peak,
                f"{peak / peaks[0]:.2f}× memory",
            )
        )
    return rows


def _with_aucs(what: str, audit: str) -> list[dict[str, str]]:
    printed, seconds, peak = command(*audit.split(), "--json")
    found = ", ".join(
        f"{name} {one['auc']:.3f}" for name, one in json.loads(printed)["attacks"].items()
    )
    return [_row(what, seconds, peak, found)]


def amia() -> list[dict[str, str]]:
    return _with_aucs(
        "MNIST, cnn, 16 shadows", "audit --dataset mnist --model cnn --attack loss,amia,e-amia"
    )


def text() -> list[dict[str, str]]:
    return _with_aucs(
        "the default text audit", "audit --dataset rotten-tomatoes --model transformer"
    )


def main() -> None:
    parts = {part.__name__: part for part in (shadows, million, memory, amia, text)}
    print_table([row for name in sys.argv[1:] or parts for row in parts[name]()])


if __name__ == "__main__":
    main()
