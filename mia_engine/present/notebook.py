"""What an audit returns in Python."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.home import atomic_write, home
from mia_engine.core.replacing import check_replaceable
from mia_engine.core.scratch import Scratch
from mia_engine.present import (
    answer,
    file_parts,
    model_file,
    people,
    recitation,
    resplit,
)
from mia_engine.present.drift import drift_lines
from mia_engine.present.figures.ties import drawn_curve
from mia_engine.present.groups import group_tables, not_tested_lines, small_groups_line
from mia_engine.present.own_risk import common, words
from mia_engine.present.own_risk.listing import Listing
from mia_engine.present.shareable import for_a_summary
from mia_engine.present.synthetic.sections import sections
from mia_engine.present.tables import attack_rows, skipped_lines
from mia_engine.review.assessment import Assessment, assess
from mia_engine.runs.archive.layout import RESULT, SPEC, required_files
from mia_engine.runs.folder import OWN_RISK, RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.reviews import REVIEW, StoredReview
from mia_engine.runs.store import Store

_FOR_OWN_RISK = (OWN_RISK, "features.parquet")
_TONES = {"bad": "#dc3d43", "clear": "#12a184", "open": "#e0950b"}
_TONES |= {"faint": "#c2a520", "moderate": "#e8690f"}


class Result:
    """A finished audit, with its scores.

    This is the public wrapper. Inside the engine, a result is `review.result.Result`.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._review, self._last = StoredReview(folder), StoredReview(folder).assess()
        self._result = self._last.stored
        self._shared: Assessment | None = None
        self._scores = folder.score_table()
        self._curves = {name: drawn_curve(folder, name) for name in self._result.working}
        self._home, self._run = (
            folder.path.parents[1],
            Store(folder.path.parents[1]).get(folder.path.name),
        )
        # A run that is not saved leaves the disk, so its findings are held here for a report.
        held = [] if self._home == home() else [SPEC, RESULT, *required_files(self._result)]
        also = ("sources.parquet", REVIEW, *(_FOR_OWN_RISK if self._result.own_risk else ()))
        held += [one for one in also if held and (folder.path / one).exists()]
        self._files = {name: (folder.path / name).read_bytes() for name in held}

    @property
    def _assessment(self) -> Assessment:
        """Under the review as it is now or, if the run has left the disk, as it was."""
        if (self._review.folder.path / SPEC).exists():
            self._last = assess(self._result, self._review.read())
        return self._last

    @property
    def id(self) -> str:
        """The run's ID, as `mia runs` lists it."""
        return self._run.id

    def to_dict(self) -> dict[str, Any]:
        """What `mia audit --json` prints."""
        return answer.to_json(self._assessment)

    def scores(self) -> pd.DataFrame:
        """What `mia scores` prints: `row`, `member`, and a column for each attack."""
        return self._scores.copy()

    def risk(
        self, id: object = None, *, person: object = None, by_person: bool = False
    ) -> pd.DataFrame:
        """What `mia risk` lists: each record's own `auc`, from `low` to `high`, the worst first.

        `id` looks up one ID, or else a person; without either, a row. `person` looks only among
        people. The table's `attrs` hold the `notes` to read it with and, for a full list, what the
        worst have `in_common`. For narrower intervals, audit again with a larger shadows.count: a
        saved run's shadows are reused.
        """
        if id is not None and person is not None:
            raise InputError("Give an id or a person, and not both.")
        with self._on_disk() as runs:
            assessment = self._assessment
            listing = Listing.of(runs.folder(self._run.id), assessment.result)
            places = None if person is None else listing.find(person, "person")
            if id is not None:
                places = listing.find(id)
                for line in listing.on_clash(id, "use person="):
                    warnings.warn(line, stacklevel=2)
            table: pd.DataFrame | None = listing.records(places)
            if by_person:
                table = listing.people() if places is None else listing.people_at(places)
            if table is None:
                raise InputError(
                    "No person has several records here. Name their column in data.person."
                )
            table = table.reset_index(drop=True)
            table.attrs["notes"] = words.notes(assessment)
            if places is None:
                table.attrs["in_common"] = list(map(asdict, common.traits_of(listing)))
        return table

    def report(
        self,
        path: str | os.PathLike[str],
        review: Mapping[str, Any] | None = None,
        *,
        show_records: bool = False,
    ) -> None:
        """Write the report, as a .pdf or an .html file, under the run's stored review.

        `review` takes the keys of `mia review --set`, for this report alone. `show_records` writes
        the data holder's copy, with the most exposed records and every count.
        """
        from mia_engine.present.report import kind_of, render

        path = Path(path).expanduser()
        check_replaceable(path, kind := kind_of(path))
        with self._on_disk() as runs:
            document = render(self._run.id, kind, review, show_records=show_records, runs=runs)
        with atomic_write(path) as file:
            file.write(document)

    @contextmanager
    def _on_disk(self) -> Iterator[Runs]:
        """The runs that this one is among. One that was not saved is written out for a moment."""
        run = self._run
        with Scratch() as scratch:
            runs = Runs(scratch if self._files else self._home)
            for name, content in self._files.items():
                with atomic_write(runs.store.folder(run.id) / name) as file:
                    file.write(content)
            if self._files:
                runs.store.add(
                    run.id, run.title, run.state, created=run.created, seconds=run.seconds
                )
            yield runs

    def _summary(self) -> Assessment:
        """With no small count, since a notebook is passed on with its output."""
        found = self._assessment
        if self._shared is None or self._shared.review != found.review:
            with self._on_disk() as runs:
                self._shared = for_a_summary(RunFolder(runs.store.folder(self._run.id)), found)
        return self._shared

    def __repr__(self) -> str:
        said = answer.cards(found := self._summary())[0].summary
        return f"<Result {', '.join(filter(None, (found.level, found.standing)))}: {said}>"

    def _repr_html_(self) -> str:
        """The result for a notebook, with no script, since those are often stripped."""
        from mia_engine.present.figures.curves import of_attack, rate_chart
        from mia_engine.present.report.drawing import svg

        result = (found := self._summary()).result
        figures = ""
        if series := [of_attack(name, self._curves[name]) for name in result.working]:
            figures = pd.DataFrame(attack_rows(result)).to_html(index=False, border=0)
            if result.people and (rows := people.people_rows(result)):
                counted = escape(people.people_count(result.people, result.spec.subject.words))
                figures += f"<p><b>{people.TITLE}</b>: {counted}</p>"
                figures += pd.DataFrame(rows).to_html(index=False, border=0)
            figures += svg([rate_chart(one, series, log=True, banded=()) for one in ("tpr", "rta")])
        further = self._file(found) + self._table(found) + self._groups(found)
        return self._answer(found) + figures + further

    def _answer(self, found: Assessment) -> str:
        result = found.result
        cards = "".join(
            f'<div style="border-left:6px solid {_TONES[card.tone]};padding:0.2em 1em">'
            f"<h3>{card.headline}</h3><p>{escape(card.summary)}</p></div>"
            for card in answer.cards(found)
        )
        lines = [f"Next step: {step}"] if (step := answer.next_step_line(found)) else []
        lines += [resplit.advice(found.result)] if resplit.would_help(found) else []
        lines += [f"⚠ {message}" for _, message in answer.things_to_know(found)]
        lines += [f"{title}. {line}" for title, line in drift_lines(result).items()]
        lines += [small_groups_line(result), *skipped_lines(result)]
        if result.spec.data.generates:
            lines += [recitation.NOT_PRETRAINING, result.facts.chat_note]
        lines += result.facts.assumed
        return cards + "".join(f"<p>{escape(line)}</p>" for line in lines if line)

    def _file(self, found: Assessment) -> str:
        file, lines = model_file.reading(found.stored), model_file.in_brief(found)
        said = "".join(f"<p>{escape(line)}</p>" for line in lines)
        if file and file.parts:
            rows = file_parts.part_rows(file, file_parts.FEW_PARTS)
            said += pd.DataFrame(rows).to_html(index=False, border=0)
        return said and f"<h4>{model_file.TITLE}</h4>{said}"

    def _table(self, found: Assessment) -> str:
        said = ""
        for one in sections(found.result):
            said += f"<h4>{one.title}</h4><p>{escape(one.text)}</p>"
            if one.rows:
                said += pd.DataFrame(one.rows).to_html(index=False, border=0)
                said += f"<p><small>{escape(one.caption)}</small></p>"
        return said

    def _groups(self, found: Assessment) -> str:
        result = found.result
        tables = [
            f"<h4>{title}</h4>{pd.DataFrame(rows).to_html(index=False, border=0)}"
            for title, rows in (recitation.tables(result) | group_tables(result)).items()
        ]
        lines = not_tested_lines(result.groups) if result.groups else []
        return "".join(tables + [f"<p><small>{escape(line)}</small></p>" for line in lines])
