"""The built-in ways to make a synthetic table, which stand in for a generator that is unknown."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.seeds import stream
from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.generators.columns import like_the_real
from mia_engine.synthesis.generators.network import from_network
from mia_engine.synthesis.generators.simple import from_copula, noisy_copies
from mia_engine.synthesis.generators.trees import from_trees

GeneratorName = Literal["trees", "network", "copula", "noisy-copies"]
NAMES: tuple[GeneratorName, ...] = get_args(GeneratorName)


@dataclass(frozen=True)
class Generator:
    """A generator and its settings.

    Trees have at least `leaf` rows in a leaf, and may `smooth` the numbers that they draw. In a
    network, each column depends on so many `parents`. A copy's numbers move by `noise` standard
    deviations, and that share of its categories is drawn afresh.
    """

    name: GeneratorName
    leaf: int = 5
    parents: int = 2
    noise: float = 0.1
    smooth: bool = False

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"There is no generator {self.name!r}. Use {', '.join(NAMES)}.")

    @property
    def title(self) -> str:
        parents = f"{self.parents} parent{'' if self.parents == 1 else 's'}"
        smoothed = " and smoothed numbers" if self.smooth else ""
        return {
            "trees": f"sequential trees with leaves of {self.leaf}{smoothed}",
            "network": f"a Bayesian network with {parents} for each column",
            "copula": "a Gaussian copula",
            "noisy-copies": f"copies with {100 * self.noise:g}% noise",
        }[self.name]

    def sample(self, real: Encoded, size: int, seed: int) -> Encoded:
        """A table of `size` rows, made from `real` in whatever order those are."""
        rng = stream(seed, "generator", self.name)
        real = real.take(np.lexsort(real.values.T))
        if self.name == "trees":
            values = from_trees(real, size, rng, self.leaf, self.smooth)
        elif self.name == "network":
            values = from_network(real, size, rng, self.parents)
        elif self.name == "copula":
            values = from_copula(real, size, rng)
        else:
            values = noisy_copies(real, size, rng, self.noise)
        return Encoded(like_the_real(values, real), real.categorical)
