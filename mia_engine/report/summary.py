"""Page one, which must make sense to someone who reads no further."""

from pathlib import Path

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.report.blocks import KeyFigure, Span, Summary
from mia_engine.report.case import Case, shortened, words
from mia_engine.review.defences import recommendation
from mia_engine.review.tables import score_name, score_text, working
from mia_engine.review.tolerance import STANDINGS
from mia_engine.review.verdict import HEADLINES
from mia_engine.review.wording import percent
from mia_engine.runs.store import State

LONGEST_PURPOSE = 320
_TONES = {"leak": "bad", "beyond": "bad", "no-evidence": "clear", "within": "clear"}


def summary(case: Case) -> Summary:
    tolerance = case.tolerance
    standing, sentence = "No tolerance was set", words()["summary"]["no_tolerance"]
    if tolerance:
        standing = STANDINGS[tolerance["standing"]].replace("your", "the reviewer’s")
        sentence = (
            f"The reviewer’s own setting is {tolerance['rule']}. {tolerance['summary']} "
            f"{words()['summary']['tolerance']}"
        )
    return Summary(
        purpose=shortened(case.review.purpose, LONGEST_PURPOSE),
        tested=_tested(case),
        tone=_TONES.get(case.level, "open"),
        headline=HEADLINES[case.level],
        verdict=case.result["verdict"]["summary"],
        figure=_key_figure(case),
        standing_tone=_TONES.get(tolerance["standing"], "open") if tolerance else "none",
        standing=standing,
        tolerance=sentence,
        warnings=_warnings(case),
        steps=_steps(case),
        small_print=words()["summary"]["small_print"],
    )


def quoted_rate(case: Case) -> float | None:
    """The rate of false alarms that a verdict of a leak quotes, if it quotes one."""
    if case.level != "leak":
        return None
    bounds = case.result["attacks"][case.result["verdict"]["attack"]]["tpr_at_fpr_interval"]
    return next((rate for rate in (0.01, 0.1) if (bounds[str(rate)] or [0])[0] > rate), None)


def _key_figure(case: Case) -> KeyFigure:
    """The figure that the verdict's sentence quotes."""
    attacks, tolerance = working(case.result), case.tolerance

    def limit(rate: float) -> float | None:
        return tolerance["tpr"] if tolerance and tolerance["fpr"] == rate else None

    if case.level == "inconclusive":
        return KeyFigure("?", "No figure from this audit can be relied on")
    if case.level == "no-evidence":
        most = max(one["tpr_at_fpr_interval"]["0.01"][1] for one in attacks.values())
        meaning = "of training records, at most, are picked out at 1% false alarms"
        return KeyFigure(f"≤ {percent(most)}", meaning, Span(most, 0, most, 0.01), limit(0.01))
    attack = attacks[case.result["verdict"]["attack"]]
    if rate := quoted_rate(case):
        found, (low, high) = (
            attack[key][str(rate)] for key in ("tpr_at_fpr", "tpr_at_fpr_interval")
        )
        meaning = f"of training records are picked out at {percent(rate)} false alarms"
        return KeyFigure(percent(found), meaning, Span(found, low, high, rate), limit(rate))
    name, test = min(attack["tests"].items(), key=lambda one: one[1]["p_value"])
    target, (low, high) = case.result["target"], test["interval"]
    meaning, chance = "of the time, a training record is told from another", 0.5
    if name != "auc":
        meaning = f"of the {percent(TOP_SHARES[name])} most suspected records are training records"
        chance = target["members"] / (target["members"] + target["non_members"])
    return KeyFigure(percent(test["value"]), meaning, Span(test["value"], low, high, chance))


def _tested(case: Case) -> list[tuple[str, str]]:
    spec, result, target = case.spec, case.result, case.result["target"]
    data = spec.data
    files = (data.file, data.train, data.test, data.predictions, data.non_members)
    source = spec.dataset.title if spec.dataset else " and ".join(Path(f).name for f in files if f)
    if data.predictions:
        model = "Known only by the outputs that were supplied"
    elif spec.target.file or data.python:
        model = f"{Path(spec.target.file).name or data.python}, as supplied"
    else:
        assert spec.recipe is not None
        checkpoint = getattr(spec.model, "checkpoint", "")
        model = spec.recipe.title + (f" ({checkpoint})" if checkpoint else "")
        model += ", as supplied" if spec.as_is else ", trained for this audit"
    split = "The split was supplied, not drawn here" if data.own_split else "Split at random"
    facts = {"Model": model, "Data": f"{source or 'Given from Python'}. {split}"}
    if target:
        facts["Records"] = (
            f"{target['members']:,} members (in the training data) and "
            f"{target['non_members']:,} non-members (not in it)"
        )
    if target and None not in (target["train_score"], target["test_score"]):
        train, test = (score_text(result, target[f"{side}_score"]) for side in ("train", "test"))
        facts[score_name(result).capitalize()] = f"{train} on members, {test} on non-members"
    titles = [ATTACKS[name].title for name in working(result)]
    facts["Attacks"] = ", ".join(titles) or "None gave a result"
    return [(name, shortened(value, 220)) for name, value in facts.items()]


def _warnings(case: Case) -> list[str]:
    """Their remedies are among the next steps."""
    result, found = case.result, []
    if case.run.state != State.FINISHED:
        found.append(
            f"This audit has not finished: it is marked “{case.run.state}”, with "
            f"{len(result['attacks'])} of {len(case.spec.attacks)} attacks done."
        )
    found += [one["message"].removesuffix(one["remedy"]).strip() for one in result["warnings"]]
    if failed := [name for name, one in result["attacks"].items() if one["status"] == "failed"]:
        titles = ", ".join(ATTACKS[name].title for name in failed)
        found.append(f"Some attacks failed, which says nothing about the model: {titles}.")
    if result.get("imported"):
        found.append(words()["summary"]["imported"])
    return found


def _steps(case: Case) -> list[str]:
    result, say = case.result, words()["steps"]
    steps = [say["finish"]] if case.run.state != State.FINISHED else []
    steps += [one["remedy"] for one in result["warnings"]]
    if case.level == "leak":
        headline, _ = recommendation(case.trials)
        if any(one.run.note == headline for one in case.trials):
            steps.append(say["adopt"].format(defence=headline))
        else:
            steps.append(say["defend_further" if case.trials else "defend"])
        steps.append(say["restrict"])
        if any(row["above_rest"] for row in result.get("groups", {}).get("rows", [])):
            steps.append(say["groups"])
    elif case.level == "no-evidence" and not sum(result["shadows"].values()):
        steps.append(say["stronger"])
    if not case.tolerance:
        steps.append(say["tolerance"])
    elif case.tolerance["records_needed"]:
        steps.append(say["settle"].format(records=case.tolerance["records_needed"]))
    steps.append(say["again" if case.level == "inconclusive" else "repeat"])
    return list(dict.fromkeys(steps))
