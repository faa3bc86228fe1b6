"""Apple's GPU has no float64. Here the processor stands in for it, and refuses that too."""

import numpy as np
import pytest
import torch
import transformers
from torch.overrides import TorchFunctionMode

from mia_engine import audit
from mia_engine.models.recipes.networks import device
from tests.checkpoints.conftest import SIZES, WORDS, llama, saved


class NoFloat64(TorchFunctionMode):
    """Refuses to move float64 to a device, or to make it there: from all but what `cpu` gave."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if function is torch.Tensor.cpu:
            result = result.view_as(result)
            result.is_fetched = True
        elif isinstance(result, torch.Tensor):
            given = [*args, *(kwargs or {}).values()]
            tensors = [one for one in given if isinstance(one, torch.Tensor)]
            result.is_fetched = bool(tensors) and all(map(is_fetched, tensors))
            moved = any(one == "cpu" for one in map(str, set(map(place, given))))
            widened = any(one.dtype != torch.float64 and not is_fetched(one) for one in tensors)
            if result.dtype == torch.float64 and (moved or widened):
                pytest.fail(f"{function.__name__} asks the device for float64.")
        return result


def is_fetched(tensor):
    return getattr(tensor, "is_fetched", False)


def place(argument):
    return argument if isinstance(argument, str | torch.device) else None


@pytest.fixture(autouse=True)
def apples_gpu():
    with NoFloat64():
        yield


def test_the_stand_in_refuses_what_the_gpu_does():
    for ask in (torch.ones(1).double, lambda: torch.from_numpy(np.ones(1)).to("cpu")):
        with pytest.raises(pytest.fail.Exception):
            ask()
    assert torch.ones(1).cpu().double() == 1


@pytest.mark.parametrize(
    ("model", "keys"),
    [("mlp", {"model.dropout": 0.2}), ("mlp", {"model.epsilon": 8}), ("cnn", {})],
)
def test_networks(audited, model, keys):
    keys = keys | {"model.epochs": 1, "data.records": 80, "shadows.count": 4}
    attacks = ["loss"] if "model.epsilon" in keys else ["amia", "white-box"]
    assert set(audited("digits", model, attacks, keys).result().working) == set(attacks)


@pytest.mark.parametrize(
    ("model", "tuning"),
    [
        ("transformer", "dp-lora"),
        ("transformer", "head"),
        ("prompted-lm", "lora"),
        ("causal-lm", "full"),
    ],
)
def test_language_models(audited, tmp_path, model, tuning):
    rng = np.random.default_rng(0)
    rows = [f"{' '.join(rng.choice(WORDS, 6))},w{at % 2}\n" for at in range(60)]
    (tmp_path / "texts.csv").write_text("".join(["text,label\n", *rows]))
    keys = {"data.file": str(tmp_path / "texts.csv"), "model.tuning": tuning, "model.epochs": 1}
    keys |= {"data.task": "generation"} if model == "causal-lm" else {"data.label": "label"}
    keys["model.checkpoint"] = saved(llama(), tmp_path / "model")
    assert "loss" in audited(None, model, ["loss"], keys).result().working


def test_an_owners_module_and_image_classifier():
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    config = transformers.ViTConfig(**SIZES, image_size=8, patch_size=4)
    pipeline = transformers.pipeline(
        "image-classification",
        transformers.ViTForImageClassification(config),
        image_processor=transformers.ViTImageProcessorPil(size={"height": 8, "width": 8}),
    )
    for model, rows in (
        (torch.nn.Linear(3, 2), rng.normal(size=(2, 40, 3))),
        (pipeline, rng.integers(256, size=(2, 40, 8, 8, 3), dtype=np.uint8)),
    ):
        result = audit(model, (rows[0], labels), (rows[1], labels), ["loss"], save=False)
        assert result.to_dict()["attacks"]["loss"]["auc"] > 0


def test_a_module_in_float64_is_narrowed_before_it_is_moved(monkeypatch):
    monkeypatch.setattr(device, "device_name", lambda: "mps")
    module = torch.nn.Linear(1, 1, dtype=torch.float64)
    monkeypatch.setattr(module, "to", lambda place: (place, module.weight.dtype))
    assert device.on_device(module) == ("mps", torch.float32)
