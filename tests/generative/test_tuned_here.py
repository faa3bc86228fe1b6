"""A generative model that we tune, and how its texts become tokens."""

import numpy as np
import pytest
import torch

from mia_engine.core.errors import InputError
from mia_engine.models.recipes.language import hub
from mia_engine.models.recipes.language.causal.checkpoints import Checkpoints
from mia_engine.models.recipes.language.causal.passages import Tokeniser
from mia_engine.models.recipes.language.settings import CausalSettings
from mia_engine.pipeline.defences import defended_specs
from mia_engine.spec.sections import ToleranceSettings
from tests.generative.conftest import TEMPLATE, TINY, tickets, write_lines
from tests.models.language.conftest import TINY as BERT

CHAT = [
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": "assistant says yes"},
    {"role": "assistant", "content": " yes "},
    {"role": "user", "content": "And?"},
    {"role": "assistant", "content": "Ça va très bien 🙂"},
]


@pytest.fixture
def audit(audited, tmp_path):
    def run(texts, attacks=("loss",), **keys):
        lines = [one if isinstance(one, dict) else {"text": one} for one in texts]
        given = {"data.file": write_lines(tmp_path / "a.jsonl", lines), "model.checkpoint": TINY}
        given |= {key.replace("__", "."): one for key, one in keys.items()}
        return audited(None, "causal-lm", attacks, given)

    return run


@pytest.mark.parametrize("family", ["gpt2", "llama", "gemma2", "bloom", "opt", "mamba"])
def test_every_architecture_is_scored_as_its_own_library_scores_it(family, owner, tmp_path):
    from transformers import AutoConfig, AutoModelForCausalLM

    tokenizer = owner()[1]
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 2, "intermediate_size": 16, "word_embed_proj_dim": 16}
    sizes |= {"initializer_range": 0.5, "init_std": 0.5, "final_logit_softcapping": 2.0}
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **sizes)
    model = AutoModelForCausalLM.from_config(config).eval()
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    checkpoints = Checkpoints(CausalSettings(checkpoint=str(tmp_path)))
    passages = [checkpoints.tokeniser.read(one) for one in ("a b", *tickets(3), "so it goes on")]
    decoder = checkpoints.load()
    found = decoder.read(passages)
    with torch.no_grad():
        totals = decoder.totals(passages)
        every = [
            model(torch.tensor([one.tokens])).logits[0, :-1].log_softmax(1) for one in passages
        ]
    usual = torch.cat(every).mean(dim=0)
    for at, (passage, logs) in enumerate(zip(passages, every, strict=True)):
        ids = torch.tensor(passage.tokens[1:])
        own, mean = logs[range(len(ids)), ids], (logs.exp() * logs).sum(1)
        spread = (logs.exp() * (logs - mean[:, None]) ** 2).sum(1).sqrt()
        wanted = torch.stack([own, logs.argmax(1) == ids, -mean, spread, usual[ids]])
        np.testing.assert_allclose(found[:, at, : len(ids)], wanted, atol=5e-3)
        assert float(totals[at]) == pytest.approx(float(own.sum()), abs=1e-2)


def test_the_answers_of_a_chat_are_found_by_their_place(owner):
    tokenizer = owner()[1]
    tokenizer.chat_template = TEMPLATE
    usual, chat = Tokeniser(tokenizer, 128), {"messages": CHAT}
    passage = usual.changed(scored="answers").read(chat)
    theirs = tokenizer.apply_chat_template(CHAT, return_dict=True)["input_ids"]
    assert list(passage.tokens) == theirs
    answers = "".join(own for _, own in passage.spelt())
    assert answers == "yes<|endoftext|>Ça va très bien 🙂<|endoftext|>"
    assert "".join(map("".join, passage.spelt())) == tokenizer.decode(theirs)
    assert usual.read(chat).scored == tuple(range(1, len(theirs)))
    pair = {"prompt": "Two and two:", "completion": " four"}
    assert usual.read(pair).spelt() == [("Two and two:", " four"), ("", "<|endoftext|>")]


def test_full_tuning_is_caught_and_its_canaries_stand_out(audit):
    texts = [*tickets(199), "Thanks"]
    folder = audit(texts, None, model__epochs=3, model__learning_rate=3e-4, canaries__count=2)
    result = folder.result()
    assert result.verdict.level == "leak" and not result.not_run and not result.shadows.total
    assert result.facts.train_score < result.facts.test_score
    exposure = {one.repeats: one.exposure for one in result.canaries}
    assert exposure[16] > exposure[0] + 4 and list(exposure) == [0, 1, 4, 16]
    assert [one.epoch for one in result.epochs] == [0, 1, 2, 3]
    assert result.epochs[-1].auc > result.epochs[1].auc
    assert result.warns_of("unscored-texts")
    assert folder.score_table().loc[199, "calibrated"] == folder.score_table()["calibrated"].min()
    trials = defended_specs(folder.spec(), result, ToleranceSettings(tpr=0.05))
    assert {one.model.tuning for one in trials.values()} == {"full", "lora", "dp-lora"}
    assert {one.model.epochs for one in trials.values()} == {1, 3}
    assert {one.canaries.count for one in trials.values()} == {2}


def test_dp_lora_spends_its_budget_and_shadows_run(audit):
    private = audit(tickets(24), model__tuning="dp-lora", model__epochs=2).result()
    assert private.facts.epsilon == pytest.approx(2, abs=0.1) and len(private.epochs) == 3
    keys = {"model__tuning": "lora", "model__epochs": 1, "shadows__count": 4}
    result = audit(tickets(24), ["lira-online", "stacked"], **keys).result()
    assert list(result.working) == ["lira-online", "stacked"] and result.shadows.trained == 4


def test_repeats_can_be_removed(audited, tmp_path):
    texts = [{"text": one} for one in tickets(20)]
    keys = {"model.checkpoint": TINY, "model.epochs": 1, "model.tuning": "lora"}
    keys["data.train"] = write_lines(tmp_path / "in.jsonl", texts[:10] + texts[:1] * 5)
    keys["data.test"] = write_lines(tmp_path / "out.jsonl", texts[10:])
    folder = audited(None, "causal-lm", keys=keys)
    assert folder.result().facts.repeated_members == 5
    trials = defended_specs(folder.spec(), folder.result(), ToleranceSettings(tpr=0.5, fpr=0.1))
    assert trials["Repeats removed"].defence.remove_repeats
    fewer = audited(None, "causal-lm", keys=keys | {"defence.remove_repeats": True})
    assert fewer.result().facts.trained_on == 10


def chats(prompt):
    return [{"prompt": prompt, "completion": one} for one in tickets(12)]


@pytest.mark.parametrize(
    ("texts", "keys", "message"),
    [
        (tickets(12), {"model__checkpoint": BERT}, "is an encoder-only model"),
        (tickets(12), {"model__checkpoint": "google/flan-t5-small"}, "encoder-decoder"),
        (tickets(12), {"model__shadow_checkpoint": "distilbert/distilgpt2"}, "another tokenizer"),
        (list("abcdefghijkl"), {}, "12 of the 12 texts cannot be scored. They are too short"),
        (chats("so " * 20), {"model__length": 16}, "answers begin after the limit of 16"),
        (tickets(12), {"model__length": 8, "canaries__count": 2}, "would cut a canary"),
    ],
)
def test_bad_input_names_its_cause(audit, texts, keys, message):
    hub.fetch(TINY, lambda *_: None)
    with pytest.raises(InputError, match=message):
        audit(texts, **keys)
