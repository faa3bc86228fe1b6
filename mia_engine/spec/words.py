"""The words that differ between the audit of a model and that of a synthetic table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Words:
    """Parts of sentences, as in "the {thing} was {made} these {records}"."""

    thing: str
    made: str
    record: str
    people: str
    person: str
    shadow: str
    recipe: str
    # What lessens its leak, as in "a {fix}" and "the {fixed} {thing}".
    fix: str
    fixed: str

    @property
    def records(self) -> str:
        return f"{self.record}s"

    @property
    def shadows(self) -> str:
        return f"{self.shadow}s"


OF_A_MODEL = Words(
    thing="model",
    made="trained on",
    record="training record",
    people="people in the training data",
    person="person in the training data",
    shadow="shadow model",
    recipe="how the model was trained",
    fix="repair",
    fixed="repaired",
)
OF_A_TABLE = Words(
    thing="table",
    made="made from",
    record="source record",
    people="people in the source data",
    person="person in the source data",
    shadow="shadow table",
    recipe="how the table was made",
    fix="mend",
    fixed="mended",
)
