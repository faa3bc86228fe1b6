"""Settling how a finished generative model is asked, before it or its shadows are."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mia_engine.core.errors import InputError, naming
from mia_engine.core.progress import Progress
from mia_engine.core.seeds import stream
from mia_engine.data.labels import fold
from mia_engine.data.readers.cells import as_numbers
from mia_engine.data.readers.places import refuse_any
from mia_engine.data.readers.tables import read_stored, tidy_table
from mia_engine.data.readers.token_columns import LOG_PROBS
from mia_engine.data.readers.token_scores import numbers_in
from mia_engine.data.records import Records
from mia_engine.models.facts import Facts
from mia_engine.models.recipes.language.causal import use_large_pages
from mia_engine.pipeline.proof import FEWEST, places_in, rounding_of
from mia_engine.spec.spec import Spec
from mia_engine.spec.subject import Checkpoint

if TYPE_CHECKING:
    from mia_engine.models.recipes.language.causal.owners import OwnLosses

# The model is tried on so many members, and if need be on as many others.
_TRIED_ON = 16


def settled(spec: Spec, records: Records, progress: Progress) -> tuple[Spec, Facts]:
    """The spec with which such a model reads as in training, and what was found. Or it stops."""
    subject = spec.subject
    if not (isinstance(subject, Checkpoint) and records.task.generates):
        return spec, Facts()
    use_large_pages()
    from mia_engine.models.recipes.language.causal import finished

    texts, order = subject.recipe.view(records.inputs).texts, stream(spec.seed, "trial")
    members, others = (
        list(texts[order.permutation(np.flatnonzero(side))[:_TRIED_ON]])
        for side in (records.member, ~records.member)
    )
    theirs = _own_losses(spec, records, texts) if spec.target.check else None
    model, facts = finished.settled(
        spec.model, members, others, theirs, progress.note, claimed=spec.data.own_split
    )
    unchecked = Facts(checked=False) if spec.data.python else Facts()
    return replace(spec, model=model), unchecked | facts


def _own_losses(spec: Spec, records: Records, texts: np.ndarray) -> "OwnLosses":
    from mia_engine.models.recipes.language.causal.owners import OwnLosses

    path, sizes = Path(spec.target.check), None
    with naming(path.name):
        stored = read_stored(path, encoding=spec.data.encoding)[0]
        table = tidy_table(stored)
        places = places_in(table, records, spec.data.id)
        if len(np.unique(places)) < FEWEST:
            raise InputError(f"It takes at least {FEWEST} records to check a model.")
        names = {fold(str(name)): name for name in [*stored, *table]}
        if LOG_PROBS in names:
            each = [one[~np.isnan(one)] for one in numbers_in(stored[names[LOG_PROBS]])]
            column, sizes = stored[names[LOG_PROBS]], np.array(list(map(len, each)))
            refuse_any(column, sizes == 0, "Each text needs a token's log-probability.")
            losses, rounding = -np.array([one.mean() for one in each]), np.concatenate(each)
        elif name := names.get("loss") or names.get("perplexity"):
            column = table[name]
            losses = rounding = as_numbers(column)
            if "loss" not in names:
                refuse_any(column, losses < 1, "A perplexity is at least 1.")
                losses = np.log(losses)
        else:
            raise InputError(
                "It needs a column `loss` with each text's mean loss, or `perplexity`, or "
                "`log_probs` with a list of its tokens' log-probabilities."
            )
        refuse_any(column, losses < -1e-3, "Change the sign: a loss is never below 0.")
    allowed = spec.target.check_within
    return OwnLosses(path.name, list(texts[places]), losses, sizes, allowed, rounding_of(rounding))
