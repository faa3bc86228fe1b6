"""A synthetic table as the subject of an audit: the user's own, or one that is made here."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mia_engine.data.download import Report
from mia_engine.data.labelled import ReadOptions
from mia_engine.data.records import Records
from mia_engine.data.sources import load_records
from mia_engine.spec.subject import Subject
from mia_engine.spec.words import OF_A_TABLE
from mia_engine.synthesis.mend.settings import MendSettings
from mia_engine.synthesis.settings import GeneratorSettings


@dataclass(frozen=True)
class SyntheticTable(Subject):
    """It is made here if the `generator` is set. Otherwise `data.synthetic` holds it."""

    generator: GeneratorSettings
    mend: MendSettings

    words = OF_A_TABLE
    can_be_asked = False

    @property
    def title(self) -> str:
        if self.generator.is_set:
            return f"Synthetic table of {self._source}, by {self.generator.name.replace('-', ' ')}"
        name = Path(self.data.synthetic).name
        return f"{name}, from {self._source}" + (", mended" if self.mend.is_set else "")

    @property
    def why_not_mendable(self) -> str:
        """Why a mended file of it could not be audited, or nothing."""
        if self.generator.is_set:
            return (
                "This table was made here, to show what a generator does, so there is no file to "
                "mend. Change the generator's settings, or audit a table of your own."
            )
        if self.data.resplit:
            return (
                "No real rows were held back, so this audit measured another table in place of "
                "yours, and a mended file of yours could not be audited. Hold some real rows back, "
                "make the table again without them, and audit it with those as the non-members."
            )
        return ""

    @property
    def takes(self) -> set[str]:
        return {"data.resplit"}

    @property
    def can_run_again(self) -> bool:
        return not self.data.generate

    @property
    def shadows_follow_recipe(self) -> bool:
        return self.generator.is_set or bool(self.data.generate)

    @property
    def trains_shadows(self) -> bool:
        return self.shadows_follow_recipe

    def shadow_remedy(self) -> str:
        return (
            "Check that train holds all of the rows that it was made from, and that generate "
            "repeats every step of its making."
        )

    def problems(self) -> Iterator[str]:
        if self.generator.is_set and self.data.synthetic:
            yield "generator.name makes a table here, so it cannot go with --synthetic."
        if self.mend.is_set and self.why_not_mendable:
            yield self.why_not_mendable
        if self.data.predictions or self.data.python or self.target.file:
            yield "A synthetic table is audited without a model, or its predictions."

    def load_records(self, seed: int, options: ReadOptions, report: Report) -> Records:
        return load_records(self.data, seed, options, report)
