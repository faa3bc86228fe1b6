"""A generative model from Python. A copy is saved for the length of the audit, and audited."""

import copy
import os
import sys
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.hugging_face import as_checkpoint, recipe_for
from mia_engine.models.recipes.language.adapter_files import SOFT_PROMPT

_RECIPE = "causal-lm"


def is_generative(model: Any) -> bool:
    """Whether this is a decoder-only model, a pipeline of one, or the folder or name of one."""
    if _is_place(model):
        path = Path(model).expanduser()
        if not path.exists():
            # A name on Hugging Face has its owner before a slash. Fetching it says if it is none.
            return "/" in path.as_posix()
        return bool(as_checkpoint(path) and recipe_for(path) == _RECIPE)
    inner, torch = _parts(model, None)[0], sys.modules.get("torch")
    if not (torch and isinstance(inner, torch.nn.Module) and hasattr(inner, "can_generate")):
        return False
    return bool(inner.can_generate()) and not inner.config.is_encoder_decoder


def described(model: Any) -> str:
    if _is_place(model):
        return Path(model).name
    return type(_parts(model, None)[0]).__name__


def as_files(model: Any, tokenizer: Any, base: Any, folder: Path) -> dict[str, Any]:
    """The `model` section of a spec. What is only in memory is saved in `folder`."""
    if _is_place(model):
        if tokenizer is not None or not (base is None or _is_place(base)):
            raise InputError(
                "A model's folder is read with the tokenizer in it, and takes base as a folder or "
                "a name."
            )
        return _section(_place(model), base)
    model, tokenizer = _parts(model, tokenizer)
    if not hasattr(tokenizer, "save_pretrained"):
        raise InputError(
            "A generative model needs the tokenizer that it was trained with. Give it as "
            "audit(model, train, test, tokenizer=tokenizer)."
        )
    if _is_peft(model) and model.active_peft_config.is_prompt_learning:
        raise InputError(f"The adapter {SOFT_PROMPT}")
    if base is None and _is_peft(model) and (start := _start_from_weights(model)):
        base = _original_base(model, start)
    own = folder / described(model)
    with guarded("The model could not be saved for the audit"):
        # Saving writes in a model's configuration, and taking an adapter off changes it.
        model = copy.deepcopy(model)
        _save(model, tokenizer, own, embeddings=base is not None)
        if base is None and _is_peft(model):
            before = _without_adapter(model)
        elif base is None or _is_place(base):
            return _section(str(own), base)
        else:
            before = copy.deepcopy(_parts(base, None)[0])
        _save(before, tokenizer, folder / "base")
    return _section(str(own), folder / "base")


def _section(checkpoint: str, base: Any) -> dict[str, Any]:
    found = as_checkpoint(Path(checkpoint)) if Path(checkpoint).exists() else None
    settings = found or {"checkpoint": checkpoint, "tuning": "none"}
    return {"name": _RECIPE, **settings, "shadow_checkpoint": _place(base) if base else ""}


def _is_place(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_peft(model: Any) -> bool:
    peft = sys.modules.get("peft")
    return peft is not None and isinstance(model, peft.PeftModel)


def _parts(model: Any, tokenizer: Any) -> tuple[Any, Any]:
    """The model itself and its tokenizer, from a pipeline, trainer, pair or compiled model."""
    trainers = sys.modules.get("transformers.trainer")
    pipelines = sys.modules.get("transformers.pipelines.base")
    if pipelines and isinstance(model, pipelines.Pipeline):
        model, own = model.model, model.tokenizer
    elif trainers and isinstance(model, trainers.Trainer):
        model, own = model.model, model.processing_class
    elif isinstance(model, tuple) and len(model) == 2:
        model, own = model
    else:
        own = None
    return getattr(model, "_orig_mod", model), own if tokenizer is None else tokenizer


def _place(given: str | os.PathLike[str]) -> str:
    path = Path(given).expanduser()
    return str(path.absolute()) if path.exists() else str(given)


def _save(model: Any, tokenizer: Any, folder: Path, *, embeddings: bool = False) -> None:
    """Of several adapters, the one in use is saved, and with it perhaps the `embeddings`."""
    sys.modules["transformers"].logging.disable_progress_bar()
    if _is_peft(model):
        if len(active := list(model.active_adapters)) != 1:
            raise InputError(
                "Several adapters are in use at once. Give model.merge_and_unload(), and its base."
            )
        model.unmerge_adapter()
        model.save_pretrained(folder, selected_adapters=active, save_embedding_layers=embeddings)
        # PEFT puts any adapter but the default one in a folder of its own.
        for file in list((folder / active[0]).glob("*")):
            file.rename(folder / file.name)
    else:
        model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _start_from_weights(model: Any) -> str:
    """How an adapter was begun, if that took it out of the base model's own weights."""
    start = getattr(model.active_peft_config, "init_lora_weights", True)
    return str(start) if str(start).lower().startswith(("pissa", "olora")) else ""


def _original_base(model: Any, start: str) -> str:
    if named := model.active_peft_config.base_model_name_or_path:
        return str(named)
    raise InputError(
        f"The adapter was begun by {start}, which changes the base model's weights in memory. Give "
        "the base model as it was before, as audit(model, train, test, base=folder)."
    )


def _without_adapter(model: Any) -> Any:
    """The base model as it was. PEFT would leave in it the layers that were tuned in full."""
    for name, part in list(model.named_modules()):
        if hasattr(part, "original_module"):
            model.set_submodule(name, part.original_module)
    return model.unload()
