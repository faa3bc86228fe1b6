"""What was tried and what was not, and how to do it all again."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from mia_engine.attacks.attack import Need, obstacle
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.report.blocks import Block, Facts, Points, Span, Table, Text
from mia_engine.report.case import Case, shortened, words
from mia_engine.review.defences import recommendation, trial_rows
from mia_engine.review.tables import working
from mia_engine.review.wording import duration, percent


def defences(case: Case) -> Iterator[Block]:
    say = words()["defences"]
    if not case.trials:
        yield Text(say["none"])
        return
    headline, sentence = recommendation(case.trials)
    judged = [one for one in case.trials if one.judged]
    if any(one.run.state.active for one in case.trials):
        yield Text(say["going"], "caution")
    else:
        sentence = re.sub(r"\byour own\b", "the supplied", sentence)
        sentence = sentence.replace("your", "the reviewer’s").replace("Your", "The reviewer’s")
        yield Points([(f"{headline}.", sentence)])
    if judged:
        limit = judged[0].result["spec"]["tolerance"]
        spans = [
            Span(*one.leakage, limit["tpr"] or limit["fpr"]) if one.leakage else None
            for one in judged
        ]
        yield Table.of(trial_rows(judged), spans, "0 to 100%")
        guide = f"the tolerance that they were tried against, {percent(limit['tpr'])}"
        yield Text(
            say["caption"].format(
                rate=percent(limit["fpr"]), guide=guide if limit["tpr"] else "guessing"
            ),
            "caption",
        )
    if rest := [f"{one.run.note} ({one.run.state})" for one in case.trials if not one.judged]:
        yield Text(f"Without a result: {'; '.join(rest)}.", "caption")


def attacks(case: Case) -> Iterator[Block]:
    worked = working(case.result)
    if worked:
        yield Text("Tried", "heading")
        yield Facts([(ATTACKS[name].title, ATTACKS[name].summary) for name in worked])
    by_reason: dict[str, list[str]] = {}
    for name, attack in ATTACKS.items():
        if name not in worked:
            by_reason.setdefault(_why_not(case, name), []).append(attack.title)
    if by_reason:
        yield Text("Not tried, or without a result", "heading")
        yield Facts([(", ".join(titles), reason) for reason, titles in by_reason.items()])


def limits(_: Case) -> Iterator[Block]:
    yield Points(list(words()["limits"].items()))


def repeating(case: Case) -> Iterator[Block]:
    result, say = case.result, words()["repeating"]
    started = datetime.fromtimestamp(case.run.created, UTC)
    facts = {
        "Run": f"{case.run.id}, {case.run.state}",
        "Started": f"{started:%Y-%m-%d %H:%M} UTC; worked for {duration(case.run.seconds)}",
        "Seed": str(case.spec.seed),
        "Shadow models": str(sum(result["shadows"].values()) or "None"),
        "Versions": ", ".join(map(" ".join, result.get("versions", {}).items())) or "Not recorded",
    }
    for key, checksum in result["checksums"].items():
        facts["Checksum of the records" if key == "records" else f"SHA-256 of {key}"] = checksum
    if "target.file" not in result["checksums"]:
        facts["Checksum of the model"] = say["trained" if case.spec.trains_target else "no_file"]
    yield Facts(list(facts.items()))
    yield Text(say["from_python" if case.spec.data.python else "how"])
    # One line to a list, or the ensemble's settings alone would fill a column.
    one_line = re.compile(r"\[\n((?:    .*\n)+)\]")
    spec = one_line.sub(
        lambda found: f"[{' '.join(map(str.strip, found[1].splitlines())).rstrip(',')}]",
        case.spec.to_toml(),
    )
    yield Text(spec.strip(), "code")


def _why_not(case: Case, name: str) -> str:
    if entry := case.result["attacks"].get(name):
        return shortened("It failed. " * (entry["status"] == "failed") + entry["reason"], 600)
    if name in case.spec.attacks:
        return "It was chosen, but had not finished when this report was made."
    needs = ATTACKS[name].needs(ATTACKS[name].settings())
    return obstacle(needs, _abilities(case)) or "Not chosen for this audit."


def _abilities(case: Case) -> set[Need]:
    """What the spec allows, less what the files turned out to lack."""
    met, target = case.spec.abilities(), case.result["target"]
    if target and target["task"] == "regression":
        met -= {Need.CLASSIFIER}
    if target and target["train_score"] is None:
        met -= {Need.OUTPUTS}
    return met
