"""Attribute inference (Yeom et al.). Its scores are Adversary 5's: right guess, so a member."""

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores
from mia_engine.attacks.attribute import adversaries
from mia_engine.attacks.attribute.secret import Secret
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.thresholds import from_other_half
from mia_engine.core.seeds import stream
from mia_engine.core.settings import Settings, setting
from mia_engine.models.capability import Capability
from mia_engine.theory import advantage


class AttributeSettings(Settings):
    column: str = setting(
        "", "The sensitive column to guess.", label="Sensitive column", form="column"
    )
    bins: int = setting(4, "How many ranges a column of numbers is cut into.", low=2, high=10)


def _run(evidence: Evidence, settings: AttributeSettings) -> Scores:
    records, rng = evidence.records, stream(evidence.seed, "attribute")
    member, secret = records.member, Secret.of(records, settings.column, settings.bins)
    answers = adversaries.ask_each_value(evidence.target.query, records, secret)
    train_loss = from_other_half(evidence, evidence.signals.loss, member)
    guessed = adversaries.guesses(answers, secret.prior, train_loss, rng)
    right = {name: guess == secret.truth for name, guess in guessed.items()}
    each = {name: adversaries.success(member, hits, records.person) for name, hits in right.items()}
    influence, predicted = adversaries.influence(answers, secret.prior), None
    if records.task.regresses and len(secret.values) == 2:
        train, fresh = (
            np.sqrt(evidence.signals.loss[side].mean()) + 1e-12 for side in (member, ~member)
        )
        predicted = float(advantage.attribute(influence, train, fresh))
    found = {
        "column": secret.column,
        "values": list(secret.values),
        "prior": secret.prior.tolist(),
        "influence": influence,
        "advantage": each["4"]["advantage"],
        "advantage_interval": each["4"]["advantage_interval"],
        "predicted_advantage": predicted,
        "adversaries": each,
        "imputation": adversaries.success(
            member,
            adversaries.imputed(records, secret, rng).argmax(axis=1) == secret.truth,
            records.person,
        ),
    }
    # Only against a regressor does the guess use the other half's mean loss.
    half = evidence.halves if records.task.regresses else None
    return Scores(right["4"].astype(float), half, accused=right["4"], figures={"attribute": found})


ATTRIBUTE = Attack(
    "attribute",
    "Attribute",
    "Guesses a sensitive column from the rest of the record, and sees if members are easier.",
    AttributeSettings,
    _run,
    lambda _: {Capability.QUERIES},
    lambda _, size: 1.5 + 2 * size.model_seconds + 2e-4 * min(size.records, 20_000),
    Knowledge.ANSWERS,
    colour="#2e9e4f",
    dash="dash",
    slow=True,
    cross_fitted=True,
    needs_input={"column": "Name the column to guess, in attribute.column."},
    check=lambda settings, records: Secret.of(records, settings.column, settings.bins),
)
