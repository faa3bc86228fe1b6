"""Tiny models that TRL's SFTTrainer tunes, on records whose private part is a run of words."""

import copy
from types import SimpleNamespace

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = [f"w{at}" for at in range(100)]
_FIXED = (
    "<unk> <s> <e> <turn> system user assistant tool human gpt call think please file the note ok "
    "it is filed now today"
)
NUMBERS = [f"{at:02}" for at in range(1, 32)] + [str(year) for year in range(2020, 2060)]
TEMPLATE = (
    "<s> {% for m in messages %}<turn> {{ m.role }} "
    "{% if m.role == 'assistant' %}{% generation %}"
    "{% if m.reasoning_content %}think {{ m.reasoning_content }} {% endif %}{{ m.content or '' }} "
    "{% for c in m.tool_calls or [] %}call {{ c.function.arguments.note }} {% endfor %}<e> "
    "{% endgeneration %}{% else %}{{ m.content }} <e> {% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<turn> assistant {% endif %}"
)
EACH = 24


def new_tokenizer(template=TEMPLATE, words=WORDS):
    """Like Llama's, it puts a BOS token before a text."""
    vocabulary = {one: at for at, one in enumerate([*_FIXED.split(), *NUMBERS, *words])}
    core = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    special = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "<e>", "pad_token": "<e>"}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, chat_template=template, **special
    )


def new_model(tokenizer):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    return transformers.LlamaForCausalLM(config)


def records(shape, seed=0):
    """Members and others. `shape` makes a record, given a function that draws private words."""
    rng = np.random.default_rng(seed)
    made = [shape(lambda: " ".join(rng.choice(WORDS, 6))) for _ in range(2 * EACH)]
    return made[:EACH], made[EACH:]


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def trainer_for(model, tokenizer, rows, folder, peft_config=None, **settings):
    import datasets
    import trl

    datasets.disable_progress_bars()
    usual = {"max_steps": 30, "learning_rate": 0.02, "per_device_train_batch_size": EACH}
    usual |= {"per_device_eval_batch_size": EACH, "bf16": False}
    usual |= {"use_cpu": True, "report_to": [], "save_strategy": "no", "disable_tqdm": True}
    usual |= {"activation_checkpointing": False, "dataloader_pin_memory": False}
    data = datasets.Dataset.from_list(rows)
    arguments = trl.SFTConfig(str(folder), **usual | settings)
    return trl.SFTTrainer(
        model, arguments, train_dataset=data, processing_class=tokenizer, peft_config=peft_config
    )


def tuned_by_trl(shape, folder, *, tokenizer=None, written=None, **settings):
    """`written` is what its owner made of each record before TRL saw it."""
    tokenizer, (train, test) = tokenizer or new_tokenizer(), records(shape)
    base = new_model(tokenizer)
    rows = [written(one, tokenizer) for one in train] if written else train
    trainer = trainer_for(copy.deepcopy(base), tokenizer, rows, folder, **settings)
    trainer.train()
    loss = trainer.evaluate(trainer.train_dataset)["eval_loss"]
    return SimpleNamespace(
        model=trainer.model,
        tokenizer=tokenizer,
        base=base,
        train=train,
        test=test,
        loss=loss,
        trainer=trainer,
    )


def audit_of(owned, model=None, **more):
    from mia_engine import audit

    given = {"tokenizer": owned.tokenizer, "base": owned.base, "attacks": ["loss"], "save": False}
    sides = more.pop("train", owned.train), more.pop("test", owned.test)
    return audit(model or owned.model, *sides, **given | more).to_dict()
