"""The one refusal of a model that predicts neither one class nor one number for each record."""

from typing import Literal

from mia_engine.core.errors import InputError

Kind = Literal["survival", "ranking", "multi-label", "multi-output"]


def unsupported(kind: Kind, sign: str) -> InputError:
    """`sign` is what showed the kind, such as "its objective is survival:cox"."""
    return InputError(
        f"This is a {kind} model: {sign}. Only one that predicts a single class or number for "
        "each record can be audited directly. Write each record's loss under your model to a "
        "table with the columns 'member' and 'loss', and audit that with --predictions or "
        "audit_predictions()."
    )
