"""A finished model from Python, its owner's own losses, and the guards against misreading it."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch

from mia_engine import audit
from mia_engine.core.errors import InputError
from tests.generative import sft
from tests.generative.conftest import write_lines
from tests.generative.sft import audit_of, tuned_by_trl, turn


def answered(private):
    return {"messages": [turn("user", f"file {private()}"), turn("assistant", private())]}


@pytest.fixture(scope="module")
def owned(tmp_path_factory):
    return tuned_by_trl(answered, tmp_path_factory.mktemp("trl"), max_steps=50)


def codes(result):
    return {one["code"] for one in result["warnings"]}


def test_every_form_gives_the_same_audit_and_leaves_the_model_alone(owned, tmp_path):
    import datasets
    import transformers

    owned.model.train()
    weights, config = copy.deepcopy(owned.model.state_dict()), owned.model.config.to_dict()
    first = audit_of(owned)
    assert owned.model.training and owned.model.config.to_dict() == config
    assert all(torch.equal(one, weights[key]) for key, one in owned.model.state_dict().items())
    for name, model in (("tuned", owned.model), ("base", owned.base)):
        for part in (copy.deepcopy(model), owned.tokenizer):
            part.save_pretrained(tmp_path / name)
    pipeline = transformers.pipeline("text-generation", str(tmp_path / "tuned"))
    for model, form in (
        (pipeline, datasets.Dataset.from_list),
        (tmp_path / "tuned", lambda rows: pd.DataFrame(rows).assign(ward="A")),
        ((owned.model, owned.tokenizer), lambda rows: [one["messages"] for one in rows]),
    ):
        sides = {"train": form(owned.train), "test": form(owned.test)}
        result = audit_of(owned, model, tokenizer=None, base=tmp_path / "base", **sides)
        assert result["target"]["test_score"] == pytest.approx(first["target"]["test_score"])
        named = [one["message"] for one in result["warnings"] if one["code"] == "column-left-out"]
        assert ("'ward'" in "".join(named)) == isinstance(sides["train"], pd.DataFrame)


def test_a_peft_model_brings_its_own_base(tmp_path):
    import peft

    lora = peft.LoraConfig(target_modules="all-linear", modules_to_save=["lm_head"], r=16)
    owned = tuned_by_trl(answered, tmp_path, peft_config=lora)
    own, named = (audit_of(owned, base=one, attacks=["reference"]) for one in (None, owned.base))
    assert np.log(own["target"]["train_score"]) == pytest.approx(owned.loss, abs=1e-3)
    assert own["attacks"]["reference"] | {"seconds": 0} == named["attacks"]["reference"] | {
        "seconds": 0
    }
    assert any("lora" in name for name, _ in owned.model.named_parameters())


def test_an_adapter_that_changed_its_base_in_memory_needs_the_original(tmp_path):
    import peft

    lora = peft.LoraConfig(target_modules="all-linear", init_lora_weights="pissa")
    owned = tuned_by_trl(answered, tmp_path, peft_config=lora, max_steps=5)
    with pytest.raises(InputError, match="base=folder"):
        audit_of(owned, base=None)
    owned.base.save_pretrained(tmp_path / "base")
    owned.tokenizer.save_pretrained(tmp_path / "base")
    owned.model.active_peft_config.base_model_name_or_path = str(tmp_path / "base")
    target = audit_of(owned, base=None)["target"]
    assert np.log(target["train_score"]) == pytest.approx(owned.loss, abs=1e-3)


def test_a_tuned_prompt_is_not_told_to_merge(owned, tmp_path):
    import peft

    prompt = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    model = peft.get_peft_model(sft.new_model(owned.tokenizer), prompt)
    model.save_pretrained(tmp_path)
    for given, tokenizer in ((model, owned.tokenizer), (tmp_path, None)):
        with pytest.raises(InputError, match=r"cannot be merged.*--predictions"):
            audit_of(owned, given, tokenizer=tokenizer, base=None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test": None}, "never saw"),
        ({"tokenizer": None}, "tokenizer=tokenizer"),
        ({"train": (["a b"] * 9, [0] * 9)}, "train: A generative model has no labels"),
        ({"train": [{"input_ids": [1, 2]}] * 9}, "train: It holds tokens"),
        ({"test": ["w1 w2 w3"] * 9}, "members are chats, and the others plain texts"),
        ({"tokenizer": sft.new_tokenizer(None)}, "no chat template"),
        ({"tokenizer": sft.new_tokenizer(words=[])}, r"does not know \d+% of the words"),
        ({"tokenizer": sft.new_tokenizer(words=[*"abc", *sft.WORDS])}, "no embeddings"),
        (
            {"tokenizer": sft.new_tokenizer(words=sft.WORDS[::-1])},
            "does not know the tokens that it is given",
        ),
    ],
)
def test_a_misread_model_is_stopped_with_the_cause(owned, changes, message):
    with pytest.raises(InputError, match=message):
        audit_of(owned, **changes)


def test_a_model_that_fits_worse_than_its_base_never_passes(owned, tmp_path):
    weaker = tuned_by_trl(answered, tmp_path, max_steps=15)
    with pytest.raises(InputError, match=r"worse than its base.*model\.shadow_checkpoint"):
        audit_of(weaker, base=owned.model)
    assert "swapped" in codes(audit_of(owned, train=owned.test, test=owned.train))
    assert "model-misread" in codes(audit_of(owned, owned.base))


def test_a_barely_tuned_or_noisy_model_passes_every_guard(owned):
    for noise in (0, 1e-3):
        model = copy.deepcopy(owned.model)
        for one in model.parameters():
            one.data += noise * torch.randn_like(one)
        assert "model-misread" not in codes(audit_of(owned, model, base=owned.model))


def own_losses(owned, *, answers=False):
    rows = []
    for chat in owned.train[-5:] + owned.test[:5]:
        found = owned.tokenizer.apply_chat_template(
            chat["messages"], return_assistant_tokens_mask=True, return_tensors="pt"
        )
        ids = found["input_ids"]
        labels = ids.masked_fill(found["assistant_masks"] == 0, -100) if answers else ids
        with torch.no_grad():
            rows.append(float(owned.model.eval()(ids, labels=labels).loss))
    return np.array(rows), ids.shape[1] - 1


def test_the_owners_losses_prove_the_reading_or_name_the_cause(owned, tmp_path):
    def checked(**columns):
        rows = pd.DataFrame({"row": range(sft.EACH - 5, sft.EACH + 5), **columns}).to_dict(
            "records"
        )
        return audit_of(owned, settings={"target.check": write_lines(tmp_path / "own.jsonl", rows)})

    losses, size = own_losses(owned)
    assert checked(loss=losses.round(2))["target"]["check"]["records"] == 10
    assert checked(log_probs=[[None, *[-one] * size] for one in losses])["target"]["checked"]
    for columns, message in (
        ({"loss": own_losses(owned, answers=True)[0]}, r"own\.jsonl.*set model\.scored=answers"),
        ({"loss": losses * size}, "sums over the tokens"),
        ({"loss": losses[::-1]}, "another order"),
        ({"loss": -losses}, "Change the sign"),
        ({"score": losses}, r"own\.jsonl: It needs a column `loss`"),
    ):
        with pytest.raises(InputError, match=message):
            checked(**columns)


def test_a_classifier_takes_no_tokenizer():
    with pytest.raises(InputError, match="are for a generative model"):
        audit(lambda rows: rows, ([[0]], [0]), tokenizer=sft.new_tokenizer())
