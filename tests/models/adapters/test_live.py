"""Torch modules and plain functions."""

import copy

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from torch import nn

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.adapters.loading import load_model
from mia_engine.models.adapters.refit import recipe_of
from tests.conftest import task

pytestmark = pytest.mark.filterwarnings("ignore")

TWO, THREE = ("0", "1"), ("0", "1", "2")


def network(*tail):
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3), *tail)


def log_probs(module, rows):
    logits = copy.deepcopy(module).eval()(torch.tensor(rows, dtype=torch.float32))
    return logits.log_softmax(1).detach().numpy()


@pytest.mark.parametrize("tail", [nn.Identity(), nn.Softmax(1), nn.LogSoftmax(1)])
def test_a_module_is_read_in_eval_mode_and_left_unchanged(tail, data, inputs_of):
    module = network(tail)
    before, generator = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    outputs = wrap_model(module).predict(inputs_of(data.numbers.assign(id=3)), task(THREE))
    assert outputs.log_probs == pytest.approx(log_probs(module[:-1], data.numbers.values), abs=1e-5)
    assert all(layer.training for layer in module.modules())
    assert all(torch.equal(value, before[name]) for name, value in module.state_dict().items())
    assert torch.equal(generator, torch.get_rng_state())


def test_a_training_function_gives_seeded_shadows(data, inputs_of, shadow_of):
    def fit(rows, labels):
        module = network()
        optimiser = torch.optim.SGD(module.parameters(), 0.1)
        nn.functional.cross_entropy(module(torch.tensor(rows)), torch.tensor(labels)).backward()
        optimiser.step()
        return module

    recipe = cloudpickle.loads(cloudpickle.dumps(recipe_of(wrap_model(network(), fit))))
    inputs, generator = inputs_of(data.numbers), torch.get_rng_state()
    first, again, other = (
        shadow_of(recipe, inputs, np.arange(60), data.three, THREE, seed).log_probs
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(generator, torch.get_rng_state())
    twin = recipe_of(wrap_model(network(), fit))
    assert len({str(one.prepare(None, inputs, None).identity) for one in (recipe, twin)}) == 2


def test_a_function_gets_its_own_labels_and_may_miss_a_class(data, inputs_of, shadow_of):
    heard = []

    def fit(rows, labels, seed):
        heard.append((set(labels), seed))
        model = LogisticRegression().fit(rows, labels)
        return lambda rows: model.predict_proba(rows)

    own = wrap_model(fit(data.numbers, data.worded, 0), fit, labels=data.worded)
    rows, names = np.flatnonzero(data.three != 1), ("low", "mid", "high")
    outputs = shadow_of(recipe_of(own), inputs_of(data.numbers), rows, data.three, names, 7)
    assert heard[1] == ({"Low", "High"}, 7)
    assert np.isneginf(outputs.log_probs[:, 1]).all()
    assert (outputs.log_probs.argmax(axis=1) == data.three)[rows].mean() > 0.8


def test_images_and_torch_files(inputs_of, tmp_path):
    module = nn.Sequential(nn.Conv2d(3, 2, 2), nn.Flatten(), nn.Linear(24, 3)).eval()
    images = np.random.default_rng(0).normal(size=(6, 3, 4, 5))
    inputs = inputs_of(images.transpose(0, 2, 3, 1).reshape(6, -1), image=(4, 5, 3))
    torch.save(module, tmp_path / "whole.pt")
    torch.jit.script(module).save(tmp_path / "script.pt")
    example, sizes = (torch.zeros(2, 3, 4, 5),), ({0: torch.export.Dim.DYNAMIC},)
    exported = torch.export.export(module, example, dynamic_shapes=sizes)
    torch.export.save(exported, tmp_path / "exported.pt2")
    loaded = [load_model(path, trust_code=True) for path in tmp_path.iterdir()]
    for own in (wrap_model(module), *loaded):
        outputs = own.predict(inputs, task(THREE))
        assert outputs.log_probs == pytest.approx(log_probs(module, images), abs=1e-5)
    with pytest.raises(InputError, match="channels first or last"):
        wrap_model(nn.Sequential(nn.Flatten(), nn.Linear(60, 3))).predict(inputs, task(THREE))
    torch.save(module.state_dict(), tmp_path / "weights.pth")
    with pytest.raises(InputError, match="state dict"):
        load_model(tmp_path / "weights.pth", trust_code=True)


@pytest.mark.parametrize("names", [TWO, ("-1", "1"), ("no", "yes"), ("false", "true")])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, 0],
        lambda x: expit(x[:, :1]),
        lambda x: softmax(np.c_[0 * x[:, 0], x[:, 0]], axis=1).tolist(),
        lambda x: log_softmax(np.c_[0 * x[:, 0], x[:, 0]], axis=1),
    ],
)
def test_every_way_to_score_two_classes(function, names, inputs_of):
    rows = np.random.default_rng(0).normal(size=(2049, 2))  # The last chunk has one row.
    outputs = wrap_model(function).predict(inputs_of(rows), task(names[::-1]))
    assert np.exp(outputs.log_probs[:, 0]) == pytest.approx(expit(rows[:, 0]))


def test_functions_of_tables_and_texts(data, inputs_of):
    own = wrap_model(lambda table: np.where(table["smoker"], "Yes", "No"))
    outputs = own.predict(inputs_of(data.mixed), task(("yes", "no")))
    assert (outputs.votes, recipe_of(own), own.classes) == (1, None, None)
    assert np.array_equal(outputs.log_probs[:, 0] == 0, data.mixed["smoker"])
    own = wrap_model(lambda texts: pd.DataFrame([{"B": 0.9, "A": 0.1} for _ in texts]))
    outputs = own.predict(inputs_of(data.texts), task(("a", "b")))
    assert np.exp(outputs.log_probs[0]) == pytest.approx([0.1, 0.9])


def test_outputs_that_no_record_is_labelled_with_become_classes(data, inputs_of):
    own, inputs = wrap_model(network()), inputs_of(data.numbers)
    assert own.full_task(inputs, task(("0", "2"))).classes == THREE
    with pytest.raises(InputError, match="the data lacks: '1'"):
        own.predict(inputs, task(("0", "2")))
