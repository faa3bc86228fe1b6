"""What is found of a generative model besides the attacks' scores."""

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.seeds import subseed
from mia_engine.metrics.people import of_rows
from mia_engine.metrics.significance import auc_test
from mia_engine.review.blind import SplitCheck
from mia_engine.review.extraction import extracted, extraction
from mia_engine.review.result.recitation import CanaryRow, Epoch, Extraction


def recited(evidence: Evidence, check: SplitCheck | None) -> Extraction | None:
    """How many texts the model continues word for word."""
    found = extraction(evidence.tokens, evidence.records, evidence.seed)
    if not (found and check):
        return found
    adjusted = check.comparison.adjusted(extracted(evidence.tokens), None, evidence.signals.loss)
    return found.replace(adjusted=adjusted.tests["auc"])


def canaries(evidence: Evidence) -> list[CanaryRow]:
    return [CanaryRow(**row) for row in evidence.target.facts.canaries]


def by_epoch(evidence: Evidence, tuned_for: int) -> list[Epoch]:
    """The leak before tuning and after some of its epochs, all read on the same sample."""
    epochs = [*evidence.target.facts.epochs_read, tuned_for]
    tokens, records = evidence.tokens, evidence.records
    if tokens.earlier is None or tokens.base is None:
        return []
    read = ~np.isnan(tokens.earlier[:, 0])
    member, lengths = records.member[read], tokens.lengths[read]
    if member.all() or not member.any():
        return []
    before, last = (tokens.means(one.log_probs)[read] for one in (tokens.base, tokens))
    points = []
    for epoch, means in zip([0, *epochs], [before, *tokens.earlier[read].T, last], strict=True):
        train, test = (
            float(np.exp(-np.average(means[side], weights=lengths[side])))
            for side in (member, ~member)
        )
        auc, interval = 0.5, (0.5, 0.5)
        if epoch:
            everyone, person = [np.ones(len(member), dtype=bool)], of_rows(records.person, read)
            ratio, seed = means / np.maximum(-before, 1e-9), subseed(evidence.seed, "metrics")
            found = auc_test(member, ratio, everyone, seed, person)
            auc, interval = found.value, found.interval
        points.append(
            Epoch(
                epoch=epoch,
                texts=len(member),
                train_perplexity=train,
                test_perplexity=test,
                auc=auc,
                auc_interval=interval,
            )
        )
    return points
