"""The `shadows` section of a spec."""

from mia_engine.settings import Settings, setting

FEWEST_SHADOWS = 4


class ShadowSettings(Settings):
    count: int = setting(
        16,
        "How many look-alike models the attacker trains, in pairs. More make stronger attacks.",
        stops=(FEWEST_SHADOWS, 8, 16, 32, 64, 100, 128, 256),
        high=4096,
        step=2,
        label="Shadow models",
    )
    pool_share: float = setting(
        0.0,
        "Where there is a pool, how many of its records a shadow trains on, as a share of the "
        "target's training set; 0 makes the shadow the target's size.",
        stops=(0, 0.25, 0.5, 0.75, 1.0),
        zero="match the target",
    )
