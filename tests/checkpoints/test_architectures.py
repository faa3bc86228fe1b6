"""Hybrids, mixtures of experts and multimodal checkpoints are language models like any other."""

import json

import peft
import pytest
import torch
import transformers

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.hugging_face import recipe_for
from mia_engine.models.recipes.language.tuning import add_adapters
from tests.checkpoints.conftest import SIZES, as_if_trained, checkpoints, llama, ours, owners, saved

ROWS = [(5, 6, 7, 8, 9, 10), (11, 12, 13, 14)]
TEXT = SIZES | {"num_key_value_heads": 2, "head_dim": 8}
MAMBA = {"mamba_d_ssm": 16, "mamba_n_heads": 2, "mamba_d_head": 8, "mamba_d_state": 4}
LINEAR = {"layer_types": ["linear_attention", "full_attention"], "num_hidden_layers": 2} | {
    f"linear_{name}": 4
    for name in ("num_key_heads", "num_value_heads", "key_head_dim", "value_head_dim")
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
VISION = {key: one for key, one in SIZES.items() if key != "vocab_size"}
CONFIGS = {
    "falcon_h1": TEXT | MAMBA | {"mamba_chunk_size": 8},
    "mamba": {"vocab_size": 64, "hidden_size": 16, "num_hidden_layers": 1},
    "qwen3_next": TEXT | LINEAR | EXPERTS,
    "gemma3": {"text_config": TEXT, "vision_config": VISION},
    "mistral3": {"text_config": TEXT, "vision_config": VISION | {"head_dim": 8}},
    "qwen3_5": {
        "text_config": TEXT | LINEAR,
        "vision_config": {"depth": 1, "hidden_size": 16, "num_heads": 2, "out_hidden_size": 16},
    },
}


def made(kind):
    config = transformers.AutoConfig.for_model(kind, **CONFIGS[kind])
    whole = "text_config" in CONFIGS[kind]
    auto = transformers.AutoModelForImageTextToText if whole else transformers.AutoModelForCausalLM
    return auto.from_config(config).eval()


@pytest.mark.parametrize("kind", CONFIGS)
def test_it_answers_as_for_its_owner_and_every_new_adapter_learns(tmp_path, kind):
    model = made(kind)
    saved(model, tmp_path)
    assert recipe_for(tmp_path) == "causal-lm"
    found = checkpoints(tmp_path)
    assert found.tokeniser.tokenizer("w1 w2").input_ids == [5, 6]
    decoder = found.load()
    assert decoder.packs == (kind in ("gemma3", "mistral3"))
    assert torch.allclose(ours(decoder, ROWS), owners(model, ROWS), atol=1e-4)
    add_adapters(decoder.model, 2)
    ours(decoder, ROWS).sum().backward()
    gradients = [one.grad for name, one in decoder.model.named_parameters() if "lora_B" in name]
    assert gradients and all(one is not None and one.any() for one in gradients)


@pytest.mark.parametrize(
    ("kind", "loader", "lora"),
    [
        ("gemma3", "AutoModelForImageTextToText", {}),
        ("gemma3", "Gemma3ForCausalLM", {"task_type": "CAUSAL_LM"}),
        ("qwen3_5", "AutoModelForImageTextToText", {"task_type": "CAUSAL_LM"}),
        ("qwen3_5", "AutoModelForCausalLM", {"task_type": "CAUSAL_LM"}),
        ("qwen3_next", "AutoModelForCausalLM", {"target_parameters": ["experts.down_proj"]}),
    ],
)
def test_an_adapter_goes_on_the_class_that_it_was_trained_on(tmp_path, kind, loader, lora):
    # As transformers 4 found Gemma's language model by itself.
    names = {"key_mapping": {r"^language_model\.": ""}} if loader == "Gemma3ForCausalLM" else {}
    base = saved(made(kind), tmp_path / "base")
    model = getattr(transformers, loader).from_pretrained(base, **names)
    model = peft.get_peft_model(model, peft.LoraConfig(target_modules=["q_proj"], **lora))
    as_if_trained(model).save_pretrained(tmp_path / "adapter")
    assert recipe_for(tmp_path / "adapter") == "causal-lm"
    decoder = checkpoints(tmp_path / "adapter").load()
    assert torch.allclose(ours(decoder, ROWS), owners(model, ROWS), atol=1e-4)


def test_an_encoder_decoder_is_no_multimodal_model(tmp_path):
    config = transformers.T5Config(vocab_size=64, d_model=8, d_kv=4, d_ff=8, num_layers=1)
    saved(transformers.T5ForConditionalGeneration(config), tmp_path)
    assert recipe_for(tmp_path) != "causal-lm"
    with pytest.raises(InputError, match="prompted-lm"):
        checkpoints(tmp_path)
    bare = {"model_type": "bart", "architectures": ["BartForConditionalGeneration"]}
    (tmp_path / "config.json").write_text(json.dumps(bare))
    assert recipe_for(tmp_path) != "causal-lm"


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float16])
def test_a_finished_model_keeps_its_precision_and_one_to_be_tuned_does_not(tmp_path, kind):
    saved(as_if_trained(llama(vocab_size=11_000)).to(kind), tmp_path)
    found = checkpoints(tmp_path)
    decoder = found.load()
    assert {one.dtype for one in decoder.model.parameters()} == {kind}
    assert str(kind) == f"torch.{found.facts_of(decoder).precision}"
    with torch.no_grad():
        totals = ours(decoder, ROWS)
    theirs = owners(transformers.AutoModelForCausalLM.from_pretrained(tmp_path), ROWS)
    assert totals.dtype == torch.float32 and torch.allclose(totals, theirs, atol=0.03)
    assert checkpoints(tmp_path, "full").load().model.dtype == torch.float32
