"""The parts of a report that only a synthetic table has: its files, risks, copies and use."""

from collections.abc import Iterator

from mia_engine.present.report.blocks import Block, Facts, Table, Text
from mia_engine.present.report.source import ReportSource
from mia_engine.present.synthetic import carriers, copies, risks, usefulness
from mia_engine.present.tables import Rows, file_name
from mia_engine.review.result import Result
from mia_engine.review.result.table_measures import Risk

_MOST_COLUMNS = 30


def in_brief(result: Result) -> list[tuple[str, str]]:
    """For page one."""
    each = {
        "The three risks.": risks.sentences(result),
        "Copies.": copies.sentences(result),
        f"{carriers.TITLE}.": carriers.sentences(result)[:1],
        f"{usefulness.TITLE}.": usefulness.sentences(result)[:2],
    }
    return [(lead, " ".join(said)) for lead, said in each.items() if said]


def files(source: ReportSource) -> Iterator[Block]:
    """Each file with its checksum, so that the report can be tied to what is shared."""
    result, say = source.result, source.words["files"]
    roles = say["roles"] | ({"synthetic": say["unmended"]} if source.spec.mend.is_set else {})
    given = [
        (role, f"{file_name(result, key)}, with the SHA-256\n{result.checksums[key]}")
        for name, role in roles.items()
        if (key := f"data.{name}") in result.checksums
    ]
    if mended := result.repair:
        given.insert(0, (say["mended"], f"{mended.file}, with the SHA-256\n{mended.sha256}"))
    if dataset := source.spec.dataset:
        given.append((say["roles"]["file"], f"{dataset.title}. {dataset.credit}"))
    yield Facts(given)
    said = [say["checksums"]] if not dataset else []
    said += [say["in_place"]] if source.spec.generator.is_set else []
    yield Text(" ".join(said), "caption")


def three_risks(source: ReportSource) -> Iterator[Block]:
    result = source.result
    if not (found := result.risks):
        return
    yield from _section(risks.sentences(result), risks.rows(result), risks.caption(result))
    if not risks.measured(found):
        return
    meanings = risks.MEANINGS | {
        "Linkability": f"{risks.MEANINGS['Linkability']} {risks.on_halves(result)}"
    }
    yield Facts(list(meanings.items()))
    if len(columns := risks.inference_rows(result)) > 1:
        yield Text(risks.BY_COLUMN, "heading")
        yield Table.of(columns[:_MOST_COLUMNS])
        if (more := len(columns) - _MOST_COLUMNS) > 0:
            yield Text(f"Further columns, whose risk is less sure: {more:,}.", "caption")


def copied(source: ReportSource) -> Iterator[Block]:
    result = source.result
    yield from _section(copies.sentences(result), copies.rows(result), copies.caption(result))


def carried(source: ReportSource) -> Iterator[Block]:
    result = source.result
    yield from _section(carriers.sentences(result), carriers.rows(result), carriers.caption(result))


def useful(source: ReportSource) -> Iterator[Block]:
    result = source.result
    said, caption = usefulness.sentences(result), usefulness.caption(result)
    yield from _section(said, usefulness.rows(result), caption)
    if rows := usefulness.least_alike_rows(result):
        yield Text(usefulness.LEAST_ALIKE, "heading")
        yield Table.of(rows)


def tested(result: Result) -> dict[str, str]:
    """The finding on each kind of attack in the annex, besides membership, that was tested."""
    found = {}
    if result.copies:
        beyond = result.copies.beyond_chance
        found["Copies"] = "More than chance explains." if beyond else "Not shown beyond chance."
    if own := result.risks:
        kinds: dict[str, list[Risk | None]] = {
            "Singling out": [own.univariate, own.multivariate],
            "Linkability": [own.linkability],
            "Inference": [own.worst_inference],
        }
        for kind, each in kinds.items():
            if shown := [one.is_shown for one in each if one]:
                found[kind] = "Above the control." if any(shown) else "Not shown above the control."
    return found


def _section(said: list[str], rows: Rows, caption: str) -> Iterator[Block]:
    if said:
        yield Text(" ".join(said))
    if rows:
        yield Table.of(rows)
        yield Text(caption, "caption")
