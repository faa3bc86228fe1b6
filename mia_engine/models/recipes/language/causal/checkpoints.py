"""Loading a generative checkpoint or its adapter, and checking that it is one."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from mia_engine.core.errors import InputError
from mia_engine.models.facts import Facts, UsedCheckpoint
from mia_engine.models.recipes.language import embeddings, hub, lora, precision
from mia_engine.models.recipes.language.adapter_files import is_adapter
from mia_engine.models.recipes.language.causal.decoder import Decoder, packed
from mia_engine.models.recipes.language.causal.passages import Tokeniser
from mia_engine.models.recipes.language.decoder_classes import decoder_class, has_decoder_class
from mia_engine.models.recipes.language.like_finished import LikeFinished
from mia_engine.models.recipes.language.loading import (
    Precision,
    load_config,
    load_tokenizer,
    load_weights,
    reading,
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
        return Tokeniser(tokenizer, length, settings)

    def load(self) -> Decoder:
        """The model that is audited, or else tuned. An adapter to be tuned starts afresh."""
        saved = lora.saved_weights(self.adapter) if self.adapter else {}
        model = _load(self.whole, lora.precision_of(self.settings), saved)
        if self.adapter:
            model = lora.attached(self.settings, model, saved, "CAUSAL_LM").eval()
        elif isinstance(self.settings, LikeFinished):
            _give_tokens_of(self.settings.finished, model)
        # DP-SGD needs a row for each text.
        return Decoder(model.to(device_name()), self.settings.tuning != "dp-lora" and _packs(model))

    def facts_of(self, decoder: Decoder) -> Facts:
        """How the model that `load` gave was put together."""
        return lora.facts_of(self.settings, decoder.model)

    def load_reference(self) -> Decoder:
        """It gains the tokens that were added for tuning, but nothing that was learnt of them."""
        saved = lora.saved_weights(self.adapter) if self.adapter else {}
        model = _load(self.reference, lambda _: self._reference_precision, saved)
        if self.adapter:
            lora.make_room(self.settings, model, saved)
        elif self._finished:
            _give_tokens_of(self._finished, model)
        return Decoder(model.to(device_name()), _packs(model))

    @property
    def reference_key(self) -> list[str]:
        """All that decides the reference's answers."""
        names = filter(None, (self.reference, self.adapter, self._finished))
        return [*(hub.record(name).sha256 for name in names), str(self._reference_precision)]

    def require_same_tokens(self, used: list[int]) -> None:
        """Refuse a reference to which these tokens mean something else. Added ones mean nothing."""
        own, theirs = self.tokeniser.tokenizer, load_tokenizer(self.reference)
        places, size = theirs.get_vocab(), len(theirs)
        added, reserved = own.added_tokens_decoder, theirs.added_tokens_decoder
        for token, name in zip(used, own.convert_ids_to_tokens(used), strict=True):
            is_new = token in added and name not in places and (token >= size or token in reserved)
            if places.get(name) != token and not is_new:
                raise InputError(
                    f"The reference, '{Path(self.reference).name}', has another tokenizer than the "
                    "model. So their log-probabilities cannot be compared. Set "
                    "model.shadow_checkpoint to the model that this one was tuned from."
                )

    @property
    def _finished(self) -> str:
        """The finished whole model that is audited, if there is one."""
        if isinstance(self.settings, LikeFinished):
            return self.settings.finished
        return self.whole if self.settings.tuning == "none" and not self.adapter else ""

    @property
    def _reference_precision(self) -> torch.dtype:
        """That of the model that it is compared with."""
        audited = self.whole if self.adapter else self._finished
        return precision.as_saved(audited) if audited else torch.float32


def _give_tokens_of(checkpoint: str, model: Any) -> None:
    embeddings.resize(model, load_config(checkpoint).get_text_config().vocab_size)


def _require_decoder(checkpoint: str) -> None:
    config = load_config(checkpoint)
    if config.is_encoder_decoder:
        raise _refusal(checkpoint, "an encoder-decoder model", "prompted-lm")
    if not has_decoder_class(config):
        raise _refusal(checkpoint, "an encoder-only model, or no model of text", "transformer")


def _load(checkpoint: str, held: Precision, adapter: Collection[str] = ()) -> Any:
    """`adapter` has the names of the weights of one that will be put on it."""
    kind, options = decoder_class(load_config(checkpoint), adapter)
    model, absent = load_weights(checkpoint, kind, held, **options)
    # BERT loads as a generative model too, and would then see the token that it is asked about.
    with torch.inference_mode(), reading(checkpoint):
        given = torch.tensor([[5, 6, 7], [5, 8, 9]])
        first, second = model(input_ids=given, use_cache=False).logits[:, 0].float()
    rounding = 4 * torch.finfo(model.dtype).eps * float(first.nan_to_num().abs().max())
    if not torch.allclose(first, second, rtol=1e-4, atol=max(1e-3, rounding), equal_nan=True):
        raise _refusal(checkpoint, "an encoder-only model", "transformer")
    if absent:
        raise InputError(f"'{checkpoint}' cannot generate text: its weights lack {absent[0]}.")
    return model


def _packs(model: Any) -> bool:
    """Whether a sequence gets the same answer after another as alone. Not in every architecture.

    What a Mamba layer carries over may be slight here, and yet grow in tuning or with length.
    """
    with torch.inference_mode(), suppress(IndexError, RuntimeError, TypeError, ValueError):
        one, other, alone = (
            model(**packed(given), use_cache=False).logits[0, -3:].float().log_softmax(dim=1)
            for given in ([(5, 6), (7, 8, 9)], [(3, 4), (7, 8, 9)], [(7, 8, 9)])
        )
        return torch.equal(one, other) and bool((one - alone).abs().max() < 0.01)
    return False


def _refusal(checkpoint: str, kind: str, recipe: str) -> InputError:
    return InputError(
        f"'{Path(checkpoint).name}' is {kind}. causal-lm needs a decoder-only one, which writes "
        f"from left to right, such as distilbert/distilgpt2. For a classifier, choose {recipe}."
    )
