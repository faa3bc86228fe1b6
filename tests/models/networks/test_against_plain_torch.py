"""Given the same random draws, the fast loops must train the model that plain torch trains."""

from math import ceil

import numpy as np
import pytest
import torch
from torch import nn

from mia_engine.data.encoded import Preprocessor
from mia_engine.models.recipes.networks.examples import dropout_mask
from mia_engine.models.recipes.networks.layout import first_weights

SETTINGS = {"epochs": 3, "batch_size": 32, "learning_rate": 1e-3, "l2": 0.01, "dropout": 0.25}


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, values):
        return self.function(values, self.training)


def dropout(draw):
    return Step(lambda x, training: x * torch.from_numpy(draw(x)) if training else x)


def plain_mlp(rng):
    # The stack draws its masks by unit, for batches padded to 32 records.
    def draw(x):
        return dropout_mask((x.shape[1], 32), 0.25, rng).T[: len(x)]

    return nn.Sequential(
        *(nn.Linear(64, 24), nn.ReLU(), dropout(draw)),
        *(nn.Linear(24, 24), nn.ReLU(), dropout(draw)),
        nn.Linear(24, 10),
    )


def plain_cnn(rng):
    return nn.Sequential(
        nn.Unflatten(1, (1, 8, 8)),
        *(nn.Conv2d(1, 4, 3, 1, 1), nn.ReLU(), nn.BatchNorm2d(4)),
        *(nn.Conv2d(4, 8, 3, 2, 1), nn.ReLU(), nn.BatchNorm2d(8)),
        *(nn.Conv2d(8, 8, 3, 1, 1), nn.ReLU(), nn.BatchNorm2d(8)),
        nn.MaxPool2d(2),
        Step(lambda x, _: x.permute(0, 2, 3, 1).flatten(1)),
        dropout(lambda x: dropout_mask(x.shape, 0.25, rng)),
        nn.Linear(32, 10),
    )


def train_plainly(architecture, inputs, job):
    rng = np.random.default_rng(job.seed)
    network = architecture(rng)
    for layer in network:
        if isinstance(layer, nn.Linear | nn.Conv2d):
            weight, bias = first_weights(layer.weight.shape, rng)
            layer.weight.data, layer.bias.data = torch.tensor(weight), torch.tensor(bias)
    everything = torch.tensor(Preprocessor.fit(inputs.take(job.rows)).transform(inputs)).float()
    features, labels = everything[job.rows], torch.tensor(job.labels)
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3, weight_decay=0.01)
    steps, curve = ceil(len(labels) / 32), []
    for _ in range(3):
        order, total = rng.permutation(len(labels)), 0
        for step in range(steps):
            rows = order[step::steps]
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(network(features[rows]), labels[rows])
            loss.backward()
            optimiser.step()
            total += loss.item() * len(rows)
        curve.append(total / len(labels))
    return network.eval()(everything).log_softmax(dim=1).detach().numpy(), curve


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_agrees_with_a_plain_loop(bench):
    architecture, sizes = {
        "mlp": (plain_mlp, {"width": 24, "layers": 2}),
        "cnn": (plain_cnn, {"width": 4}),
    }[bench.recipe.name]
    jobs = [bench.job(0, 150), bench.job(1, 151)]
    for job, model in zip(jobs, bench.train_all(jobs, **SETTINGS, **sizes), strict=True):
        log_probs, curve = train_plainly(architecture, bench.inputs, job)
        np.testing.assert_allclose(model.predict(bench.inputs).log_probs, log_probs, atol=2e-3)
        np.testing.assert_allclose(model.facts.loss_curve, curve, rtol=1e-3)
