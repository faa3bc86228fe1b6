"""The settings of the language-model recipes."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ValidationInfo, field_validator, model_validator

from mia_engine.core.settings import Settings, setting
from mia_engine.models.recipes.language.prompts import PAPER_PROMPTS, PLACEHOLDER, split_options

DEFAULT_EPSILON = 2.0
TRL_LENGTH = 1024
CLASSIFIER_RATES = {"head": 3e-3, "full": 5e-5, "lora": 1e-3, "dp-lora": 1e-3}
CLASSIFIER_BATCHES = {"head": 32, "full": 16, "lora": 16, "dp-lora": 128}
GENERATIVE_RATES = {"full": 1e-4, "lora": 1e-3, "dp-lora": 1e-3}
GENERATIVE_BATCHES = {"full": 16, "lora": 16, "dp-lora": 64}
_TRAINED = ("tuning", ["head", "full", "lora", "dp-lora"])


def _named(checkpoint: str) -> str:
    if not checkpoint.strip():
        raise ValueError("give a model's name on Hugging Face, or its folder")
    return checkpoint.strip()


Checkpoint = Annotated[str, AfterValidator(_named)]
Trimmed = Annotated[str, AfterValidator(str.strip)]


def _checkpoint(default: str) -> Any:
    return setting(
        default,
        "A model's name on Hugging Face, or a folder or zip that holds one. NAME@REVISION pins a "
        "commit, a tag or a branch.",
    )


def _epochs(default: int) -> Any:
    return setting(
        default,
        "How many times tuning passes over the data. More passes memorise more.",
        stops=(1, 2, 3, 5, 8, 12, 20, 30, 50),
        high=500,
        when=_TRAINED,
        main=True,
    )


def _learning_rate() -> Any:
    return setting(
        0.0,
        "The size of the optimiser's steps. 0 picks one that suits the tuning.",
        stops=(0, 1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 3e-3, 0.01),
        high=1,
        zero="auto",
        when=_TRAINED,
    )


def _rank() -> Any:
    return setting(
        8,
        "With LoRA, the rank of the change to each tuned matrix. Higher can memorise more.",
        stops=(1, 2, 4, 8, 16, 32, 64),
        high=256,
        label="LoRA rank",
        when=("tuning", ["lora", "dp-lora"]),
        main=True,
    )


def _length() -> Any:
    return setting(
        128,
        "The most tokens of each text that the model reads. Longer texts are cut, and counted.",
        stops=(8, 16, 32, 64, 128, 256, 512, 1024, 2048),
        high=8192,
    )


def _shadow_checkpoint() -> Any:
    return setting(
        "",
        "For a model audited as it is: the base model that it was tuned from, which shadows "
        "then tune in full. Empty means no shadows. For a PEFT adapter: its base model, if that "
        "is not where the adapter says.",
        label="Base model",
    )


def _batch_size() -> Any:
    return setting(
        0,
        "The records that a step looks at; with dp-lora, the average number. 0 picks a size that "
        "suits the tuning.",
        stops=(0, 8, 16, 32, 64, 128, 256, 512, 1024),
        high=8192,
        zero="auto",
        when=_TRAINED,
    )


def _epsilon() -> Any:
    return setting(
        0.0,
        "The privacy budget of dp-lora, which takes 2 unless told. Smaller is more private. "
        "Other tunings have none, and need 0.",
        stops=(0, 0.5, 1, 2, 4, 8, 16, 32),
        high=100,
        label="Privacy budget ε",
        zero="auto",
        when=("tuning", ["dp-lora"]),
        main=True,
    )


class _WithBudget(Settings):
    """Settings that have both a `tuning` and an `epsilon`."""

    @model_validator(mode="before")
    @classmethod
    def _pair_budget_with_tuning(cls, given: Any) -> Any:
        """A budget alone means dp-lora, and dp-lora alone means the default budget."""
        try:
            budget = float(given.get("epsilon", 0))
        except (AttributeError, TypeError, ValueError):
            return given
        if budget > 0:
            return {"tuning": "dp-lora", **given}
        if budget == 0 and str(given.get("tuning")).strip().lower() == "dp-lora":
            return {**given, "epsilon": DEFAULT_EPSILON}
        return given

    @model_validator(mode="after")
    def _refuse_unused_budget(self) -> Self:
        epsilon, tuning = vars(self)["epsilon"], vars(self)["tuning"]
        if epsilon and tuning != "dp-lora":
            raise ValueError(
                f"epsilon is {epsilon:g}, but tuning '{tuning}' is not private. "
                "Set tuning to dp-lora, or epsilon to 0"
            )
        return self


class TransformerSettings(_WithBudget):
    """A text encoder with a classification head."""

    checkpoint: Checkpoint = _checkpoint("sentence-transformers/all-MiniLM-L6-v2")
    tuning: Literal["head", "full", "lora", "dp-lora", "none"] = setting(
        "head",
        "What is trained: a head on the frozen encoder (fast), every weight, LoRA adapters, "
        "adapters with DP-SGD, or nothing, to audit a fine-tuned checkpoint as it is.",
        main=True,
    )
    epochs: int = _epochs(5)
    learning_rate: float = _learning_rate()
    batch_size: int = _batch_size()
    rank: int = _rank()
    epsilon: float = _epsilon()
    length: int = _length()
    shadow_checkpoint: Trimmed = _shadow_checkpoint()

    @property
    def rate(self) -> float:
        return self.learning_rate or CLASSIFIER_RATES[self.tuning]

    @property
    def records_per_step(self) -> int:
        return self.batch_size or CLASSIFIER_BATCHES[self.tuning]


class PromptedSettings(Settings):
    """A generative model that chooses among the options of a prompt."""

    checkpoint: Checkpoint = _checkpoint("google/flan-t5-small")
    tuning: Literal["none", "lora", "full"] = setting(
        "none",
        "What is trained: nothing, to audit the model as it is, LoRA adapters, or every weight.",
        main=True,
    )
    prompt: Trimmed = setting(
        "",
        "The question put to the model, with {sentence} where the text goes. Empty takes the "
        "prompt of Shachor et al. for sentiment or acceptability, or one that lists the options.",
        form="lines",
        main=True,
        examples=[f"Describe this in one word: {PLACEHOLDER}", *PAPER_PROMPTS.values()],
        depends_on="columns",
    )
    options: Trimmed = setting(
        "",
        "The answer that stands for each class, in the classes' alphabetical order, with commas "
        "or | between them. Empty takes the classes' names.",
        depends_on="columns",
    )
    epochs: int = _epochs(3)
    learning_rate: float = _learning_rate()
    rank: int = _rank()
    length: int = _length()
    shadow_checkpoint: Trimmed = _shadow_checkpoint()

    @field_validator("prompt")
    @classmethod
    def _require_placeholder(cls, prompt: str) -> str:
        if prompt.strip() and PLACEHOLDER not in prompt:
            raise ValueError(f"the prompt must contain {PLACEHOLDER}, where each text goes")
        return prompt

    @field_validator("options")
    @classmethod
    def _require_distinct_options(cls, options: str) -> str:
        answers = split_options(options)
        if "" in answers or len(set(answers)) < len(answers):
            raise ValueError("the options must differ from each other, and none may be empty")
        return options

    @property
    def rate(self) -> float:
        return self.learning_rate or GENERATIVE_RATES[self.tuning]

    @property
    def records_per_step(self) -> int:
        return 16


class CausalSettings(_WithBudget):
    """A decoder-only model that learns to continue the texts."""

    checkpoint: Checkpoint = _checkpoint("distilbert/distilgpt2")
    tuning: Literal["full", "lora", "dp-lora", "none"] = setting(
        "full",
        "What is trained: every weight, LoRA adapters, adapters with DP-SGD, or nothing, to audit "
        "a fine-tuned checkpoint as it is.",
        main=True,
    )
    epochs: int = _epochs(2)
    learning_rate: float = _learning_rate()
    batch_size: int = _batch_size()
    rank: int = _rank()
    epsilon: float = _epsilon()
    length: int = _length()
    shadow_checkpoint: Trimmed = setting(
        "",
        "For a model audited as it is: the model that it was tuned from. The strongest attacks "
        "compare with it, and shadows start from it. A PEFT adapter names its own.",
        label="Base model",
    )
    scored: Literal["auto", "answers", "everything"] = setting(
        "auto",
        "Which tokens are trained on and scored: the assistant's turns or the completion, or all "
        "that is said. auto follows TRL: every turn of a chat, but only a prompt's completion.",
        label="Tokens scored",
    )
    template: Literal[
        "auto", "chat", "reasoning", "sharegpt", "plain", "alpaca", "alpaca-input"
    ] = setting(
        "auto",
        "How a record becomes a text: by the model's chat template; by that, keeping the reasoning "
        "that Qwen3's drops from earlier turns; by that, with ShareGPT's roles as they are "
        "written; joined with nothing between; or in Alpaca's prompt, which alpaca-input gives an "
        "Input even if empty. auto takes what a finished model knows.",
    )
    keep: Literal["auto", "start", "end"] = setting(
        "auto",
        "Which part is kept of a text that is over the length. auto keeps the start, unless a "
        "finished model's trainer recorded otherwise.",
        label="Part of a long text",
    )
    end_token: Literal["auto", "yes", "no"] = setting(
        "auto",
        "Whether the end-of-text token follows a text or a plain completion. auto adds it to a "
        "completion, and to a text if a finished model has learnt it.",
    )
    special_tokens: Literal["auto", "once", "always", "never"] = setting(
        "auto",
        "When the tokenizer adds its own tokens, such as BOS: once, unless the text or the "
        "template has them; always, which can double them; or never. auto takes what a finished "
        "model knows.",
    )
    date: Trimmed = setting(
        "",
        "The day of training, as 2030-01-31, for a chat template that writes today's date. Empty "
        "takes the day that the model knows, or else the day on which it was saved.",
        label="Day of training",
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_far_as_trl(cls, given: Any) -> Any:
        """A finished model is read to the length at which TRL cuts, unless told."""
        finished = isinstance(given, dict) and str(given.get("tuning")).strip().lower() == "none"
        return {"length": TRL_LENGTH, **given} if finished else given

    @field_validator("template", "end_token", mode="before")
    @classmethod
    def _from_switch(cls, value: Any, info: ValidationInfo) -> Any:
        on, off = ("chat", "plain") if info.field_name == "template" else ("yes", "no")
        return {"true": on, "false": off}.get(str(value).strip().lower(), value)

    @field_validator("date", mode="before")
    @classmethod
    def _a_day(cls, day: Any) -> str:
        try:
            return str(day).strip() and datetime.date.fromisoformat(str(day).strip()).isoformat()
        except ValueError:
            raise ValueError("write it as 2030-01-31") from None

    @property
    def rate(self) -> float:
        return self.learning_rate or GENERATIVE_RATES[self.tuning]

    @property
    def records_per_step(self) -> int:
        return self.batch_size or GENERATIVE_BATCHES[self.tuning]


# Those that can take a user's adapter, and can be trained privately.
AdapterSettings = TransformerSettings | CausalSettings
LanguageSettings = AdapterSettings | PromptedSettings
