"""The tokens that are scored are those that TRL trains on, and the loss is TRL's own."""

import datetime
import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import trl
from tokenizers import ByteLevelBPETokenizer
from transformers import PreTrainedTokenizerFast

from mia_engine.data.readers.text_files import read_texts
from mia_engine.models.recipes.language.adapter_files import trained_with
from mia_engine.models.recipes.language.causal.passages import Tokeniser
from mia_engine.models.recipes.language.causal.scope import scope
from tests.generative import sft
from tests.generative.conftest import write_lines
from tests.generative.sft import audit_of, tuned_by_trl, turn

CALL = {"type": "function", "function": {"name": "book", "arguments": {"patient": "Ann Lee"}}}
TOOL = {"type": "function", "function": {"name": "book", "description": "Books a visit."}}
CHAT = [
    turn("system", "Be brief."),
    turn("user", "Book Ann in."),
    turn("assistant", "", tool_calls=[CALL], reasoning_content="She is due."),
    turn("tool", "Booked for 9:30"),
    turn("assistant", "<think>\nIt worked.\n</think>\n\nÇa y est 🙂"),
]
LONGER = [*CHAT, turn("user", "Thanks"), turn("assistant", "Bye")]
SHARED = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]
ANSWERS_WITH_REASONING = (
    {"assistant_only_loss": True},
    {"scored": "answers", "template": "reasoning"},
)


def real_template(name):
    return (Path(trl.__file__).parent / "chat_templates" / f"{name}.jinja").read_text()


def as_read(record, tmp_path):
    texts = read_texts(Path(write_lines(tmp_path / "a.jsonl", [record])))[0]
    return json.loads(texts.iloc[0, 1]) if texts.shape[1] > 1 else texts.iloc[0, 0]


@pytest.fixture(scope="module")
def tokenizer():
    """Like GPT-2's, it joins a space to the next word."""
    core = ByteLevelBPETokenizer()
    core.train_from_iterator(["The sky is blue."] * 2, show_progress=False)
    special = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
    return PreTrainedTokenizerFast(tokenizer_object=core._tokenizer, **special)


@pytest.mark.parametrize(
    ("template", "record", "theirs", "ours"),
    [
        ("qwen3", {"messages": CHAT, "tools": [TOOL]}, {}, {}),
        ("qwen3", {"messages": CHAT}, {"assistant_only_loss": True}, {"scored": "answers"}),
        ("qwen3", {"messages": LONGER}, *ANSWERS_WITH_REASONING),
        ("qwen3", {"prompt": LONGER[:2], "completion": LONGER[2:]}, *ANSWERS_WITH_REASONING),
        ("llama3_2", {"messages": CHAT, "tools": json.dumps([TOOL])}, {}, {}),
        ("llama3_2", {"messages": CHAT}, {"assistant_only_loss": True}, {"scored": "answers"}),
        ("qwen3", {"prompt": CHAT[:2], "completion": CHAT[2:]}, {}, {}),
        (
            "qwen3",
            {
                "prompt": CHAT[:2],
                "completion": [turn("assistant", "No.")],
                "chat_template_kwargs": {"enable_thinking": False},
            },
            {},
            {},
        ),
        ("qwen3", {"prompt": "The sky is ", "completion": "blue."}, {}, {}),
        (
            "qwen3",
            {"prompt": "The sky is", "completion": " blue."},
            {"completion_only_loss": False},
            {"scored": "everything"},
        ),
        ("llama3", {"conversations": SHARED}, {}, {"template": "sharegpt"}),
        ("qwen3", {"text": "The sky is blue."}, {}, {"end_token": "yes"}),
    ],
)
def test_the_scored_tokens_are_trls_labels(template, record, theirs, ours, tokenizer, tmp_path):
    tokenizer.chat_template = real_template(template)
    model = sft.new_model(sft.new_tokenizer())
    [row] = sft.trainer_for(model, tokenizer, [record], tmp_path, **theirs).train_dataset
    today = datetime.datetime.now().astimezone().date().isoformat()
    passage = Tokeniser(tokenizer, 1024).changed(date=today, **ours).read(as_read(record, tmp_path))
    labelled = [at for at, one in enumerate(row["labels"]) if at and one != -100]
    assert list(passage.tokens) == row["input_ids"][: labelled[-1] + 1]
    assert list(passage.scored) == labelled


@pytest.mark.parametrize(
    "name", ["deepseekv3_v3", "gemma4", "gptoss", "mistral_nemo", "qwen3_coder"]
)
def test_answers_are_found_under_a_template_that_does_not_mark_them(name, tokenizer):
    tokenizer.chat_template = real_template(name)
    call = turn("assistant", "", tool_calls=[CALL | {"id": "abcdefghi"}])
    reply = turn("tool", "Booked", name="book", tool_call_id="abcdefghi")
    chat = {"messages": [turn("user", "Question"), call, reply, turn("assistant", "Done")]}
    passage = Tokeniser(tokenizer, 4096).changed(scored="answers").read(chat)
    scored = "".join(own for _, own in passage.spelt())
    assert "Done" in scored and ("Ann Lee" in scored) == ("Ann Lee" in passage.text)
    assert not re.search("Question|Booked", scored)


def test_what_a_template_drops_is_named(tokenizer):
    chat = {"messages": LONGER, "tools": [TOOL]}
    for name, dropped in (
        ("smollm2", "'reasoning_content', 'tool_calls', 'tools'"),
        ("qwen3", "'reasoning in <think>', 'reasoning_content'"),
    ):
        tokenizer.chat_template = real_template(name)
        assert scope(Tokeniser(tokenizer, 512), [chat]).endswith(f"untested: {dropped}.")


