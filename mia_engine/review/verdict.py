"""From every attack's tests to one of three answers, in plain words."""

from mia_engine.attacks.file_contents import FILE_CONTENTS
from mia_engine.core.masked import share_in_words
from mia_engine.core.wording import percent, percent_with
from mia_engine.review import notes, synthetic, unnamed
from mia_engine.review.doubts import findings_of, shows_a_leak
from mia_engine.review.drift.rule import hidden_sizes
from mia_engine.review.figures import Counted, Figure, clearest, highest
from mia_engine.review.findings import Out, ruling_out
from mia_engine.review.people_verdict import people_verdict
from mia_engine.review.proof import LEVEL, Proof
from mia_engine.review.release import ON_THE_FILE, without_the_file
from mia_engine.review.result import IfKept, Result, Verdict
from mia_engine.review.result.attacks import TESTS, Estimate
from mia_engine.review.result.groups import Groups
from mia_engine.spec.presets import READ_THE_FILE

HEADLINES = {
    "leak": "This {0.thing} leaks who it was {0.made}",
    "no-evidence": "These attacks found no evidence of a leak",
    "inconclusive": "The audit is inconclusive",
}


def with_verdicts(result: Result, groups_if_kept: Groups | None = None) -> Result:
    """The result with its verdicts on records and people: by all attacks, and without the file.

    Each is corrected for its own tests, so whichever the release calls for has the usual level.
    """
    result = _judged(result)
    if not ON_THE_FILE & result.spec.attacks.keys():
        return result
    kept = IfKept(verdict=result.verdict, groups=groups_if_kept)
    rest = _judged(without_the_file(result, kept), _if_released(result))
    of_people = rest.people.verdict if rest.people else None
    return result.replace(if_kept=kept.replace(verdict=rest.verdict, of_people=of_people))


def verdict(result: Result, if_released: str = "") -> Verdict:
    """`leak` if the tests show one, and otherwise `no-evidence` unless a finding rules that out."""
    proof, read = Proof(result), unnamed.as_read(result)
    found = Verdict(level="inconclusive", summary="", p_value=proof.p_value, attack=None)
    if note := notes.on_small_groups(result):
        found = found.replace(note=note)
    if if_released:
        found = found.replace(if_released=if_released)
    if result.drift:
        found = found.replace(adjusted_p_value=proof.adjusted_p_value)
    if result.extraction:
        found = found.replace(recited=Proof(read).recited)
    if shows_a_leak(result):
        figure = leak_figure(Proof(read))
        found = found.replace(level="leak", attack=figure.attack)
        if figure.of_people:
            found = found.replace(of_people=True)
        elif figure.attack and not figure.group:
            found = found.replace(**_robustness(proof, figure.attack))
        summary = _on_leak(read, figure)
    elif doubt := ruling_out(Out.NO_EVIDENCE, findings_of(result)):
        summary = doubt.reason
    else:
        found, summary = found.replace(level="no-evidence"), _on_nothing(read)
    return found.replace(summary=f"{summary} {caveats(result, found)}".strip())


def leak_figure(proof: Proof) -> Figure:
    """The figure that a verdict of `leak` quotes."""
    result = proof.result
    if proof.of_records:
        return clearest(result, proof.of_records)
    if proof.of_people:
        return clearest(result, proof.of_people, of_people=True)
    if proof.recited and (found := result.extraction):
        share = Estimate(found.members, *found.members_interval)
        return Figure("recited", None, share, found.non_members)
    row, groups = proof.group, result.groups
    assert row and groups
    picked = row.picked_at(0.01)
    if picked and picked.at_least > 0 and picked.excess and picked.interval:
        lead = Estimate(picked.excess, *picked.interval)
        return Figure("found", picked.attack, lead, 0.01, group=row.group)
    auc = Estimate(row.auc, *row.auc_interval)
    return Figure("auc", groups.attack, auc, 0.5, group=row.group)


def bound_figure(result: Result) -> Figure | None:
    """The figure that a verdict of `no-evidence` quotes."""
    each = Counted.every_attack(result, 0.01).records.values()
    return Figure("at-most", None, highest(each), 0.01) if each else None


def caveats(result: Result, found: Verdict) -> str:
    """What a verdict assumes, and what else it must be read with."""
    sentences = [_stand_in(result)]
    if found.attack in READ_THE_FILE:
        sentences = [_on_values(result, found), notes.on_file_attacker(result), *sentences]
    if found.level == "leak" and result.extraction:
        sentences.append(on_recital(result, found))
    if found.level == "leak" and result.facts.stores_rows:
        if not ON_THE_FILE & result.working.keys():
            sentences.append("That is from its answers alone.")
        sentences.append("Its file holds training rows outright.")
    if found.level != "inconclusive":
        sentences += [_assumption(result, found), _on_fit(result, found)]
    return " ".join(filter(None, (*sentences, found.if_released)))


