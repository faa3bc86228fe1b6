"""What the attacker was given, and what the attacks found."""

from collections.abc import Iterator

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.figures import curves, subsets
from mia_engine.report import drawing
from mia_engine.report.blocks import Block, Plot, Span, Table, Text
from mia_engine.report.case import Case, words
from mia_engine.report.summary import quoted_rate
from mia_engine.review.side_tables import side_tables
from mia_engine.review.tables import (
    attack_rows,
    ensemble_sentence,
    leading_attack,
    rate_cell,
    working,
)
from mia_engine.review.verdict import groups_are_alike
from mia_engine.review.wording import percent, percent_with

_MOST_COLUMNS = 5
# The section on groups has these already.
_SHOWN_ELSEWHERE = "Groups that leak"


def knowledge(case: Case) -> Iterator[Block]:
    attacks = working(case.result)
    if not attacks:
        return
    rate = 0.01 if case.result["target"]["non_members"] >= 100 else 0.1
    column, rows, spans = f"Members found at {percent(rate)} false alarms", [], list[Span | None]()
    for knows in Knowledge:
        names = [name for name in attacks if ATTACKS[name].knows == knows]
        row = {"The attacker has": knows.value, "Best attack": "none tried", column: ""}
        span = None
        if names:
            best = max(names, key=lambda name: attacks[name]["tpr_at_fpr"][str(rate)] or 0)
            one = attacks[best]
            row["Best attack"] = ATTACKS[best].title
            row[column] = rate_cell(case.result, one, "tpr_at_fpr", rate)
            if bounds := one["tpr_at_fpr_interval"][str(rate)]:
                span = Span(one["tpr_at_fpr"][str(rate)], bounds[0], bounds[1], rate)
        rows.append(row)
        spans.append(span)
    yield Text(words()["knowledge"]["lead"])
    yield Table.of(rows, spans, "0 to 100%")
    yield Text(words()["knowledge"]["caption"], "caption")


def findings(case: Case) -> Iterator[Block]:
    result, say = case.result, words()["findings"]
    if not (attacks := working(result)):
        return
    leading, each = leading_attack(result), {name: case.folder.curves(name) for name in attacks}
    series = [curves.of_attack(*one) for one in each.items()]
    if case.level == "inconclusive":
        yield Text(say["inconclusive"], "caution")
    yield Plot(
        say["curves"].format(attack=ATTACKS[leading].title),
        lambda: drawing.curves_svg(each, banded=leading),
        lambda: [
            curves.rate_chart("tpr", series, log=True, banded=[leading]),
            curves.rate_chart("rta", series, log=True, banded=[leading]),
        ],
    )
    yield Table.of([row | {"Attack": ATTACKS[row["Attack"]].title} for row in attack_rows(result)])
    yield Text(f"{say['table']} {_corrected(result['verdict']['p_value'])}", "caption")
    yield from _accusations(case)
    yield from _alike(case)
    yield from _epsilon(case)


def further(case: Case) -> Iterator[Block]:
    attacks = working(case.result)
    if "ensemble" in attacks and (details := case.folder.details("ensemble")):
        table, band = subsets.pair_table(details), details["experiments"][0].get("band")
        yield Text("Leakage by subset", "heading")
        yield Text(f"{words()['findings']['subsets']} {ensemble_sentence(attacks['ensemble'])}")
        yield Plot(
            subsets.FLOOR_SENTENCE,
            lambda: drawing.subsets_svg(table, band),
            lambda: [subsets.per_subset(table, band)],
        )
    for title, rows in side_tables(case.result).items():
        if title.startswith(_SHOWN_ELSEWHERE):
            continue
        yield Text(title, "heading")
        first, *others = rows[0]
        for start in range(0, len(others), _MOST_COLUMNS):
            keys = (first, *others[start : start + _MOST_COLUMNS])
            yield Table.of([{key: row.get(key, "") for key in keys} for row in rows])


def _corrected(p_value: float) -> str:
    size = "below 0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return f"Corrected for all the attacks together (Holm), the smallest p-value is {size}."


def _accusations(case: Case) -> Iterator[Block]:
    if not (rate := quoted_rate(case)):
        return
    name, own = case.result["verdict"]["attack"], case.review.prior
    attack = case.result["attacks"][name]
    found = (attack["tpr_at_fpr"][str(rate)], *attack["tpr_at_fpr_interval"][str(rate)])
    rows, spans = [], []
    for prior in sorted({0.5, 0.1, 0.01, own}, reverse=True):
        right, low, high = (prior * tpr / (prior * tpr + (1 - prior) * rate) for tpr in found)
        share = f"{100 * prior:.3g}%" + " (the reviewer’s assumption)" * (prior == own)
        rows.append(
            {
                "Suspects who really are members": share,
                "Accusations that are right": percent_with(right, (low, high)),
            }
        )
        spans.append(Span(right, low, high, prior))
    yield Text("How often an accusation would be right", "heading")
    yield Text(words()["findings"]["prior"].format(attack=ATTACKS[name].title, rate=percent(rate)))
    yield Table.of(rows, spans, "0 to 100%")


def _alike(case: Case) -> Iterator[Block]:
    if baselines := case.result.get("baselines"):
        fired = any(one["fired"] for one in baselines.values())
        finding = "differ" if fired else "alike" if groups_are_alike(baselines) else "matched"
        say = words()["findings"]
        yield Text("Whether the two groups are alike", "heading")
        yield Text(f"{say['baselines']} {say[finding]}")


def _epsilon(case: Case) -> Iterator[Block]:
    bound, say = case.result.get("epsilon"), words()["epsilon"]
    claimed = case.result["target"].get("epsilon")
    if not bound and not claimed:
        return
    sentences = [say["lead"]]
    if claimed:
        sentences += [f"The training claims ε = {claimed:.2f}."]
        sentences += [case.result["target"].get("epsilon_note", "")]
    if bound:
        sentences.append(say["bound"].format(**bound))
        if claimed:
            sentences.append(say["refuted" if bound["lower_bound"] > claimed else "consistent"])
    else:
        sentences.append(say["no_bound"])
    yield Text("Differential privacy", "heading")
    yield Text(" ".join(filter(None, sentences)))
