"""The `shadows` section of a spec."""

from typing import Literal

from mia_engine.core.settings import Settings, setting

FEWEST_SHADOWS, MOST_SHADOWS = 4, 4096
# Shadows by a guessed recipe use at most this many records.
MOST_GUESSED_FROM = 20_000


class ShadowSettings(Settings):
    count: int = setting(
        16,
        "How many look-alike models the attacker trains, in pairs. More make stronger attacks.",
        stops=(FEWEST_SHADOWS, 8, 16, 32, 64, 100, 128, 256),
        high=MOST_SHADOWS,
        step=2,
        label="Shadow models",
        main=True,
    )
    stop_early: bool = setting(
        True,
        "With a tolerance, stop training shadows once the model is surely beyond it.",
        label="Stop once beyond the tolerance",
    )
    recipe: Literal["auto", "own", "guess"] = setting(
        "auto",
        "How the shadows are trained: own is by the model's own recipe, guess by the catalogue's "
        "that behave most like it, and auto by its own where that is known, or else by a guess.",
        label="Their recipe",
        depends_on="model",
    )
    pool_share: float = setting(
        0.0,
        "Where there is a pool, how many of its records a shadow trains on, as a share of the "
        "target's training set; 0 makes the shadow the target's size.",
        stops=(0, 0.25, 0.5, 0.75, 1.0),
        zero="match the target",
        form="share",
    )
