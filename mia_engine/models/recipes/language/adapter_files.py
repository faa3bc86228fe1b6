"""What an adapter's, or a Trainer's, folder or zip says of itself. Nothing here imports torch."""

import json
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.folders import model_files, model_folder, read_model_file
from mia_engine.models.recipes.language.files import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from mia_engine.models.recipes.language.trainer_files import (
    DAMAGE,
    arguments_of,
    choice_of,
    processes_of,
    state_of,
)

# PEFT's other settings can make it import a module or unpickle a file, so it is given only these.
_PASSED_ON = (
    "r",
    "lora_alpha",
    "lora_dropout",
    "lora_bias",
    "target_modules",
    "target_parameters",
    "exclude_modules",
    "modules_to_save",
    "layers_to_transform",
    "layers_pattern",
    "rank_pattern",
    "alpha_pattern",
    "fan_in_fan_out",
    "bias",
    "use_rslora",
    "use_dora",
    "init_lora_weights",
    "trainable_token_indices",
    "ensure_weight_tying",
    "task_type",
)
# These change nothing that the model computes.
_UNUSED = (
    "auto_mapping",
    "base_model_name_or_path",
    "inference_mode",
    "megatron_core",
    "peft_type",
    "peft_version",
    "qalora_group_size",
    "revision",
)
_STARTS = ("true", "false", "gaussian", "orthogonal", "olora", "pissa")
_TASKS = {"SEQ_CLS": "text classifier", "CAUSAL_LM": "generative model"}
_MOST_BYTES = 2**20
_MOST = {"epochs": 500, "batch_size": 8192, "learning_rate": 1, "length": 8192}
# How the classes of generative models are named. Multimodal ones are named as T5's are.
GENERATIVE = re.compile("ForCausalLM|LMHeadModel|ForConditionalGeneration")
MERGE = (
    "Merge it into its base model, and give that folder: "
    "model.merge_and_unload().save_pretrained(folder), with the tokenizer or image processor."
)
SOFT_PROMPT = (
    "is a tuned prompt or prefix, which is not read here and cannot be merged. Write its outputs, "
    "or its tokens' log-probabilities, to a file, and audit that with --predictions."
)


def is_adapter(checkpoint: str) -> bool:
    try:
        found = model_folder(Path(checkpoint).expanduser())
    except (InputError, OSError, RuntimeError, ValueError):
        return False
    return found is not None and found.kind == "peft"


def is_generative_adapter(checkpoint: str) -> bool:
    """One that was saved with no task names its model's class instead."""
    config = _config(checkpoint)
    if task := config.get("task_type"):
        return bool(task == "CAUSAL_LM")
    return bool(GENERATIVE.search(str(config.get("auto_mapping"))))


def lora_settings(checkpoint: str, task: str = "SEQ_CLS") -> dict[str, Any]:
    """The arguments of the adapter's `LoraConfig`. Any other kind of adapter is refused."""
    config, name = _config(checkpoint), Path(checkpoint).name
    if "num_virtual_tokens" in config:
        raise InputError(f"'{name}' {SOFT_PROMPT}")
    if config.get("peft_type") != "LORA":
        raise InputError(f"'{name}' is an adapter of another kind than LoRA. {MERGE}")
    if config.get("task_type") not in (task, None):
        raise InputError(
            f"'{name}' is not the adapter of a {_TASKS[task]}: its task_type is not {task}. {MERGE}"
        )
    others = [key for key, one in config.items() if one and key not in _PASSED_ON + _UNUSED]
    if str(config.get("init_lora_weights", True)).lower() not in _STARTS:
        others.append("init_lora_weights")
    if others:
        raise InputError(f"'{name}' uses {others[0][:60]!r}, which is not read here. {MERGE}")
    return {key: config[key] for key in _PASSED_ON if key in config}


def adapter_rank(checkpoint: str) -> int:
    return int(_config(checkpoint).get("r", 8))


def adapter_tokens(checkpoint: str) -> list[int]:
    """The tokens whose embeddings alone it trained."""
    given = _config(checkpoint).get("trainable_token_indices") or []
    return [one for some in given.values() for one in some] if isinstance(given, dict) else given


def named_base(checkpoint: str) -> str:
    """The base model that the adapter names, with its revision. It may be empty."""
    config = _config(checkpoint)
    base, revision = config.get("base_model_name_or_path") or "", config.get("revision")
    return f"{base}@{revision}" if base and revision else str(base)


def trained_with(checkpoint: str) -> dict[str, float]:
    """Those of a model's settings that the Trainer's files record. A bare model has none.

    The batch is all the records of one step, over accumulated gradients and over processes.
    """
    path, found = Path(checkpoint).expanduser(), {}
    state, given = state_of(path), arguments_of(path)
    with suppress(*DAMAGE):
        by_epochs = given.get("max_steps", 0) <= 0
        epochs = state.get("epoch") or by_epochs * given.get("num_train_epochs", 0)
        each = state.get("train_batch_size") or given.get("per_device_train_batch_size", 0)
        passes = given.get("gradient_accumulation_steps", 1)
        # The highest that was logged is a little too low, if the schedule decays.
        logged = [one.get("learning_rate", 0) for one in state.get("log_history", ())]
        length = given.get("max_length") or given.get("max_seq_length")
        # TRL cuts nothing off if it has no limit, or carries a text over into the next sequence.
        carried = given.get("packing") and choice_of(path, "packing_strategy") != "bfd"
        if carried or ("packing" in given and not length):
            length = _MOST["length"]
        found = {
            "length": max(8, int(length)) if length else 0,
            "epochs": max(1, round(epochs)) if epochs else 0,
            "batch_size": int(each * passes * processes_of(path)),
            "learning_rate": float(given.get("learning_rate") or max(logged, default=0)),
        }
    return {key: min(one, _MOST[key]) for key, one in found.items() if one > 0}


def batch_for(checkpoint: str, members: int) -> int:
    """The records of a step, or 0 if the Trainer's files do not say.

    The steps of an epoch show whatever else made a batch larger, such as packing. They can only
    raise it, since the members may be a sample of the training records.
    """
    recorded = int(trained_with(checkpoint).get("batch_size", 0))
    state = state_of(Path(checkpoint).expanduser())
    with suppress(*DAMAGE):
        steps = round(state["global_step"] / state["epoch"])
        # An epoch's last batch may be short, or dropped.
        if members // recorded > steps:
            return min(recorded * math.ceil(members / steps / recorded), _MOST["batch_size"])
    return recorded


def _config(checkpoint: str) -> dict[str, Any]:
    path = Path(checkpoint).expanduser()
    if ADAPTER_WEIGHTS not in model_files(path):
        raise InputError(
            f"'{path.name}' has no {ADAPTER_WEIGHTS}. Other formats can run code when they are "
            "loaded, so they are refused. Save the adapter again with save_pretrained()."
        )
    try:
        return {**json.loads(read_model_file(path, ADAPTER_CONFIG, _MOST_BYTES))}
    except (OSError, TypeError, ValueError, RecursionError):
        raise InputError(f"The {ADAPTER_CONFIG} of '{path.name}' is damaged.") from None
