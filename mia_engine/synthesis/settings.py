"""The `generator` section of a spec, which has a synthetic table made here."""

from typing import Literal

from mia_engine.core.settings import Settings, setting


class GeneratorSettings(Settings):
    name: Literal["none", "trees", "network", "copula", "noisy-copies"] = setting(
        "none",
        "Make a synthetic table from the members, and audit that: by sequential trees with donors, "
        "a Bayesian network, a copula, or noisy copies.",
        label="Generator",
    )
    leaf: int = setting(
        5,
        "The fewest real rows in a leaf, from which each synthetic cell is drawn. With few, a "
        "synthetic row follows one person.",
        stops=(1, 2, 3, 5, 10, 20, 50, 100, 200),
        high=100_000,
        label="Leaf size",
        when=("name", ("trees",)),
        main=True,
    )
    parents: int = setting(
        2,
        "How many other columns each column may depend on.",
        stops=(1, 2, 3, 4),
        label="Parents of a column",
        when=("name", ("network",)),
        main=True,
    )
    noise: float = setting(
        0.1,
        "How far a copy's numbers move, in standard deviations, and the share of its categories "
        "that is drawn afresh.",
        stops=(0.01, 0.03, 0.1, 0.2, 0.3, 0.5),
        when=("name", ("noisy-copies",)),
        main=True,
    )

    @property
    def is_set(self) -> bool:
        return self.name != "none"