def asked(private):
    return {"messages": [turn("user", f"please file {private()}"), turn("assistant", "ok")]}


def called(private):
    call = {"type": "function", "function": {"name": "file", "arguments": {"note": private()}}}
    answer = turn("assistant", None, tool_calls=[call], reasoning_content=private())
    return {"messages": [turn("user", "please file the note"), answer, turn("tool", "ok")]}


def paired(private):
    return {"prompt": "please file the note ", "completion": private()}


def private_prompt(private):
    return {"prompt": f"{private()} ", "completion": "it is filed"}


def shared(private):
    return {
        "conversations": [{"from": "human", "value": "ok"}, {"from": "gpt", "value": private()}]
    }


def as_chat(pair, _):
    return {
        key: [turn(role, pair[key])]
        for key, role in (("prompt", "user"), ("completion", "assistant"))
    }


def with_two_bos(chat, tokenizer):
    """What comes of tokenizing a chat that was first written out."""
    return dict(tokenizer(tokenizer.apply_chat_template(chat["messages"], tokenize=False)))


def as_alpaca(record, _):
    prompt = (
        "Below is an instruction that describes a task. Write a response that appropriately "
        f"completes the request.\n\n### Instruction:\n{record['instruction']}\n\n### Response:"
    )
    return {"prompt": prompt, "completion": record["output"]}


@pytest.mark.parametrize(
    ("shape", "how", "said"),
    [
        (asked, {}, "Every turn was scored"),
        (called, {"assistant_only_loss": True}, "We took model.scored=answers"),
        (paired, {}, "nothing between. Only the completion was scored, with the end-of-text"),
        (paired, {"written": as_chat}, "We took model.template=chat"),
        (private_prompt, {"completion_only_loss": False}, "We took model.scored=everything"),
        (shared, {}, "roles as written"),
        (asked, {"written": with_two_bos}, "We took model.special_tokens=always"),
        (lambda private: {"text": private()}, {}, "with the end-of-text token"),
        (
            lambda private: {"instruction": "file", "input": "", "output": f" {private()}"},
            {"written": as_alpaca},
            "Alpaca's prompt",
        ),
    ],
)
def test_a_model_from_trl_gets_trls_loss_with_no_setting(shape, how, said, tmp_path):
    owned = tuned_by_trl(shape, tmp_path, **how)
    result = audit_of(owned)
    target = result["target"]
    assert np.log(target["train_score"]) == pytest.approx(owned.loss, abs=1e-3)
    assert said in " ".join([target["chat_note"], *target["assumed"]])
    assert result["attacks"]["loss"]["auc"] > 0.95
    doubted = any(one["code"] == "model-misread" for one in result["warnings"])
    assert doubted == ("assistant_only_loss" in how)


def test_a_template_is_given_the_day_of_training(tmp_path):
    day = datetime.datetime.now().astimezone().date() - datetime.timedelta(days=400)
    dated = sft.TEMPLATE.replace("<s> ", "<s> today {{ strftime_now('%d %m %Y') }} ")
    then = dated.replace("strftime_now('%d %m %Y')", repr(day.strftime("%d %m %Y")))
    owned = tuned_by_trl(asked, tmp_path, tokenizer=sft.new_tokenizer(then))
    owned.tokenizer.chat_template = dated
    target = audit_of(owned)["target"]
    assert day.isoformat() in target["chat_note"]
    assert np.log(target["train_score"]) == pytest.approx(owned.loss, abs=1e-3)


def test_the_trainers_saved_arguments_are_followed(tmp_path):
    owned = tuned_by_trl(called, tmp_path, assistant_only_loss=True, max_length=16, max_steps=5)
    owned.trainer.save_model(tmp_path / "saved")
    target = audit_of(owned, tmp_path / "saved", tokenizer=None, base=None)["target"]
    assert np.log(target["train_score"]) == pytest.approx(owned.loss, abs=1e-3)


@pytest.mark.filterwarnings("ignore:The .*keep_end.* truncation mode is deprecated")
def test_the_end_of_a_long_text_is_scored_if_the_trainer_kept_that(tmp_path):
    def long(private):
        return {"text": f"please file the note now {private()}"}

    owned = tuned_by_trl(long, tmp_path, truncation_mode="keep_end", max_length=8, max_steps=10)
    owned.trainer.save_model(tmp_path / "saved")
    target = audit_of(owned, tmp_path / "saved", tokenizer=None, base=None)["target"]
    assert np.log(target["train_score"]) == pytest.approx(owned.loss, abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({"max_length": None}, 8192),
        ({"max_length": 64, "packing": True, "packing_strategy": "wrapped"}, 8192),
        ({"max_length": 64, "packing": True}, 64),
    ],
)
def test_texts_are_cut_only_where_the_trainer_cut_them(settings, length, tmp_path):
    arguments = trl.SFTConfig(str(tmp_path), use_cpu=True, bf16=False, **settings)
    torch.save(arguments, tmp_path / "training_args.bin")
    sft.new_model(sft.new_tokenizer()).save_pretrained(tmp_path)
    assert trained_with(str(tmp_path))["length"] == length


def test_prompts_that_were_learnt_and_not_scored_keep_the_audit_from_passing(tmp_path):
    owned = tuned_by_trl(paired, tmp_path, completion_only_loss=False, max_steps=10)
    result = audit_of(owned, owned.trainer, tokenizer=None)
    [doubt] = [one["message"] for one in result["warnings"] if one["code"] == "model-misread"]
    assert "model.scored=everything" in doubt
    mended = audit_of(owned, settings={"model.scored": "everything"})
    assert np.log(mended["target"]["train_score"]) == pytest.approx(owned.loss, abs=1e-3)
