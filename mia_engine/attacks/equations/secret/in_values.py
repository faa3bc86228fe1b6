"""What the values in a file say of a secret: stored rows, and an encoder's outcomes."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from mia_engine.attacks.equations.secret.belief import Belief
from mia_engine.attacks.equations.secret.listing import Listing
from mia_engine.models.file.parts import FilePart, Held
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import UnreadError
from mia_engine.models.file.values.row_matching import row_places

# An outcome that is a mean over more members than this says little of any one.
_FEW = 20
# A complete list that lacks the values of this share of the members was made from other rows.
_LACKING = 0.1
# The log-likelihood of a value that no stored row has. It outweighs any guess.
_RULED_OUT = -20.0


def from_values(
    parts: Iterable[FilePart], listing: Listing, belief: Belief, rng: np.random.Generator
) -> tuple[Belief, list[str]]:
    """The belief after reading these parts, and the names of those that bear on the secret."""
    members, read = listing.members, []
    truly = listing.candidates(members, members)
    for part in parts:
        for held in part.held:
            if not (held.rows or (listing.secret.is_label and held.outcomes is not None)):
                continue
            with suppress(UnreadError):  # `file-contents` reports that of the part.
                places = held.match(part.feed(truly))
                if not isinstance(places, np.ndarray) or places.size != len(members):
                    continue
                if held.rows:
                    arguments = (part, held, listing, places.ravel())
                    found = quietly("Its rows could not be compared", _possible, *arguments)
                    if found is not None:
                        belief = belief.given(np.where(found, 0, _RULED_OUT))
                elif (found := _outcomes(held, places.ravel())) is not None:
                    belief = belief.given_clues(found, rng)
                if found is not None:
                    read.append(part.name)
    return belief, read


def _possible(
    part: FilePart, held: Held, listing: Listing, places: np.ndarray
) -> np.ndarray | None:
    """Marks the values with which each member would be a stored row, if any member is one.

    Members who are alike in all else that the part takes cannot be told apart.
    """
    secret, members, stored = listing.secret, listing.members, places >= 0
    if not stored.any() or (secret.is_label and held.outcomes is None):
        return None
    blanked = part.feed(listing.candidates(members, listing.donors[0]))
    twins = row_places(blanked.rows, blanked.rows)
    twins = np.where(twins < 0, np.arange(len(twins)), twins)
    if held.outcomes is not None:
        twins = np.unique(np.column_stack([twins, blanked.labels]), axis=0, return_inverse=True)[1]
    possible = np.zeros((len(members), len(secret.values)), dtype=bool)
    possible[twins[stored], secret.truth[members[stored]]] = True
    possible = possible[twins]
    if not secret.is_label:
        # The part may drop the column, or keep it only roughly.
        for donor, value in zip(listing.donors, listing.values, strict=True):
            tried = listing.candidates(members, donor)
            possible[:, value] |= np.ravel(held.match(part.feed(tried))) >= 0
    return possible


def _outcomes(held: Held, places: np.ndarray) -> np.ndarray | None:
    """What is kept of the label for each member's value, and how few members share that value."""
    listed = places >= 0
    if not listed.any() or (held.complete and 1 - listed.mean() > _LACKING):
        return None
    sharing = np.bincount(places[listed])[places[listed]]
    if sharing.min() > _FEW:
        return None
    outcomes = np.asarray(held.outcomes, dtype=float)
    clues = np.full((len(places), outcomes[0].size + 1), np.nan)
    clues[listed] = np.column_stack([outcomes[places[listed]], 1 / sharing])
    return clues