def _judged(result: Result, if_released: str = "") -> Result:
    result = result.replace(verdict=verdict(result, if_released))
    if result.people:
        return result.replace(people=result.people.replace(verdict=people_verdict(result)))
    return result


def _if_released(result: Result) -> str:
    """What the file gives, if that is the leak that the verdict by all attacks quotes."""
    if result.verdict.attack not in ON_THE_FILE:
        return ""
    figure, released = leak_figure(Proof(result)), "If its file were released,"
    if figure.kind != "found" or figure.group:
        return f"{released} an attack on it would show a leak."
    whom = "people in the training data" if figure.of_people else "training records"
    share = percent_with(figure.estimate.value, figure.estimate.interval)
    alarms = f"{percent(figure.chance)} false alarms"
    return f"{released} it would give away {share} of the {whom}, at {alarms}."


def _on_leak(result: Result, figure: Figure) -> str:
    if figure.kind == "recited":
        return "No attack picks single texts out clearly, but the model recites some."
    sentence = notes.on_figure(result, figure)
    if figure.group:
        return f"The leak shows in one group ({figure.group}), and not in the whole. {sentence}"
    return f"{sentence} Single records do not show it clearly." if figure.of_people else sentence


def _on_nothing(result: Result) -> str:
    figure = bound_figure(result)
    assert figure, "With too few records for this, the verdict is inconclusive."
    return f"{notes.on_figure(result, figure)} A stronger attack might find more."


def _on_values(result: Result, found: Verdict) -> str:
    """Name the part that gives a leak by the values that it holds."""
    part = result.file.most_telling if result.file else None
    if found.attack != FILE_CONTENTS.name or not (part and part.members_named):
        return ""
    return f"The values in {part.name} single out {part.members_named:,} of the members."


def on_recital(result: Result, found: Verdict) -> str:
    """Whether the training texts can be recited, and how many."""
    if not (found.recited and (recital := result.extraction)):
        return "Its training texts can be recognised, but it was not shown to recite them."
    return (
        f"Its training texts can be recited: given the first half, it completes "
        f"{share_in_words(recital.counts.members.completed, recital.members)} of them word for "
        "word, and "
        f"{share_in_words(recital.counts.non_members.completed, recital.non_members)} of other "
        "texts."
    )


def _stand_in(result: Result) -> str:
    if result.synthetic:
        return synthetic.on_stand_in(result)
    if changed := result.spec.defence.retrain:
        return f"This measured your model trained again with {changed}, and not the model itself."
    if not result.target or not (own := result.target.resplit_of):
        return ""
    return (
        f"This measured a model trained like yours, on {result.target.trained_on:,} of its "
        f"{own:,} training records, and not your model itself."
    )


def _robustness(proof: Proof, name: str) -> dict[str, object]:
    """On a split that we did not draw: the attack's surest test, and what would undo it."""
    result = proof.result
    adjusted = result.working[name].adjusted
    if result.drift is None or result.drift.is_trusted or adjusted is None:
        return {}
    test = min(TESTS, key=lambda one: proof.of_test(name, one))
    alpha = LEVEL / len(TESTS) / (len(result.working) + len(result.pending))
    return {"test": test, "hidden": hidden_sizes(adjusted.tests[test], result.drift, alpha)}


def _assumption(result: Result, found: Verdict) -> str:
    drift = result.drift
    if drift is None:
        return ""
    if drift.is_trusted:
        return "This holds assuming that the two groups were drawn at random, as stated."
    if not drift.differ:
        unseen = result.spec.data.predictions and not (result.people or result.may_share_people)
        if unseen and not unnamed.may_hide_people(result):
            return "This holds assuming that the two groups are alike, with one row a person."
        return "This holds assuming that the two groups are alike."
    if found.level == "leak":
        return "The two groups differ, and this is what is left once that is allowed for."
    return "This holds for the matched records, assuming that the two groups are alike."


def _on_fit(result: Result, found: Verdict) -> str:
    """A model that does not leak looks just like one whose members were misread."""
    data, facts = result.spec.data, result.facts
    if result.synthetic and result.synthetic.source == "given" and found.level == "no-evidence":
        return "It also assumes that the table was made from these members."
    sums_are_theirs = result.file and result.file.fit and result.file.fit.fits == "yes"
    if facts.fits_members_better is not False or sums_are_theirs:
        return ""
    assumed = "the model was trained on them, in the form given here"
    if data.predictions:
        assumed = "these are the final model's own outputs, not out-of-bag or cross-validated ones"
        assumed += ", as stated" if data.outputs_from == "model" else ""
    elif facts.checked:
        assumed = "the model was trained on them"
    return f"Members fit no better than the rest, so this assumes that {assumed}."
