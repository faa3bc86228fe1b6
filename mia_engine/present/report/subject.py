"""What was tested: the model or table, its records, and the files that they came in."""

from pathlib import Path

from mia_engine.core.wording import megabytes
from mia_engine.present.naming import phrase
from mia_engine.present.people import people_count
from mia_engine.present.recitation import NOT_PRETRAINING
from mia_engine.present.remarks import on_check
from mia_engine.present.report.source import ReportSource, shortened
from mia_engine.present.synthetic import making
from mia_engine.present.tables import file_name, score_name, score_text
from mia_engine.spec.keys import settings_in
from mia_engine.spec.subject import OutputsFile, OwnModel, Repaired

_LONGEST = 260


def tested(source: ReportSource) -> list[tuple[str, str]]:
    result, target, review = source.result, source.result.target, source.review
    named = source.model_title or (review.model_version and f"Version {review.model_version}")
    what = _table(source) if source.of_a_table else _model(source)
    facts = {
        source.spec.subject.words.thing.capitalize(): ". ".join(filter(None, (named, what))),
        "Owner": ". ".join(filter(None, (review.owner, review.dpia and f"DPIA: {review.dpia}"))),
        "Kinds of data": review.data_kinds,
        "Data": _data(source),
    }
    if target:
        inside, outside = "in the training data", "not in it"
        if source.of_a_table:
            inside, outside = "the table was made from them", "held back"
        facts["Records"] = (
            f"{target.members:,} members ({inside}) and "
            f"{target.non_members:,} non-members ({outside})"
        )
    if result.people:
        facts["People"] = people_count(result.people, source.spec.subject.words)
    if target and target.train_score is not None and target.test_score is not None:
        train, test = (score_text(result, one) for one in (target.train_score, target.test_score))
        facts[score_name(result).capitalize()] = f"{train} on members, {test} on non-members"
    if target and (checked := on_check(result)):
        facts["Reading of the model"] = " ".join([checked, *target.assumed])
    if source.spec.data.generates:
        facts["Scope"] = f"{NOT_PRETRAINING} {target.chat_note if target else ''}"
    return [(name, shortened(value, _LONGEST)) for name, value in facts.items() if value]


def _table(source: ReportSource) -> str:
    """Its file, its size, and whether another was audited in its place."""
    result = source.result
    name = file_name(result, "data.synthetic") if source.spec.data.synthetic else ""
    return making.in_brief(result, name)


def _model(source: ReportSource) -> str:
    """Its kind, its size, and where it came from."""
    spec, target = source.spec, source.result.target
    if isinstance(spec.subject, OutputsFile):
        return "Known only by the outputs that were supplied, so its kind and size are not known"
    if isinstance(spec.subject, Repaired):
        file = source.result.repair.file if source.result.repair else "A model"
        about = f" ({target.description}, {target.size})" if target else ""
        old = file_name(source.result, "target.file") if spec.target.file else spec.data.python
        old = "the file of the same name" if old == file else old
        return f"{file}{about}, repaired from {old or (spec.recipe and spec.recipe.title)}"
    if isinstance(spec.subject, OwnModel):
        name = file_name(source.result, "target.file") if spec.target.file else spec.data.python
        kind = [target.description if target and target.description != name else ""]
        about = ", ".join(filter(None, [*kind, target.size if target else ""]))
        name += f" ({about})" if about else ""
        stands_in = spec.data.resplit or spec.defence.retrain
        return f"A model trained like {name}" if stands_in else f"{name}, as supplied"
    assert spec.recipe is not None
    used = [
        one.name + (f", {megabytes(one.bytes)}" if one.bytes else "")
        for one in (target.checkpoints if target else ())
    ]
    checkpoint = " on ".join(used) or Path(getattr(spec.model, "checkpoint", "")).name
    main = [one for one in settings_in(spec) if one.section == "model" and one.knob.main]
    sizes = [phrase(one) for one in main if spec.subject.trained_here and one.knob.type != "text"]
    about = "; ".join(filter(None, [checkpoint, *sizes]))
    origin = "trained for this audit" if spec.subject.trained_here else "as supplied"
    return f"{spec.recipe.title}{f' ({about})' if about else ''}, {origin}"


def _data(source: ReportSource) -> str:
    spec, data = source.spec, source.spec.data
    files = " and ".join(file_name(source.result, key) for key in data.given_keys)
    origin = spec.dataset.title if spec.dataset else files or "Given from Python"
    split = "The split was supplied, not drawn here" if data.own_split else "Split at random"
    if data.resplit:
        split = f"Only the {spec.subject.words.records}, split at random"
    return f"{origin}. {split}"
