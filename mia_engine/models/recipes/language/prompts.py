"""The question that a generative model is asked, and the answers that it chooses among."""

from collections.abc import Sequence

from mia_engine.core.errors import InputError
from mia_engine.core.wording import some_names

PLACEHOLDER = "{sentence}"

# Shachor et al., section 4.
PAPER_PROMPTS = {
    frozenset({"negative", "positive"}): (
        "Sentence: {sentence}. What is the sentiment of this sentence? "
        "Options: positive, negative. Answer:"
    ),
    frozenset({"acceptable", "unacceptable"}): (
        "Sentence: {sentence}. Would a linguist rate this sentence to be acceptable "
        "linguistically? Options: acceptable, unacceptable. Answer:"
    ),
}


def split_options(typed: str) -> tuple[str, ...]:
    """Split at | if there is one, so that an option can hold a comma."""
    if not typed.strip():
        return ()
    return tuple(option.strip() for option in typed.split("|" if "|" in typed else ","))


def options_for(typed: str, names: Sequence[str]) -> tuple[str, ...]:
    """The answer that stands for each class."""
    options = split_options(typed) or tuple(names)
    if len(options) != len(names):
        raise InputError(
            f"The data has {len(names)} classes ({some_names(names)}), but the number of options "
            f"is {len(options)}. Give one option for each class, in that order."
        )
    return options


def prompt_for(typed: str, options: Sequence[str]) -> str:
    """The user's prompt, else the paper's for these options, else one that lists them."""
    generic = (
        f"Sentence: {PLACEHOLDER}. Which class does this sentence belong to? "
        f"Options: {', '.join(options)}. Answer:"
    )
    return typed or PAPER_PROMPTS.get(frozenset(options), generic)


def fill(prompt: str, sentence: str) -> str:
    """Any other braces, in the prompt or the sentence, are ordinary text."""
    return prompt.replace(PLACEHOLDER, sentence)
