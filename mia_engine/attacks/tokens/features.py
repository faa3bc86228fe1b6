"""What the attacks that learn are told of each text."""

import numpy as np

from mia_engine.attacks.tokens import published
from mia_engine.attacks.tokens.calibration import calibrated
from mia_engine.core.tokens import TokenScores
from mia_engine.signals.measures import lowest_where_unscored

_QUANTILES = (0.1, 0.5, 0.9)


def text_features(tokens: TokenScores, person: np.ndarray | None, seed: int) -> list[np.ndarray]:
    """The score of every attack that these figures allow, and what describes the gains."""
    columns = [tokens.lengths, published.min_k(tokens, published.MinKSettings())]
    if tokens.pieces is not None:
        columns.append(published.zlib_ratio(tokens))
    if tokens.base:
        gains = np.sort(published.gains(tokens), axis=1)
        places = (np.outer(_QUANTILES, tokens.lengths)).astype(int)
        columns += [
            tokens.means(tokens.base.log_probs),
            published.reference(tokens, published.ReferenceSettings()),
            published.windows(tokens),
            *gains[np.arange(len(gains)), places],
        ]
    if tokens.base and tokens.is_top is not None:
        columns.append(published.error_zone(tokens))
    if tokens.base and tokens.pieces is not None:
        columns.append(calibrated(tokens, person, seed))
    return [lowest_where_unscored(one) for one in columns]
