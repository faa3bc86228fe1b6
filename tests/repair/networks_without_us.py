"""Run as a program: use repaired networks, and train them again, where our code cannot be imported.

Each argument is a folder with a run's files and its records. The answers are printed as JSON.
"""

import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

sys.modules["mia_engine"] = None


def answers(file):
    """As the delivered note says to."""
    if file.endswith(".pt"):
        module = torch.load("network.pt", weights_only=False).eval()
        module.load_state_dict(torch.load(file))
        return module(torch.from_numpy(np.load("test.npz")["X"])).tolist()
    beside, table = {"names.json": ""}, pd.read_csv("test.csv")
    module = torch.export.load(file, extra_files=beside).module()
    cells = [
        table[name] if listed is None else pd.Index(listed).get_indexer(table[name])
        for name, listed in json.loads(beside["names.json"])["columns"].items()
    ]
    rows = torch.tensor(np.column_stack(cells), dtype=torch.float32)
    return torch.cat([module(rows[:1]), module(rows[1:])]).tolist()


def both(folder):
    os.chdir(folder)
    [model], [records] = Path().glob("model.*"), Path().glob("train.[cn]*")
    sys.argv = ["train.py", records.name, again := f"again{model.suffix}"]
    sys.argv += Path("seed.txt").read_text().split() if Path("seed.txt").exists() else []
    sys.argv += ["--network", "network.pt"] if model.suffix == ".pt" else []
    runpy.run_path("train.py", run_name="__main__")
    return answers(model.name), answers(again)


if __name__ == "__main__":
    print(json.dumps([both(folder) for folder in sys.argv[1:]]))
