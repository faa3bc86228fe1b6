"""The findings that follow from a result alone, whoever reviews it."""

from collections.abc import Iterator
from dataclasses import replace

from mia_engine.data.people import ENOUGH_PEOPLE, MOST_ROWS
from mia_engine.metrics.significance import holm
from mia_engine.review import notes, unnamed
from mia_engine.review.exposure import FLAGGING_RATE
from mia_engine.review.figures import Counted
from mia_engine.review.findings import Finding, Out, ruling_out, worst_first
from mia_engine.review.proof import LEVEL, Proof
from mia_engine.review.result import RULES, Caution, Result
from mia_engine.review.result.drift import Drift
from mia_engine.review.result.groups import Group
from mia_engine.review.shortage import too_few_to_rule_out
from mia_engine.review.synthetic import findings_of_table

# A finding that touches no more than this share of the records, or of the people, is slight.
_FEW = 0.01
# So few non-members among the members use up a tenth of 1% false alarms, if 5% are found.
_FEW_DUPLICATES = 0.02
# Chance gives some group a smaller likely lead than this in about one audit in thirty.
_CLEAR_LEAD = 0.05
_HOLD_EACH_GROUP = "Audit more records, or set a tolerance, to which each group is held."
_DRAW_ALIKE = "Audit two groups that were drawn alike."
# What a verdict or a standing says in place of a warning's own, longer sentence.
_BRIEF = {
    "swapped": "The model does better on the non-members, so the two groups may be swapped.",
    "model-at-chance": "The model cannot predict its own training records, so it may be misread.",
    "outputs-at-chance": "The outputs are no better than guesses, so they may be misread.",
    "model-misread": "The model's answers here are not known to be those that it gives its owner.",
    "off-scale": "The outputs run higher or lower than the labels, so they may be misread.",
    "ranks-poorly": "The model does far worse than others like it, so it may be misread.",
    "no-reference": "Without the base model, the attacks are too weak to rule a leak out.",
    "no-true-members": "The model was not trained on these members, so no leak could have shown.",
    "dependent-records": "The rows seem to share people, which may hide more.",
    "people-on-both-sides": "People with rows on both sides may hide more.",
    "duplicates": "Records in both groups may hide more.",
    "shadow-mismatch": "The shadow models are unlike this model, so their attacks may find less.",
    "generator-mismatch": "The tables from generate are unlike this one, which may leak more.",
    "guessed-stand-in": "No real rows were held back, and a guessed generator cannot clear yours.",
    "stores-rows": "Its answers showed no leak, but the model's file holds training rows outright.",
}


def findings_of(result: Result) -> tuple[Finding, ...]:
    """The stored warnings, and what the figures themselves leave in doubt, the worst first."""
    stored = [_of_warning(result, one) for one in result.warnings if one.code != "weak-attacks"]
    if result.target is None:
        return worst_first([*stored, *_of_attacks(result)])
    proof = Proof(result)
    found = [*stored, *_of_split(proof), *_of_attacks(result), *_of_people(proof)]
    found += findings_of_table(result)
    was_in_doubt = result.rules < RULES and result.verdict.level == "inconclusive"
    if was_in_doubt and not ruling_out(Out.FIGURES, found):
        sentence = "An earlier release found this audit inconclusive."
        found.append(Finding("earlier-doubt", sentence, "Audit it again."))
    return worst_first([*found, *_of_groups(proof)])


def shows_a_leak(result: Result) -> bool:
    """Whether the tests show one, whoever the rows belong to."""
    return Proof(result).shows_a_leak and Proof(unnamed.as_read(result)).shows_a_leak


def leak_stands(result: Result) -> bool:
    """Whether the stored verdict is a leak, which today's rules do not put down to people."""
    is_leak = result.verdict.level == "leak"
    return is_leak and (not unnamed.may_hide_people(result) or shows_a_leak(result))


def is_reliable(result: Result) -> bool:
    """Whether its figures can be quoted as the model's doing."""
    return leak_stands(result) or not ruling_out(Out.FIGURES, findings_of(result))


def group_differs(result: Result, row: Group) -> Finding:
    return Finding(
        "group-differs",
        f"Members stand out in some records ({row.group}), but there they are easier to predict "
        f"than non-members even without the {result.spec.subject.words.thing}.",
        _for_the_split(result.drift),
    )


def _of_warning(result: Result, warning: Caution) -> Finding:
    spec, facts = result.spec, result.facts
    found = Finding(
        warning.code,
        warning.message.removesuffix(warning.remedy).strip(),
        warning.remedy,
        _BRIEF.get(warning.code, ""),
        share=warning.share,
        column=warning.column,
    )
    if warning.code in ("swapped", "distribution-shift") and unnamed.may_hide_people(result):
        chance = "Chance among people with several rows can also give this."
        found = replace(found, remedy=f"{found.remedy} {chance} {unnamed.ANSWERS}")
    match warning.code:
        case "distribution-shift":
            remedy = _DRAW_ALIKE if spec.data.match else found.remedy
            # Where people were not named, they may be all that differs.
            remedy = next((one.remedy for one in result.warnings if one.column), remedy)
            return replace(found, brief=_on_shift(result), remedy=remedy)
        case "few-records" if result.warns_of("duplicates"):
            # Its own sentence names the records that are in both groups.
            return replace(found, brief="")
        case "few-records":
            return replace(found, brief=too_few_to_rule_out(result))
        case "duplicates":
            return replace(found, slight=warning.share <= _FEW_DUPLICATES)
        case "people-on-both-sides" if result.people:
            return _touching(found, result.people.on_both_sides / result.people.total)
        case "unscored-texts" if share := warning.share or facts.unscored_texts / facts.records:
            return _touching(found, share)
        case "odd-texts":
            # What is cut off hides nothing from a model that is known never to have read it.
            unknown = not (spec.subject.trained_here or facts.checked)
            return _touching(found, facts.cut_texts / facts.records * unknown)
        case "classes-guessed" | "missing-guessed":
            return replace(found, slight=bool(facts.check and facts.check.compared != "labels"))
        case "generator-mismatch" if not spec.data.resplit:
            return replace(found, attacks=tuple(filter(spec.on_shadows, spec.attacks)))
        case "shadow-mismatch":
            return replace(found, attacks=tuple(filter(spec.on_shadows, spec.attacks)))
    return found


