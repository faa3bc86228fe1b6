"""Reasons to doubt a result. Each warning has a stable code, an explanation and a remedy."""

from collections.abc import Iterator

from mia_engine.attacks.evidence import Evidence
from mia_engine.data.containers import Sparse
from mia_engine.data.pictures import Reduced
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import auc_interval
from mia_engine.metrics.people import design_effects
from mia_engine.review.result import Caution, Result
from mia_engine.spec.subject import Repaired, Subject

ENOUGH_RECORDS = 100


def warning(code: str, explanation: str, remedy: str) -> Caution:
    return Caution(code=code, message=f"{explanation} {remedy}".strip(), remedy=remedy)


def record_warnings(records: Records) -> Iterator[Caution]:
    yield from _on_numbers(records)
    if isinstance(inputs := records.inputs, Sparse) and len(inputs.columns) < inputs.given.shape[1]:
        yield warning(
            "wide-matrix",
            f"Your model and its own shadows were given all {inputs.given.shape[1]:,} columns, but "
            f"everything else saw only the {len(inputs.columns):,} that are used most.",
            "Check yourself that members and non-members are alike in the others.",
        )
    yield from (Caution(code=code, message=message, remedy="") for code, message in records.notes)
    if isinstance(inputs, Reduced) and inputs.remarks:
        yield Caution(code="images-prepared", message=" ".join(inputs.remarks), remedy="")
    if records.task_guessed:
        read, other = (
            ("numbers", "classification") if records.task.regresses else ("classes", "regression")
        )
        yield warning(
            "task-guessed",
            f"The label could be classes or numbers, and was read as {read}.",
            f"If that is wrong, set data.task to {other}.",
        )


def _on_numbers(records: Records) -> Iterator[Caution]:
    """Records in both groups, and whether enough are left without them."""
    members, others = int(records.member.sum()), int((~records.member).sum())
    twins, column = records.in_both, records.id_column
    remove = "Remove them from the non-members, and audit again."
    if column:
        remove = (
            "Remove the repeats from the non-members. If each group is numbered on its own, set "
            f"data.ignore={column}."
        )
    if any(twins):
        how = "also occur among the members, and so are no outsiders. They hide leakage."
        if column:
            how = f"have a member's ID in {quoted([column])}. The same records would hide leakage."
        yield warning(
            "duplicates", f"{twins[1]:,} of the {others:,} non-members {how}", remove
        ).replace(share=twins[1] / others)
    sizes = {"members": members - twins[0], "non-members": others - twins[1]}
    if short := [
        f"{ENOUGH_RECORDS - size} more {name}"
        for name, size in sizes.items()
        if size < ENOUGH_RECORDS
    ]:
        which = f" whose ID in {quoted([column])} is in" if column else " that occur in"
        yield warning(
            "few-records",
            f"There are {sizes['members']:,} members and {sizes['non-members']:,} non-members"
            f"{f'{which} one group only' if any(twins) else ''}. "
            f"It takes at least {ENOUGH_RECORDS} of each to bound a leak.",
            remove if min(members, others) >= ENOUGH_RECORDS else f"Add {' and '.join(short)}.",
        )


def model_warnings(evidence: Evidence, subject: Subject) -> Iterator[Caution]:
    facts = evidence.target.facts
    # Only a model that was trained elsewhere can have been given to us wrongly.
    given = subject.data.own_split and not (subject.trained_here or isinstance(subject, Repaired))
    if given and loss_auc_interval(evidence, 0.01)[1] < 0.5:
        yield warning(
            "swapped",
            "The model does clearly better on the non-members than on the members.",
            "Check that train and test are not the wrong way round.",
        )
    yield from (warning(*one) for one in facts.doubts)
    if figures := facts.misread:
        yield warning(
            "model-misread",
            "The model does far worse on its members than a shadow with its settings does on the "
            f"same ones: {figures}. It may be misread, and that would hide a leak.",
            "Give some of its own outputs in target.check, which finds the cause.",
        )
    if guess := facts.missing_guess:
        yield warning(
            "missing-guessed",
            f"The model does not say what it was trained to take for an empty cell. {guess}",
            "Say which number it was in target.missing, or nan for none.",
        )
    if guess := facts.class_guess:
        yield warning(
            "classes-guessed",
            f"The model does not name its classes, so they were taken in sorted order: {guess}.",
            "If that is wrong, label each record with the number of its output, from 0.",
        )
    if facts.stores_rows:
        yield warning(
            "stores-rows",
            "This kind of model keeps training rows inside it. Anyone who has its file can read "
            "them, with no attack at all.",
            "Share its answers only, or use another kind of model.",
        )
    yield from (warning(*one) for one in subject.cautions())
    if evidence.records.task.generates:
        yield from _text_warnings(evidence)
        return
    empty, cut = facts.empty_texts, facts.cut_texts
    if empty or cut:
        yield warning(
            "odd-texts",
            f"Empty texts: {empty:,}. Texts cut short to fit the model: {cut:,}.",
            "Raise model.length, or remove them, if they are many.",
        )


def _text_warnings(evidence: Evidence) -> Iterator[Caution]:
    tokens, cut = evidence.tokens, evidence.target.facts.cut_texts
    if cut:
        yield warning(
            "odd-texts",
            f"{cut:,} texts are longer than the limit, so only a part of each was tested.",
            "Raise model.length to test the rest.",
        )
    if unscored := int((tokens.lengths == 0).sum()):
        yield warning(
            "unscored-texts",
            f"{unscored:,} texts have no token to score: they are too short, or have no answer "
            "within the length limit. They count as not found.",
            "Remove them, or raise model.length, if they are many.",
        ).replace(share=unscored / len(tokens.lengths))
    if tokens.base is None:
        yield warning(
            "no-reference",
            "The model that this one was tuned from is not known, so only weak attacks could run.",
            "Name it in model.shadow_checkpoint, or give base_log_probs in a predictions file.",
        )


def loss_auc_interval(evidence: Evidence, alpha: float) -> tuple[float, float]:
    """How well a low loss tells members from the rest. At ½, they are fitted alike."""
    records, scores = evidence.records, -evidence.signals.loss
    effects = design_effects(records.member, scores, records.likely_person)
    return auc_interval(Roc.of(records.member, scores), alpha, effects)


def candidate_warnings(result: Result) -> Iterator[Caution]:
    """Warn of the classifiers that an attack had to search without."""
    for found in result.working.values():
        if found.candidates and (missing := found.candidates.missing):
            causes = (f"The classifier {name} was skipped. {why}" for name, why in missing.items())
            yield warning(
                "missing-candidates",
                f"{' '.join(causes)} The search among the others may find less.",
                "Install what is missing, and audit again.",
            )
