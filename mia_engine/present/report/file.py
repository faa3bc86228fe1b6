"""What the model's file gives away."""

from collections.abc import Iterator

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.present import file_parts, file_secret, model_file
from mia_engine.present.report.blocks import Block, Plot, Table, Text
from mia_engine.present.report.source import ReportSource, words
from mia_engine.review.result.file import FileRead

_MOST_PARTS = 40


def given_away(source: ReportSource) -> Iterator[Block]:
    if file := model_file.reading(source.assessment.stored):
        yield from _reading(source, file)
    if leaves := model_file.on_small_leaves(source.result):
        yield Text(model_file.LEAVES, "heading")
        yield Text(leaves)


def _reading(source: ReportSource, file: FileRead) -> Iterator[Block]:
    result, say = source.assessment.stored, words()["file"]
    if weight := model_file.on_weight(source.assessment):
        yield Text(weight, "caution")
    yield Text(f"{say['lead']} {model_file.on_attacker(result)}".strip())
    if rows := model_file.attack_rows(result):
        yield Table.of([row | {"Attack": ATTACKS[row["Attack"]].title} for row in rows])
    if chart := model_file.list_chart(result):
        yield Text(model_file.on_coverage(result))
        yield Plot(chart.how_to_read, [chart])
    yield Text(model_file.on_fit(file))
    if file.secret:
        yield Text(file_secret.TITLE, "heading")
        yield Text(file_secret.on_secret(file.secret))
        yield Text(file_secret.HOW_A_SECRET_IS_FOUND, "caption")
    if file.parts:
        yield Text(file_parts.TITLE, "heading")
        yield Table.of(file_parts.part_rows(file, _MOST_PARTS))
        yield Text(say["parts"], "caption")
    if notes := " ".join([model_file.on_settings(file), *file.notes]).strip():
        yield Text(notes, "caption")
