"""Loading a generative checkpoint or its adapter, and checking that it is one."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from mia_engine.core.errors import InputError
from mia_engine.models.facts import UsedCheckpoint
from mia_engine.models.recipes.language import hub, lora
from mia_engine.models.recipes.language.adapter_files import is_adapter
from mia_engine.models.recipes.language.causal.decoder import Decoder, packed
from mia_engine.models.recipes.language.causal.passages import Tokeniser
from mia_engine.models.recipes.language.loading import (
    load_config,
    load_tokenizer,
    load_weights,
    token_limit,
)
from mia_engine.models.recipes.language.settings import CausalSettings
from mia_engine.models.recipes.networks.device import device_name


@dataclass(frozen=True)
class Checkpoints:
    """The files that some settings name."""

    settings: CausalSettings

    @cached_property
    def adapter(self) -> str:
        return self.settings.checkpoint if is_adapter(self.settings.checkpoint) else ""

    @cached_property
    def whole(self) -> str:
        return lora.whole_model(self.settings)

    @property
    def reference(self) -> str:
        """The model as it was before tuning, if that is known."""
        finished = self.settings.tuning == "none" and not self.adapter
        return self.settings.shadow_checkpoint or ("" if finished else self.whole)

    def fetch(self, report: hub.Report) -> list[UsedCheckpoint]:
        """Download what is missing, and describe each checkpoint."""
        if self.adapter:
            lora.fetch_base(self.settings, report, "CAUSAL_LM")
        names = [*dict.fromkeys(filter(None, (self.adapter, self.whole, self.reference)))]
        for name in names:
            if name != self.adapter:
                hub.fetch(name, report)
                _require_decoder(name)
        return [hub.record(name) for name in names]

    @cached_property
    def tokeniser(self) -> Tokeniser:
        settings, config = self.settings, load_config(self.whole)
        tokenizer = load_tokenizer(lora.tokenizer_source(settings), config)
        length = min(settings.length, token_limit(config, tokenizer))
        return Tokeniser(tokenizer, length, settings.template, settings.scored == "answers")

    def load(self) -> Decoder:
        """The model that is audited, or else tuned. An adapter to be tuned starts afresh."""
        model = _load(self.whole)
        if self.adapter:
            saved = lora.saved_weights(self.adapter)
            model = lora.attached(self.settings, model, saved, "CAUSAL_LM").eval()
        # DP-SGD needs a row for each text.
        return Decoder(model.to(device_name()), self.settings.tuning != "dp-lora" and _packs(model))

    def load_reference(self) -> Decoder:
        model = _load(self.reference).to(device_name())
        return Decoder(model, _packs(model))

    def require_same_tokens(self, used: list[int]) -> None:
        """Refuse a reference to which these tokens mean something else."""
        theirs = load_tokenizer(self.reference)
        places = theirs.get_vocab()
        for token, name in zip(
            used, self.tokeniser.tokenizer.convert_ids_to_tokens(used), strict=True
        ):
            if places.get(name) != token:
                raise InputError(
                    f"The reference, '{Path(self.reference).name}', has another tokenizer than the "
                    f"model: they differ on the token {name[:40]!r}. So their log-probabilities "
                    "cannot be compared. Set model.shadow_checkpoint to the model that this one "
                    "was tuned from, with any tokens that were added for tuning."
                )


def _require_decoder(checkpoint: str) -> None:
    config = load_config(checkpoint)
    if config.is_encoder_decoder:
        raise _refusal(checkpoint, "an encoder-decoder model", "prompted-lm")
    if config.model_type not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        raise _refusal(checkpoint, "an encoder-only model, or no model of text", "transformer")


def _load(checkpoint: str) -> Any:
    model, absent = load_weights(checkpoint, transformers.AutoModelForCausalLM)
    # BERT loads as a generative model too, and would then see the token that it is asked about.
    with torch.inference_mode():
        first, second = model(input_ids=torch.tensor([[5, 6, 7], [5, 8, 9]])).logits[:, 0]
    if not torch.allclose(first, second, rtol=1e-4, atol=1e-3, equal_nan=True):
        raise _refusal(checkpoint, "an encoder-only model", "transformer")
    if absent:
        raise InputError(f"'{checkpoint}' cannot generate text: its weights lack {absent[0]}.")
    return model


def _packs(model: Any) -> bool:
    """Whether a sequence gets the same answer after another as alone. Not in every architecture."""
    with torch.inference_mode(), suppress(TypeError):
        both, alone = (
            model(**packed(given), use_cache=False).logits[0, -3:].log_softmax(dim=1)
            for given in ([(5, 6), (7, 8, 9)], [(7, 8, 9)])
        )
        return bool((both - alone).abs().max() < 0.01)
    return False


def _refusal(checkpoint: str, kind: str, recipe: str) -> InputError:
    return InputError(
        f"'{Path(checkpoint).name}' is {kind}. causal-lm needs a decoder-only one, which writes "
        f"from left to right, such as distilbert/distilgpt2. For a classifier, choose {recipe}."
    )
