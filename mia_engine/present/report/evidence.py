"""What the attacker was given, and what the attacks found."""

from collections.abc import Iterator

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent, percent_with
from mia_engine.metrics.threshold import precision_at
from mia_engine.present import ladder, people, remarks
from mia_engine.present.answer import verdict_card
from mia_engine.present.drift import AS_MEASURED, drift_lines, hidden_sentence
from mia_engine.present.figures import curves, subsets
from mia_engine.present.figures.ties import drawn_curve
from mia_engine.present.report.blocks import Block, Plot, Points, Span, Table, Text
from mia_engine.present.report.source import ReportSource
from mia_engine.present.reviewed import limit_method, limit_sentence
from mia_engine.present.side_tables import side_tables
from mia_engine.present.tables import attack_rows, ensemble_sentence

_MOST_COLUMNS = 5
# The section on groups has these already.
_SHOWN_ELSEWHERE = ("Groups that leak", "The groups that you asked for")


def knowledge(source: ReportSource) -> Iterator[Block]:
    result = source.assessment.stored
    if not result.working:
        return
    chart = ladder.ladder_chart(result)
    yield Text(source.words["generative" if result.facts.generates else "knowledge"]["lead"])
    yield Plot(chart.how_to_read, [chart])
    yield Table.of(ladder.ladder_rows(result))
    yield Text(source.words["knowledge"]["caption"], "caption")
    if result.guess:
        yield Text("The guessed recipe", "heading")
        yield Text(remarks.on_guess_in_full(result))


def findings(source: ReportSource) -> Iterator[Block]:
    result, say = source.result, source.words["findings"]
    if not (attacks := result.working):
        return
    leading = result.leading_attack
    series = [curves.of_attack(name, drawn_curve(source.folder, name)) for name in attacks]
    if source.assessment.tolerance:
        card = verdict_card(source.assessment)
        yield Points([(f"{card.headline}.", card.summary)])
    if not source.assessment.is_reliable:
        yield Text(say["inconclusive"], "caution")
    yield Plot(
        say["curves"].format(attack=ATTACKS[leading].title) + curves.on_ties(series),
        [curves.rate_chart(kind, series, log=True, banded=[leading]) for kind in ("tpr", "rta")],
    )
    yield Table.of([row | {"Attack": ATTACKS[row["Attack"]].title} for row in attack_rows(result)])
    yield Text(f"{say['table']} {_corrected(result.verdict.p_value)}", "caption")
    if limit := source.limit:
        yield Text("The detection limit", "heading")
        yield Text(f"{limit_sentence(limit, result)} {limit_method(limit, result)}")
    yield from _accusations(source)
    yield from _people(source)
    yield from _alike(source)
    yield from _epsilon(source)


def further(source: ReportSource) -> Iterator[Block]:
    for name, attack in source.result.working.items():
        if attack.experiments and (found := source.folder.subsets(name)):
            pairs = subsets.pair_table(found)
            if not source.show_records:
                # The web page carries each subset's description, which may have a rare value.
                pairs = pairs.assign(who="records")
            chart = subsets.per_subset(pairs, found.experiments[0].band, name)
            yield Text(chart.title, "heading")
            yield Text(f"{source.words['findings']['subsets']} {ensemble_sentence(attack)}")
            yield Plot(chart.how_to_read, [chart])
    for title, rows in side_tables(source.result).items():
        if title.startswith(_SHOWN_ELSEWHERE):
            continue
        yield Text(title, "heading")
        first, *others = rows[0]
        for start in range(0, len(others), _MOST_COLUMNS):
            keys = (first, *others[start : start + _MOST_COLUMNS])
            yield Table.of([{key: row.get(key, "") for key in keys} for row in rows])


def _corrected(p_value: float | None) -> str:
    if p_value is None:
        return ""
    size = "below 0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return f"Corrected for all the attacks together (Holm), the smallest p-value is {size}."


def _accusations(source: ReportSource) -> Iterator[Block]:
    figure, review = source.assessment.figure, source.review
    if source.level != "leak" or not figure or figure.kind != "found" or figure.group:
        return
    name, rate, found = str(figure.attack), figure.chance, figure.estimate
    own = review.prior if review.has_prior else None
    rows, spans = [], []
    for prior in sorted({0.5, 0.1, 0.01, review.prior}, reverse=True):
        right, low, high = (precision_at(prior, tpr, rate) for tpr in found)
        share = f"{100 * prior:.3g}%" + (" (the reviewer’s assumption)" if prior == own else "")
        rows.append(
            {
                "Suspects who really are members": share,
                "Accusations that are right": percent_with(right, (low, high)),
            }
        )
        spans.append(Span(right, low, high, prior))
    yield Text("How often an accusation would be right", "heading")
    yield Text(
        source.words["findings"]["prior"].format(attack=ATTACKS[name].title, rate=percent(rate))
    )
    yield Table.of(rows, spans, "0 to 100%")


def _people(source: ReportSource) -> Iterator[Block]:
    result = source.result
    if not result.people or not (found := people.people_finding(result)):
        return
    yield Text(people.HEADLINES[found.level], "heading")
    yield Text(found.summary)
    if rows := people.people_rows(result):
        yield Table.of([row | {"Attack": ATTACKS[row["Attack"]].title} for row in rows])
    counted = people.people_count(result.people, result.spec.subject.words)
    yield Text(f"People: {counted}. {people.HOW_TO_READ}", "caption")


def _alike(source: ReportSource) -> Iterator[Block]:
    result, say = source.result, source.words["findings"]
    if not result.baselines:
        return
    yield Text("Whether the two groups are alike", "heading")
    drift, lines = result.drift, drift_lines(result)
    if drift is None:
        # Stored under the first rules, which did not adjust.
        fired = any(one.fired for one in result.baselines.values())
        finding = "differ" if fired else "alike" if result.groups_are_alike else "matched"
        yield Text(f"{say['baselines']} {say[finding]}")
        return
    sentences = [say["baselines" if drift.checked else "unchecked"], say["drawn"][drift.drawn]]
    if drift.checked and not lines:
        sentences.append(say["alike"])
    if result.verdict.hidden and not lines:
        sentences.append(hidden_sentence(result.verdict.hidden))
    yield Text(" ".join(sentences))
    for title, sentence in lines.items():
        yield Text(f"{title}: {sentence}")
    if lines:
        yield Text(AS_MEASURED, "caption")


def _epsilon(source: ReportSource) -> Iterator[Block]:
    bound, say = source.result.epsilon, source.words["epsilon"]
    claimed = source.result.facts.epsilon
    if not bound and not claimed:
        return
    sentences = [say["lead"]]
    if claimed:
        sentences += [f"The training claims ε = {claimed:.2f}."]
        sentences += [source.result.facts.epsilon_note]
    if bound:
        sentences.append(say["bound"].format(**bound.to_json()))
        if bound.of_people:
            sentences.append(say["of_people"])
        elif claimed:
            sentences.append(say["refuted" if bound.lower_bound > claimed else "consistent"])
    else:
        sentences.append(say["no_bound"])
    yield Text("Differential privacy", "heading")
    yield Text(" ".join(filter(None, sentences)))
