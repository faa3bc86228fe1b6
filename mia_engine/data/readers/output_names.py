"""What a column's header says about whether a model wrote it."""

import re

_CERTAINTY = {
    *("certainty", "uncertainty", "confidence", "conf", "sureness", "likelihood", "posterior"),
    *("probability", "proba", "prob", "softmax"),
}
_OUTPUT = {
    *("pred", "preds", "predict", "predicted", "prediction", "predictions", "yhat", "hat"),
    *("fitted", "forecast", "logit", "logits", "odds", "output", "decision", "model"),
}
# Words that add nothing about what was measured.
_FILLING = {"top", "max", "class", "label", "score", "level", "value", "pct", "percent", "y", "1"}


def words_of(header: str) -> list[str]:
    """The words of snake_case, camelCase or plain text, in lower case. Digits are words too."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).casefold())


def names_certainty(header: str) -> bool:
    """As `certainty` and `TopClassProb` do, and `consumer_confidence` does not."""
    words = set(words_of(header))
    return bool(words & _CERTAINTY) and words <= _CERTAINTY | _OUTPUT | _FILLING


def names_an_output(header: str) -> bool:
    """As `model_score` and `predicted_risk` do. A `risk_score` may as well be a feature."""
    words = set(words_of(header))
    return names_certainty(header) or (
        bool(words & _OUTPUT) and not words & {"year", "prior"} and words != {"model"}
    )
