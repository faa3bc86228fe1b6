"""The log-likelihood that a generative model gives each whole answer to a prompt."""

from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn

from mia_engine.core.errors import InputError
from mia_engine.models.recipes.language.batches import Tokens, padded
from mia_engine.models.recipes.language.decoder_classes import decoder_class, has_decoder_class
from mia_engine.models.recipes.language.loading import Precision, in_float32, load_model
from mia_engine.models.recipes.language.precision import widened_products
from mia_engine.models.recipes.language.questions import Questions


class Answerer(nn.Module):
    """Gives a row for each prompt, and a column for each answer: the sum over its tokens."""

    def __init__(
        self, checkpoint: str, questions: Questions, precision: Precision = in_float32
    ) -> None:
        super().__init__()
        config = questions.config
        # transformers will also load BERT as a decoder, though it would see its own answer.
        masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        if config.is_encoder_decoder:
            kind: type = transformers.AutoModelForSeq2SeqLM
        elif has_decoder_class(config) and (not masked or getattr(config, "is_decoder", False)):
            kind, _ = decoder_class(config)
        else:
            raise InputError(
                f"'{checkpoint}' is not a generative model, so it cannot answer a prompt. Audit "
                "it as a transformer, or choose a model such as google/flan-t5-small."
            )
        self.model = load_model(checkpoint, kind, "language-model head", precision)
        self._answers, self._padding = questions.answers, questions.padding

    def forward(self, prompts: Sequence[Tokens]) -> Tensor:
        ask = self._decode if self.model.config.is_encoder_decoder else self._continue
        with widened_products(self.model.dtype):
            return ask(prompts)

    def _decode(self, prompts: Sequence[Tokens]) -> Tensor:
        """The encoder reads each prompt once, for all the answers."""
        batch = padded(prompts, self._padding)
        encoded = self.model.get_encoder()(**batch)
        start = self.model.config.decoder_start_token_id
        columns = []
        for answer in self._answers:
            given = batch["input_ids"].new_tensor([start, *answer[:-1]]).repeat(len(prompts), 1)
            logits = self.model(
                encoder_outputs=encoded,
                attention_mask=batch["attention_mask"],
                decoder_input_ids=given,
                use_cache=False,
            ).logits
            columns.append(_summed(logits.float().log_softmax(dim=-1), answer))
        return torch.stack(columns, dim=1)

    def _continue(self, prompts: Sequence[Tokens]) -> Tensor:
        """One pass serves every answer that, but for its last token, begins the same stem."""
        columns: dict[Tokens, Tensor] = {}
        for longest in sorted(self._answers, key=len, reverse=True):
            if longest in columns:
                continue
            log_probs = self._after(prompts, longest[:-1])
            for answer in self._answers:
                if answer not in columns and answer[:-1] == longest[: len(answer) - 1]:
                    columns[answer] = _summed(log_probs, answer)
        return torch.stack([columns[answer] for answer in self._answers], dim=1)

    def _after(self, prompts: Sequence[Tokens], stem: Tokens) -> Tensor:
        """The next token's log-probabilities after each prompt, and after each token of `stem`."""
        batch = padded([prompt + stem for prompt in prompts], self._padding)
        device = batch["input_ids"].device
        rows = torch.arange(len(prompts), device=device)[:, None]
        ends = torch.tensor([len(prompt) - 1 for prompt in prompts], device=device)
        places = ends[:, None] + torch.arange(len(stem) + 1, device=device)
        # The output layer is as large as the rest of a small model, so it sees only these places.
        with self.model.get_output_embeddings().register_forward_pre_hook(
            lambda _, arguments: (arguments[0][rows, places],)
        ):
            return self.model(**batch, use_cache=False).logits.float().log_softmax(dim=-1)


def _summed(log_probs: Tensor, answer: Tokens) -> Tensor:
    return log_probs[:, list(range(len(answer))), list(answer)].sum(dim=1)
