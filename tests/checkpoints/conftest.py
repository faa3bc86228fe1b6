"""Tiny models with random weights, saved as their owners save them."""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from mia_engine.models.recipes.language import compute
from mia_engine.models.recipes.language.causal.checkpoints import Checkpoints
from mia_engine.models.recipes.language.causal.passages import Passage
from mia_engine.models.recipes.language.settings import CausalSettings

WORDS = [f"w{at}" for at in range(60)]
SIZES = {
    "vocab_size": 64,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setattr(compute, "all_cores", lambda: 1)


def tokenizer(*, pairs=False):
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS]
    core = Tokenizer(models.WordLevel({one: at for at, one in enumerate(names)}, "[UNK]"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    given = ["input_ids", "attention_mask"]
    if pairs:
        core.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        given.append("token_type_ids")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="[PAD]", model_input_names=given
    )


def saved(model, folder, reader=None, **options):
    model.save_pretrained(folder, **options)
    (reader or tokenizer()).save_pretrained(folder)
    return str(folder)


def llama(**more):
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES | more)).eval()


def checkpoints(folder, tuning="none", **more):
    found = Checkpoints(CausalSettings(checkpoint=str(folder), tuning=tuning, **more))
    found.fetch(lambda *_: None)
    return found


def ours(decoder, rows):
    return decoder.totals([Passage(one, tuple(range(1, len(one)))) for one in rows])


def owners(model, rows):
    """Each row's log-probability, by the model's own loss."""
    each = (torch.tensor([one]) for one in rows)
    with torch.no_grad():
        losses = [model(input_ids=ids, labels=ids, use_cache=False).loss for ids in each]
    return torch.stack([-loss * (len(one) - 1) for loss, one in zip(losses, rows, strict=True)])


def as_if_trained(model):
    for weights in model.parameters():
        if weights.requires_grad:
            weights.data += 0.3 * torch.randn_like(weights)
    return model.eval()
