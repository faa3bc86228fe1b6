"""Adding what a model's answers show to what its file shows, without counting anything twice."""

import numpy as np
from scipy.special import expit, logit


def combined(of_file: np.ndarray, of_answers: np.ndarray, share: float) -> np.ndarray:
    """Two attacks' log-odds as one, where this `share` of the candidates are members.

    If the file's odds hold all that the answers know, the two beliefs vary together as much as the
    answers' vary alone. The answers are weighted by how far they fall short of that.
    """
    file, answers = (expit(logit(share) + one) for one in (of_file, of_answers))
    if not (own := answers.var()):
        return of_file
    shared = np.mean((file - file.mean()) * answers)
    return of_file + np.clip(1 - shared / own, 0, 1) * of_answers
