"""The attack network of Shachor et al."""

import numpy as np
import torch

from mia_engine.attacks.ensemble.candidates.catalogue import Margin


def fit_network(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    nn = torch.nn
    rows, labels = torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        net = nn.Sequential(
            *(nn.Linear(x.shape[1], 512), nn.ReLU(), nn.Linear(512, 100), nn.ReLU()),
            *(nn.Linear(100, 64), nn.ReLU(), nn.Linear(64, 1)),
        )
        adam = torch.optim.Adam(net.parameters(), lr=1e-4, fused=True)
        for _ in range(100):
            for batch in torch.randperm(len(x)).split(100):
                adam.zero_grad()
                nn.BCEWithLogitsLoss()(net(rows[batch])[:, 0], labels[batch]).backward()
                adam.step()
    net.requires_grad_(False)
    return lambda query: net(torch.tensor(query, dtype=torch.float32))[:, 0].numpy()
