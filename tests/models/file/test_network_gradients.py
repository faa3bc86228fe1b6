"""A network's gradients, against those that torch works out for one record at a time."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.neural_network import MLPClassifier, MLPRegressor
from torch import nn

from mia_engine.attacks.equations.tangent import tangent_kernel
from mia_engine.models.adapters.live import adapt
from mia_engine.models.file.readers import read_whole
from mia_engine.models.file.sums import Candidates, UnreadError

ROWS = np.random.default_rng(0).normal(size=(12, 5))


def labels_of(classes):
    return np.arange(len(ROWS)) % classes if classes else ROWS[:, 0] ** 2


def products(gradients):
    dense = [(sparse.csr_array(entered).toarray(), slope) for entered, slope in gradients.layers]
    return sum((entered @ entered.T) * (slope @ slope.T) for entered, slope in dense)


def products_by_torch(module, labels):
    each = []
    for row, label in zip(torch.tensor(ROWS).float(), labels, strict=True):
        raw = module(row[None])[0]
        if labels.dtype.kind == "f":
            score = raw[0]
        elif len(raw) == 1:
            score = raw[0] * (2 * label - 1)
        else:
            score = raw[label] - raw[np.arange(len(raw)) != label].logsumexp(0)
        gradient = torch.autograd.grad(score, list(module.parameters()))
        each.append(torch.cat([one.flatten() for one in gradient]).numpy())
    return np.array(each) @ np.array(each).T


def small(outputs, *more):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(5, 7), nn.ReLU(inplace=True), nn.Linear(7, outputs), *more)


def read(module, labels, rows=ROWS):
    return adapt(module).parts()[0].network(Candidates(rows, labels))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("container", [pd.DataFrame, sparse.csr_matrix])
def test_scikit_learns_network_has_the_gradients_that_torch_finds(classes, container):
    labels, kind = labels_of(classes), MLPClassifier if classes else MLPRegressor
    with warnings.catch_warnings(action="ignore"):
        model = kind(hidden_layer_sizes=7, max_iter=3, random_state=0).fit(ROWS, labels)
    twin = small(model.n_outputs_)
    for layer, weights, bias in zip(twin[::2], model.coefs_, model.intercepts_, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(bias)})
    found = read_whole(model)[0].network(Candidates(container(ROWS), labels))
    assert products(found) == pytest.approx(products_by_torch(twin, labels), abs=1e-4)
    assert tangent_kernel(found.layers) == pytest.approx(
        tangent_kernel(read(twin, labels).layers), abs=1e-3
    )
    if classes:
        assert ((found.scores > 0) >= (model.predict(ROWS) == labels)).all()
    else:
        assert found.scores == pytest.approx(model.predict(ROWS))


def test_rows_of_another_width_are_not_read():
    with warnings.catch_warnings(action="ignore"):
        model = MLPClassifier(hidden_layer_sizes=3, max_iter=1).fit(ROWS, labels_of(2))
    with pytest.raises(UnreadError, match="do not fit"):
        read_whole(model)[0].network(Candidates(ROWS[:, :4], labels_of(2)))


@pytest.mark.parametrize(
    ("outputs", "classes", "end"),
    [(1, 0, ()), (1, 2, [nn.Sigmoid()]), (3, 3, [nn.Softmax(1)]), (3, 3, [nn.LogSoftmax(1)])],
)
def test_a_modules_gradients_are_those_of_its_logits(outputs, classes, end):
    labels = labels_of(classes)
    found = read(small(outputs, *end).requires_grad_(False), labels)
    assert products(found) == pytest.approx(products_by_torch(small(outputs), labels), abs=1e-4)
    assert not found.left_out


def test_torchscript_gives_the_same_gradients_and_may_hide_constants():
    with warnings.catch_warnings(action="ignore"):
        scripted = torch.jit.trace(small(1, nn.Sigmoid()), torch.zeros(2, 5))
    found, plain = read(scripted, labels_of(2)), read(small(1), labels_of(2))
    assert found.scores == pytest.approx(plain.scores, abs=1e-4)
    for own, theirs in zip(found.layers, plain.layers, strict=True):
        weights = [np.einsum("ni,no->nio", into[:, :-1], slope) for into, slope in (own, theirs)]
        assert weights[0] == pytest.approx(weights[1], abs=1e-4)
    assert [one.name for one in adapt(scripted).parts() if one.unread] == ["Constants"]


def test_trained_weights_that_were_left_out_are_counted():
    module = nn.Sequential(nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.Flatten(), nn.Linear(6, 2))
    assert "12 of its 18 trained" in read(module, labels_of(2), ROWS[:, None]).left_out
    module[0].requires_grad_(False)
    assert not read(module, labels_of(2), ROWS[:, None]).left_out


@pytest.mark.parametrize(
    "kept",
    [
        torch.tensor(ROWS),
        nn.Buffer(torch.tensor(ROWS)),
        nn.Parameter(torch.tensor(ROWS), requires_grad=False),
        pd.DataFrame(ROWS),
        {"train": (ROWS, labels_of(2))},
        [f"word {at}" for at in range(100)],
    ],
)
def test_what_could_be_rows_is_an_unread_part(kept):
    module = small(2)
    module.means, module.sizes = torch.zeros(1, 5), [5, 7, 2]
    assert not any(one.unread for one in adapt(module).parts())
    module[0].memory = kept
    [unread] = [one for one in adapt(module).parts() if one.unread]
    assert unread.holds == "0.memory."


def test_embeddings_are_an_unread_part():
    module = nn.Sequential(nn.EmbeddingBag(9, 4), nn.Linear(4, 2))
    assert [one.name for one in adapt(module).parts() if one.unread] == ["Embeddings"]