def _touching(finding: Finding, share: float) -> Finding:
    return replace(finding, share=share, slight=share <= _FEW)


def _on_shift(result: Result) -> str:
    blind = f"even without the {result.spec.subject.words.thing}"
    if result.drift and result.drift.barely_overlap:
        return f"Members and non-members differ so much, {blind}, that they cannot be compared."
    return f"Members and non-members differ {blind}, which may hide a leak."


def _of_split(proof: Proof) -> Iterator[Finding]:
    result, drift = proof.result, proof.result.drift
    if_people = [p for one in result.working.values() for p in one.if_people.values()]
    if proof.is_overruled and if_people and min(holm(if_people)) >= LEVEL:
        yield Finding(
            "people-may-explain",
            "An attack does better than guessing, but the rows seem to share people, and chance "
            "among so few people could explain that.",
            "Name their column, and audit again.",
        )
    elif drift and drift.is_unknowable:
        yield Finding(
            "different-times",
            "The two groups come from different times, and the records have no columns to show "
            "what changed, so a leak cannot be told from that change.",
            _DRAW_ALIKE,
        )
    elif result.warns_of("distribution-shift"):
        return
    elif drift and proof.is_overruled:
        doubt = (
            "no better than what matching may have left of the difference between the groups."
            if drift.differ
            else "not clearly, once slight differences between the two groups' records are "
            "allowed for."
        )
        sentence = f"An attack does better than guessing, but {doubt}"
        yield Finding("split-may-explain", sentence, _for_the_split(drift))
    elif not result.groups_are_alike:
        sentence = "Only matched records were audited, and the others may leak more."
        yield Finding("matched-groups", sentence, _DRAW_ALIKE)


def _for_the_split(drift: Drift | None) -> str:
    if drift and drift.drawn == "unknown" and not drift.differ:
        return "If you drew the two groups at random, say so (data.drawn=random)."
    return _DRAW_ALIKE


def _of_attacks(result: Result) -> Iterator[Finding]:
    if result.is_unfinished:
        left = "not every attack has finished" if result.pending else "no group has been tested"
        yield Finding("unfinished", f"The audit is not complete: {left}.", "Finish it.")
    elif not result.working and result.had_nothing_to_read and not result.missing:
        reason = result.not_run[result.had_nothing_to_read[0]].reason
        sentence = f"No attack gave a result that counts. {reason}"
        yield Finding("no-result", sentence, "Add an attack on its answers, such as loss.")
    elif not result.working:
        thing = result.spec.subject.words.thing
        sentence = f"No attack gave a result, which says nothing about the {thing} either way."
        yield Finding("no-result", sentence, "Mend what stopped the attacks, and audit again.")
    for name in result.missing:
        sentence = notes.on_missing(result, [name])
        yield Finding(
            "attack-missing",
            f"{sentence} {result.not_run[name].reason}",
            "Make it run, or leave it out.",
            sentence,
            attacks=(name,),
        )


def _of_people(proof: Proof) -> Iterator[Finding]:
    """Whether the verdict depends on how many rows each person has, where that is not known."""
    result, facts = proof.result, proof.result.facts
    if not unnamed.may_hide_people(result):
        return
    rows = f"up to {MOST_ROWS} rows"
    if proof.shows_a_leak and not shows_a_leak(result):
        sentence = f"There is a leak if each row is a different person. If people have {rows} each"
        seen = ", as the rows suggest" if result.drift and result.drift.bunched else ""
        sentence = f"{sentence}{seen}, chance could explain it."
        yield Finding("unnamed-people", sentence, unnamed.ANSWERS)
    elif (
        not proof.shows_a_leak and min(facts.members, facts.non_members) < ENOUGH_PEOPLE * MOST_ROWS
    ):
        sentence = f"No leak showed. But if people have {rows} each, they are too few to rule one"
        yield Finding("unnamed-people", f"{sentence} out.", unnamed.ANSWERS)
    else:
        sentence = f"Nothing says whose each row is, so the answer allows for {rows} a person"
        narrower = "The intervals in the tables do not, and are narrower."
        yield Finding("unnamed-people", f"{sentence}. {narrower}", unnamed.ANSWERS, slight=True)


def _of_groups(proof: Proof) -> Iterator[Finding]:
    if proof.shows_a_leak:
        return
    flagged = proof.flagged
    if flagged and flagged[0].differs:
        yield group_differs(proof.result, flagged[0])
    elif doubted := flagged or _likely_leaking(proof.result):
        which = "one group" if len(doubted) == 1 else "some groups"
        yield Finding(
            "group-may-leak",
            f"The records as a whole show no leak, but {which} may leak: "
            f"{notes.listed([row.group for row in doubted], len(doubted))}.",
            _HOLD_EACH_GROUP if flagged else notes.MORE_OF_THE_GROUP,
        )


def _likely_leaking(result: Result) -> list[Group]:
    """The groups whose members clearly lead, but whose non-members are too few for a flag."""
    picks = Counted.every_attack(result, FLAGGING_RATE).groups
    likely = {row.group: row for row, one in picks if one.likely_lead > _CLEAR_LEAD}
    return list(likely.values())
