"""Tokens that were added for tuning reach the model, its reference and its shadows."""

import peft
import pytest
import torch
import transformers

from mia_engine.core.errors import InputError
from mia_engine.models.recipes.language import shadow_settings
from mia_engine.models.recipes.language.causal.checkpoints import Checkpoints
from tests.checkpoints.conftest import (
    as_if_trained,
    checkpoints,
    llama,
    ours,
    owners,
    saved,
    tokenizer,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [(64, 5, 6, 65), (64, 9, 65, 7, 8)]
BOTH = ["embed_tokens", "lm_head"]


def grown(base, size=66):
    model, reader = transformers.AutoModelForCausalLM.from_pretrained(base), tokenizer()
    reader.add_tokens(["<a>", "<b>"], special_tokens=True)
    model.resize_token_embeddings(size, mean_resizing=False)
    return model, reader


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    "lora",
    [
        {},
        {"modules_to_save": BOTH},
        {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
        {"trainable_token_indices": [64, 65]},
        {"target_modules": ["q_proj", *BOTH]},
    ],
    ids=str,
)
def test_an_adapter_answers_as_peft_does_and_tells_its_shadows_nothing(tmp_path, lora, tied):
    base = saved(llama(tie_word_embeddings=tied), tmp_path / "base")
    model, reader = grown(base, 72)
    untrained = owners(model, ROWS)
    model = as_if_trained(
        peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", **lora))
    )
    found = checkpoints(saved(model, tmp_path / "adapter", reader))
    decoder = found.load()
    assert torch.allclose(ours(decoder, ROWS), owners(model, ROWS), atol=1e-4)
    assert not found.facts_of(decoder).assumed

    found.require_same_tokens([5, 64, 65])
    shadow = Checkpoints(shadow_settings(found.settings)).load()
    for fresh in (found.load_reference(), shadow):
        assert torch.allclose(ours(fresh, ROWS), untrained, atol=1e-4)
    theirs, own = (
        [one.shape for one in each.parameters() if one.requires_grad]
        for each in (model, shadow.model)
    )
    assert own == theirs


def test_embeddings_that_were_unfrozen_by_hand_are_trained_afresh_in_shadows(tmp_path):
    model, reader = grown(base := saved(llama(), tmp_path / "base"))
    model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM"))
    model.get_input_embeddings().requires_grad_()
    folder = saved(as_if_trained(model), tmp_path / "adapter", reader)
    assert torch.allclose(ours(checkpoints(folder).load(), ROWS), owners(model, ROWS), atol=1e-4)
    shadow = checkpoints(folder, "lora").load().model
    rows, before = shadow.get_input_embeddings().weight, grown(base)[0].model.embed_tokens.weight
    assert rows.requires_grad and not shadow.get_output_embeddings().weight.requires_grad
    assert torch.equal(rows[:64], before[:64])
    assert torch.allclose(rows[65], before[:64].mean(dim=0))


def test_rows_that_were_never_saved_are_said_to_be_made_up(tmp_path):
    model, reader = grown(saved(llama(tie_word_embeddings=True), tmp_path / "base"))
    config = peft.LoraConfig(task_type="CAUSAL_LM", trainable_token_indices=[64, 65])
    model = as_if_trained(peft.get_peft_model(model, config))
    found = checkpoints(saved(model, tmp_path / "tied", reader, save_embedding_layers=False))
    decoder = found.load()
    assert torch.allclose(ours(decoder, ROWS), owners(model, ROWS), atol=1e-4)
    assert not found.facts_of(decoder).assumed

    model, reader = grown(saved(llama(), tmp_path / "base"))
    model = peft.get_peft_model(
        model, peft.LoraConfig(task_type="CAUSAL_LM", trainable_token_indices=[64])
    )
    found = checkpoints(saved(model, tmp_path / "apart", reader, save_embedding_layers=False))
    assert "2 added tokens" in found.facts_of(found.load()).assumed[0]

    model = peft.get_peft_model(grown(tmp_path / "base")[0], peft.LoraConfig(task_type="CAUSAL_LM"))
    found = checkpoints(saved(model, tmp_path / "none", reader, save_embedding_layers=False))
    with pytest.raises(InputError, match="save_embedding_layers=True"):
        ours(found.load(), ROWS)


def test_added_tokens_need_their_tokenizer(tmp_path):
    model, _ = grown(saved(llama(), tmp_path / "base"))
    peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM")).save_pretrained(tmp_path)
    found = checkpoints(tmp_path)
    with pytest.raises(InputError, match=r"tokenizer\.save_pretrained"):
        found.facts_of(found.load())


def test_a_whole_models_shadows_and_reference_get_its_tokens(tmp_path):
    model, reader = grown(base := saved(llama(), tmp_path / "base"))
    found = checkpoints(saved(model, tmp_path / "tuned", reader), shadow_checkpoint=base)
    found.require_same_tokens([5, 64, 65])
    shadows = Checkpoints(shadow_settings(found.settings))
    assert shadows.tokeniser.tokenizer("<b> w1").input_ids == [65, 5]
    assert torch.equal(ours(shadows.load(), ROWS), ours(found.load_reference(), ROWS))
    assert shadows.reference_key == found.reference_key
    assert checkpoints(base, "full").reference_key != found.reference_key
