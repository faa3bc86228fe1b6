"""Signs that a generative model is being asked wrongly, which would pass for safety."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.tokens import WORSE, is_clear
from mia_engine.models.recipes.language.causal.passages import Passage, Record, Tokeniser, turns_of
from mia_engine.models.recipes.language.causal.trial import Trial

# A model is at chance if its loss is this share of a blind guess's, or of shuffled tokens'.
_NEAR_BLIND, _NEAR_SHUFFLED = 0.9, 0.98
# A model that is unsure expects to be wrong. A misread one is this many nats more surprised.
_SURPRISE = 1.0
# A loss that is above the base model's by this share is more than a doubt.
_FAR_WORSE = 0.1
_OR_CHECK = "If all that is right, show it with the model's own losses in target.check."


def require_template(tokeniser: Tokeniser, first: Record) -> None:
    """Refuse chats for a finished model that does not say how it read them."""
    if turns_of(first) and not tokeniser.has_template:
        raise InputError(
            f"These records are chats, and '{_name(tokeniser)}' has no chat template to say how it "
            "read them. Save its tokenizer with the template, or give the texts as they were "
            "trained on."
        )


def require_readable(tokeniser: Tokeniser, first: Record, passages: Sequence[Passage]) -> None:
    """Refuse texts of which too little can be scored, or is known to the tokenizer."""
    unscored = [one for one in passages if not one.scored]
    if 2 * len(unscored) > len(passages):
        cause = "They are too short: a text needs two tokens, since nothing predicts its first."
        if 2 * sum(one.cut for one in unscored) > len(unscored):
            limit = tokeniser.length
            cause = f"Their answers begin after the limit of {limit} tokens. Raise model.length."
        elif not isinstance(first, str):
            cause = "They have no answer by the assistant. Set model.scored=everything."
        raise InputError(
            f"{len(unscored):,} of the {len(passages):,} texts cannot be scored. {cause}"
        )
    if (share := _unknown_share(tokeniser, passages)) > 0.5:
        raise InputError(
            f"The tokenizer of '{_name(tokeniser)}' does not know {share:.0%} of the words in "
            "these texts, so the model cannot tell them apart. If they are garbled, set "
            "data.encoding. Otherwise save the tokenizer that it was trained with in the folder of "
            "model.checkpoint."
        )


def _unknown_share(tokeniser: Tokeniser, passages: Sequence[Passage]) -> float:
    """By letters, since a template's many short tokens are always known."""
    tokenizer = tokeniser.tokenizer
    unknown, marks = tokenizer.unk_token_id, set(tokenizer.added_tokens_decoder)
    letters = np.zeros(2)
    for one in passages[:: 1 + len(passages) // 500]:
        for place, (_, piece) in zip(one.scored, one.spelt(), strict=True):
            token = one.tokens[place]
            is_unknown = token == unknown and piece.strip() != tokenizer.unk_token
            if is_unknown or token not in marks:
                letters[int(is_unknown)] += len(piece)
    return float(letters[1] / max(1, letters.sum()))


def doubt_of(trial: Trial, tokeniser: Tokeniser, *, claimed: bool) -> str:
    """Stop a model that is plainly misread. If it only may be, say why; or else return "".

    With `claimed`, the owner says that it was tuned on the members.
    """
    name, own = _name(tokeniser), trial.fit(tokeniser)
    base = trial.fit(tokeniser, base=True) if trial.has_base else None
    if not len(own.loss) or (base and is_clear(base.loss - own.loss)):
        return ""
    loss, blind = own.loss.mean(), np.log(len(tokeniser.tokenizer))
    if loss > min(_NEAR_BLIND * blind, _NEAR_SHUFFLED * own.shuffled.mean()):
        figures = (
            f"its loss on its own members is {loss:.2f}, where shuffled tokens get "
            f"{own.shuffled.mean():.2f} and a blind guess {blind:.2f}"
        )
        if loss > own.entropy.mean() + _SURPRISE and not _knows_only_others(trial, tokeniser):
            raise InputError(
                f"'{name}' does not know the tokens that it is given: {figures}. Most likely the "
                "tokenizer in model.checkpoint is not the one that it was trained with. Or the "
                f"texts are garbled (data.encoding). {_causes(trial)} {_OR_CHECK}"
            )
        if loss > _NEAR_BLIND * blind:
            return f"The model answers as an untrained one does: {figures}."
    if not (claimed and base and is_clear(own.loss - (1 + WORSE) * base.loss)):
        return ""
    worse = (
        f"fits its own members worse than its base model does, with a loss of {loss:.2f} against "
        f"{base.loss.mean():.2f}"
    )
    if loss > (1 + _FAR_WORSE) * base.loss.mean() and not _knows_only_others(trial, tokeniser):
        raise InputError(
            f"'{name}' {worse}, so it is not being asked as it was trained. "
            f"{_causes(trial)} Check too that model.shadow_checkpoint is its base, and "
            f"that it was tuned on these members. {_OR_CHECK}"
        )
    return f"The model {worse}. {_causes(trial)}"


def _name(tokeniser: Tokeniser) -> str:
    return Path(tokeniser.settings.checkpoint).name


def _knows_only_others(trial: Trial, tokeniser: Tokeniser) -> bool:
    """Whether train and test seem swapped, which the result itself will say."""
    members, others = (trial.fit(tokeniser, others=side).loss for side in (False, True))
    return is_clear(members, others)


def _causes(trial: Trial) -> str:
    if turns_of(trial.members[0]):
        return (
            "Check that the chat template saved with it is the one that it was trained with, and "
            "that the chats hold any system prompt that was added for training."
        )
    return (
        "If it was trained on another column, or the texts were put in a prompt or template, give "
        "that in data.text."
    )
