"""What was tried and what was not, and how to do it all again."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import duration
from mia_engine.models.capability import Capability, obstacle
from mia_engine.present.remarks import on_others
from mia_engine.present.report.blocks import Block, Facts, Points, Text
from mia_engine.present.report.source import ReportSource, shortened
from mia_engine.present.synthetic import making
from mia_engine.present.tables import file_name
from mia_engine.spec.subject import Checkpoint

_PROMPT = re.compile(r'^prompt = ".+"$', re.MULTILINE)
# The settings that have no bearing on a synthetic table.
_FOR_A_MODEL = re.compile(
    r"^\[(?:target|defence|study)\]\n(?:.+\n)*\n|^recipe = .*\n", re.MULTILINE
)


def attacks(source: ReportSource) -> Iterator[Block]:
    worked = source.result.working
    if worked:
        yield Text("Tried", "heading")
        each, table = [ATTACKS[name] for name in worked], source.of_a_table
        yield Facts([(one.title, one.summary_for(of_a_table=table)) for one in each])
    if source.result.shadows.total and source.result.facts.shadow_note:
        yield Text(source.result.facts.shadow_note, "caption")
    if others := on_others(source.result):
        yield Text(others, "caption")
    by_reason: dict[str, list[str]] = {}
    met = source.spec.capabilities()
    for name, attack in ATTACKS.items():
        if name not in worked and (name in source.spec.attacks or attack.is_of_the_kind(met)):
            by_reason.setdefault(_why_not(source, name), []).append(attack.title)
    if by_reason:
        yield Text("Not tried, or without a result", "heading")
        yield Facts([(", ".join(titles), reason) for reason, titles in by_reason.items()])


def of_a_table(source: ReportSource) -> Iterator[Block]:
    """What the attacker is given, how the table and its shadows were made, and the attacks."""
    yield Text(source.words["knowledge"]["lead"])
    if said := making.sentences(source.result):
        yield Text(making.TITLE, "heading")
        yield Text(" ".join([*said, making.caption(source.result)]).strip())
    yield from attacks(source)


def limits(source: ReportSource) -> Iterator[Block]:
    task = "generative" if source.spec.data.generates else "predictive"
    own = {} if source.of_a_table else source.words[task]["limits"]
    yield Points(list((own | source.words["limits"]).items()))


def terms(source: ReportSource) -> Iterator[Block]:
    more = source.words["generative"]["terms"] if source.spec.data.generates else {}
    yield Facts(list((source.words["terms"] | more).items()))


def repeating(source: ReportSource) -> Iterator[Block]:
    result, say = source.result, source.words["repeating"]
    started = datetime.fromtimestamp(source.run.created, UTC)
    facts = {
        "Run": f"{source.run.id}, {source.run.state}",
        "Started": f"{started:%Y-%m-%d %H:%M} UTC; worked for {duration(source.run.seconds)}",
        "Seed": str(source.spec.seed),
        source.spec.subject.words.shadows.capitalize(): str(result.shadows.total or "None"),
        "Versions": ", ".join(map(" ".join, result.versions.items())) or "Not recorded",
    }
    for key, checksum in result.checksums.items():
        if key == "records":
            facts["Checksum of the records"] = checksum
        elif not source.of_a_table:
            facts[f"File for {key}"] = f"{file_name(result, key)}, with the SHA-256 {checksum}"
    used = []
    for one in result.target.checkpoints if result.target else ():
        revision = f" at revision {one.revision}" if one.revision else ""
        used.append(f"{one.name}{revision}, whose model files have the checksum {one.sha256}")
    if used:
        facts["Checkpoints"] = "; ".join(used)
    subject = source.spec.subject
    has_checksum = "target.file" in result.checksums or (used and isinstance(subject, Checkpoint))
    if result.repair and not source.of_a_table:
        facts["The repaired model"] = (
            f"{result.repair.file}, with the SHA-256 {result.repair.sha256}"
        )
    elif not (source.of_a_table or has_checksum):
        facts["Checksum of the model"] = say["trained" if subject.trained_here else "no_file"]
    yield Facts(list(facts.items()))
    yield Text(say["how" if subject.can_run_again else "from_python"])
    # One line to a list, or the ensemble's settings alone would fill a column.
    one_line = re.compile(r"\[\n((?:    .*\n)+)\]")
    spec = one_line.sub(
        lambda found: f"[{' '.join(map(str.strip, found[1].splitlines())).rstrip(',')}]",
        source.spec.to_toml(),
    )
    if source.of_a_table:
        spec = _FOR_A_MODEL.sub("", spec)
    if not source.show_records:
        spec = _PROMPT.sub("# The prompt is in the holder’s copy, as it may name a class.", spec)
    yield Text(spec.strip(), "code")


def _why_not(source: ReportSource, name: str) -> str:
    if entry := source.result.not_run.get(name):
        said = f"It failed. {entry.reason}" if entry.status == "failed" else entry.reason
        return shortened(said, 600)
    if name in source.spec.attacks:
        return "It was chosen, but had not finished when this report was made."
    needs = ATTACKS[name].needs(ATTACKS[name].settings())
    return obstacle(needs, _capabilities(source)) or "Not chosen for this audit."


def _capabilities(source: ReportSource) -> set[Capability]:
    """What the spec allows, less what the files turned out to lack."""
    met, target = source.spec.capabilities(), source.result.target
    if target and target.task == "regression":
        met -= {Capability.CLASSIFIER}
    if target and target.train_score is None:
        met -= {Capability.OUTPUTS}
    return met
