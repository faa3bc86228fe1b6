"""The `repair` section of a spec."""

from typing import Literal

from mia_engine.core.settings import Settings, setting
from mia_engine.data.encoded import Shape

Method = Literal["none", "same", "tighter", "coarse", "student", "out-of-fold", "private"]
FOR_NETWORKS: tuple[Method, ...] = ("tighter", "private")
# The chance that the proof of a private model does not hold.
DELTA = 1e-6
# How many twins of a repaired model are trained with canaries.
TWINS = 4

_WORDS = {
    "same": "The same settings",
    "tighter": "{tight} settings",
    "coarse": "{tight} settings, with rare values pooled or rounded",
    "student": "Student of a {small} teacher, on made-up rows",
    "out-of-fold": "Student of {small} out-of-fold teachers",
    "private": "Private training at ε = {epsilon:g}",
}


def repair_seconds(shape: Shape) -> float:
    """A rough guess at the time that one repair takes on one core."""
    return 0.2 + 3e-5 * shape.rows * shape.columns**0.5


class RepairSettings(Settings):
    """`mia defend --out` sets these. Shadows repeat the whole repair."""

    method: Method = setting(
        "none",
        "Train the model again in this way, and audit that one in its place.",
        label="Repair",
    )
    strength: int = setting(
        1,
        "How far the model, or its teacher, is made smaller.",
        low=1,
        high=3,
        when=("method", ("tighter", "coarse", "student", "out-of-fold")),
    )
    epsilon: float = setting(
        1.0,
        "The ε of private training.",
        low=0.1,
        high=10,
        label="ε",
        when=("method", ("private",)),
    )
    strip: bool = setting(
        True, "Leave out of the file what predictions do not need.", label="Remove unneeded parts"
    )
    draw: int = setting(
        0,
        "With the training rows, decides the repair's random choices. So another seed audits the "
        "same model again, unless it is private.",
        low=0,
        high=2**32,
    )
    split_seed: int = setting(
        0,
        "The seed with which a supplied split is read and checked. It is the original audit's, so "
        "that the same records get the same answer.",
        low=0,
        high=2**32 - 1,
    )
    records: Literal["all", "choosing"] = setting(
        "all", "Audit all of the records, or only the third on which repairs are compared."
    )

    @property
    def is_set(self) -> bool:
        return self.method != "none"

    @property
    def is_repeatable(self) -> bool:
        """A private model is trained with no seed, since whoever had that could undo its noise."""
        return self.method != "private"

    @property
    def makes_up_rows(self) -> bool:
        return self.method in ("student", "private")

    @property
    def words(self) -> str:
        tight = ("Tighter", "Much tighter", "The tightest")[self.strength - 1]
        small = ("small", "very small", "tiny")[self.strength - 1]
        words = _WORDS[self.method].format(tight=tight, small=small, epsilon=self.epsilon)
        return f"{words}, with unneeded parts removed" if self.method == "same" else words
