"""For how many members a model's file gives a secret column away (Yeom et al.'s Adversary 7).

The attacker knows who the members are, and all of their other columns.
"""

from collections.abc import Sequence

import numpy as np

from mia_engine.attacks.attribute.adversaries import imputed
from mia_engine.attacks.attribute.secret import Secret
from mia_engine.attacks.equations.parts import Solved, listed_in
from mia_engine.attacks.equations.secret.belief import Belief
from mia_engine.attacks.equations.secret.in_network import from_network
from mia_engine.attacks.equations.secret.in_sums import from_sums, those_to_solve
from mia_engine.attacks.equations.secret.in_values import from_values
from mia_engine.attacks.equations.secret.listing import Listing
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import InputError, naming
from mia_engine.core.seeds import stream
from mia_engine.core.wording import some_names
from mia_engine.data.inputs import Table
from mia_engine.data.labels import fold
from mia_engine.data.records import Records
from mia_engine.metrics.intervals import interval_of_marks
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import UnreadError

_RANGES = 4
# With this share of the members right, nothing more is solved.
_ENOUGH = 0.995
_MOST_PARTS = 3


def check_secret(column: str, records: Records) -> Secret | None:
    """The secret that the setting names, if it names one. Raises an InputError if it cannot be."""
    return _secret_named(column, records) if column.strip() else None


def _secret_named(column: str, records: Records) -> Secret:
    is_table = isinstance(records.inputs, Table)
    is_feature = is_table and fold(column) in map(fold, records.features.columns)
    with naming("equations.secret"):
        if not is_feature and fold(column) in map(
            fold, (records.label_name, records.label_alias, "label")
        ):
            return Secret.of_label(records, _RANGES)
        if not is_table:
            raise InputError("With images, only the label can be a secret. Name it as 'label'.")
        try:
            return Secret.of_feature(records, column, _RANGES)
        except InputError as error:
            if is_feature:
                raise
            raise InputError(f"{error} The label is '{records.label_name}'.") from None


def find_secret(
    evidence: Evidence, solved: Sequence[Solved], column: str
) -> tuple[dict[str, object] | None, list[str]]:
    """The fields of `SecretFound`, or else None and a note on why the file gives no way to it.

    `solved` are the parts whose sums were solved for membership.
    """
    if not column.strip():
        return None, []
    records = evidence.records.take(listed_in(evidence.records))
    try:
        secret = _secret_named(column, records)
    except InputError as error:
        return None, [f"The secret column was not tested. {error}"]
    rng, parts = stream(evidence.seed, "secret"), evidence.target.parts()
    members = np.flatnonzero(records.member)
    listing = Listing.of(records, secret)
    guess = Belief.of(
        imputed(records, secret, rng)[members], secret.truth[members], listing.folds(rng)
    )
    belief, read = from_values(parts, listing, guess, rng)
    judged, notes = np.arange(len(members)), list[str]()
    networks = [one for one in parts if one.network]
    for part in networks[:_MOST_PARTS]:
        try:
            belief = quietly("It could not be followed", from_network, part, listing, belief, rng)
        except UnreadError as error:
            notes.append(f"{part.name} was not read for it. {error}")
        else:
            read.append(part.name)
    if belief.right.mean() < _ENOUGH:
        asked = those_to_solve(listing, rng)
        sure, used, said = _with_sums(parts, solved, listing, asked, belief.take(asked), rng)
        notes += said
        if used:
            belief, judged, read = sure, asked, [*read, *used]
            notes += _limits(listing, len(asked))
    if not read:
        return None, [" ".join([_no_way(secret, solved), *notes])]
    if secret.numbers is not None:
        notes.insert(0, f"Its numbers were cut into {len(secret.values)} ranges.")
    if others := [one for one in parts if one.unread] + networks[_MOST_PARTS:]:
        names = some_names([one.name for one in others])
        notes.append(f"It was not looked for in {names}, which may give more.")
    person, guessed = records.people_of(members[judged]), guess.right[judged]
    found = {
        "column": secret.column,
        "members": len(judged),
        "right": float(belief.right.mean()),
        "right_interval": interval_of_marks(belief.right, person),
        "guessed": float(guessed.mean()),
        "guessed_interval": interval_of_marks(guessed, person),
        "note": " ".join(notes),
    }
    return found, []


def _with_sums(
    parts: Sequence[FilePart],
    solved: Sequence[Solved],
    listing: Listing,
    asked: np.ndarray,
    belief: Belief,
    rng: np.random.Generator,
) -> tuple[Belief, list[str], list[str]]:
    """The belief after solving the strongest parts, their names, and notes on the others."""
    # Sums over other rows than the members' say nothing of these.
    own = sorted((one for one in solved if one.fit.fits != "no"), key=lambda one: -one.strength)
    by_name, used, notes = {part.name: part for part in parts}, [], []
    for one in own[:_MOST_PARTS]:
        arguments = (by_name[one.name], one.solution.choice, listing, asked, belief, rng)
        try:
            belief = quietly("Its sums could not be read", from_sums, *arguments)
        except UnreadError as error:
            notes.append(f"{one.name} could not be solved for it. {error}")
        else:
            used.append(one.name)
    if len(own) > _MOST_PARTS:
        notes.append(f"Only {_MOST_PARTS} of the {len(own)} parts with sums were solved for it.")
    return belief, used, notes


def _limits(listing: Listing, asked: int) -> list[str]:
    notes = []
    if not listing.is_exact:
        notes.append(
            f"{len(listing.donors)} numbers stood in for all of them, which makes the sums "
            "inexact. An attacker who tries more may find more."
        )
    if rest := len(listing.members) - asked:
        notes.append(
            f"To save time, it was solved for {asked:,} members drawn at random, and taken as "
            f"known for the other {rest:,}. That flatters the attacker."
        )
    return notes


def _no_way(secret: Secret, solved: Sequence[Solved]) -> str:
    why = "We found no way to read it out of this file."
    if solved and all(one.fit.fits == "no" for one in solved):
        why = "The file's sums are over other rows than the members."
    return (
        f"The secret column '{secret.column}' has no figure. {why} That is no evidence that the "
        "model keeps it."
    )
