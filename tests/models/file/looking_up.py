"""`file-contents` on a fitted model, with no run around it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.file_contents import FILE_CONTENTS
from mia_engine.core.errors import NothingToReadError
from mia_engine.core.task import REGRESSION, Task
from mia_engine.data.inputs import Table
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import AdaptedModel
from mia_engine.models.adapters.forms import with_working_form
from mia_engine.models.adapters.live import adapt
from mia_engine.models.adapters.refit import as_given
from mia_engine.models.file.sums import Candidates
from mia_engine.models.target import Target

RECORDS = 400
MEMBER = np.arange(RECORDS) < RECORDS // 2
_rng = np.random.default_rng(0)
NUMBERS = pd.DataFrame(_rng.normal(size=(RECORDS, 4)) * [1, 1, 50, 5] + [0, 0, 0, 2000])
NUMBERS.columns = list("abcd")
VALUES = (NUMBERS.a + NUMBERS.b + _rng.normal(size=RECORDS)).to_numpy()
LABELS = (VALUES > 0).astype(int)
CLASSES = np.digitize(VALUES, [-0.7, 0.7])
PATIENTS = NUMBERS.assign(
    postcode=[f"PC{one}" for one in _rng.permutation(RECORDS)],
    sex=_rng.choice(["f", "m"], RECORDS),
)


@dataclass
class LookedUp:
    """`scores` are None if nothing told the records apart. The rest are by each part's name."""

    parts: dict
    learnt: dict
    lists: dict
    scores: np.ndarray | None
    candidates: Candidates

    @property
    def unread(self):
        return [name for name, one in self.parts.items() if one.unread or self.learnt[name]["why"]]

    @property
    def found(self):
        """The share of the members who stand above all but 1% of the others."""
        return np.mean(self.scores[MEMBER] > np.quantile(self.scores[~MEMBER], 0.99))

    def replay(self, name):
        return self.parts[name].sums(self.parts[name].feed(self.candidates))


def looked_up(model, table=NUMBERS, labels=LABELS, *, fit=True):
    if fit:
        model.fit(table[MEMBER], labels[MEMBER])
    task = Task.of_classes(np.unique(labels)) if is_classifier(model) else REGRESSION
    inputs = Table(pd.DataFrame(table))
    records = Records(inputs, task, labels, np.arange(RECORDS), MEMBER, RECORDS)
    adapted, lists = AdaptedModel(with_working_form(adapt(model), records), task), {}
    target = Target(None, lambda: adapted, as_given)
    try:
        found = FILE_CONTENTS.run(Evidence(records, 0, target, keep_values=lists.update), None)
        scores, file = found.values, found.figures["file"]
    except NothingToReadError as error:
        scores, file = None, error.file
    parts = {part.name: part for part in target.parts()}
    return LookedUp(parts, file["parts"], lists, scores, Candidates(inputs, labels))
