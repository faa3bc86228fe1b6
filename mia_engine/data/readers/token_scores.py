"""A predictions file of a generative model: each text's token log-probabilities."""

import json
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.tokens import WORSE, TokenScores, is_clear, padded_rows, spelt_out
from mia_engine.data import people
from mia_engine.data.labels import fold
from mia_engine.data.readers.cells import cell_text
from mia_engine.data.readers.folds import check_folds
from mia_engine.data.readers.limits import check_limit
from mia_engine.data.readers.marks import membership
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.outputs_files import as_group
from mia_engine.data.readers.places import lines_of, number_joined_rows, refuse_any
from mia_engine.data.readers.strings import TEXT
from mia_engine.data.readers.tables import find_column, read_stored, tidy_table, without_columns
from mia_engine.data.readers.text_columns import TEXT_COLUMN
from mia_engine.data.readers.token_columns import BASE, FIGURES, LOG_PROBS, TOKENS
from mia_engine.data.records import AnsweredRecords, Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.suspects import with_suspect
from mia_engine.data.unlabelled import text_records

_LISTS = (TOKENS, *FIGURES, *(BASE + name for name in FIGURES))
# Rounding can leave a sure token's log-probability this far above 0.
_ROUNDING = 1e-3


def from_token_scores(data: DataSettings) -> Records:
    stored, lines = _in_one_table(data)
    with naming(Path(data.predictions).name):
        scores = _scores(stored)
    others = tidy_table(
        stored.drop(columns=[one for one in (*_LISTS, TEXT_COLUMN) if one in stored])
    )
    with naming(Path(data.predictions).name):
        check_folds(others, data)
    named = next((name for name, role in data.chosen_roles.items() if role == "member"), "member")
    column = find_column(others, "member" if data.non_members else named)
    member = membership(others[column], () if data.non_members else data.member_values)
    whole = others.drop(columns=column)
    [others] = without_columns([whole], data.unread)
    person = next((name for name in others if fold(name) == "person"), "")
    if person and not data.person and not people.why_unusable(others[person], member):
        data = data.model_copy(update={"person": person})
    records = text_records(_texts(stored, scores), others, data)
    own = {field.name: getattr(records, field.name) for field in fields(records)}
    records = replace(AnsweredRecords(**own, outputs=scores), trained=member, source_lines=lines)
    records = replace(records, notes=(*records.notes, *_doubts(scores, member)))
    return with_suspect(records, [whole], sided=True)


def _doubts(scores: TokenScores, member: np.ndarray) -> tuple[Note, ...]:
    """Tuning makes its own texts likelier, so a model that it made worse was asked wrongly."""
    if scores.base is None:
        return ()
    scored = member & (scores.lengths > 0)
    own, base = (-scores.means(one.log_probs)[scored] for one in (scores, scores.base))
    if not is_clear(own - (1 + WORSE) * base):
        return ()
    message = (
        "The model fits its own members worse than its base model does, with a loss of "
        f"{own.mean():.2f} against {base.mean():.2f}. Check that {LOG_PROBS} and {BASE}{LOG_PROBS} "
        "are not swapped, and that the texts were put in the template or prompt of training."
    )
    return (("model-misread", message),)


def _in_one_table(data: DataSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The files' rows, and where each stands in its file."""
    tables = []
    for path in (Path(name) for name in (data.predictions, data.non_members) if name):
        with naming(path.name):
            table = read_stored(path, encoding=data.encoding)[0]
            known = {
                name: fold(str(name)) for name in table if fold(str(name)) in (*_LISTS, TEXT_COLUMN)
            }
            tables.append(table.rename(columns=known))
            find_column(table, LOG_PROBS)
    lines = lines_of(dict(zip(data.given_keys, tables, strict=True)))
    if len(tables) == 1:
        return tables[0], lines
    sides = {"members'": as_group(tables[0], 1, data), "non-members'": as_group(tables[1], 0, data)}
    if odd := set(sides["members'"]) ^ set(sides["non-members'"]):
        raise InputError(f"Only one of the two files has {min(odd)!r}. Give both the same columns.")
    joined = pd.concat(sides.values(), ignore_index=True)
    number_joined_rows(joined, sides)
    return joined, lines


def _scores(table: pd.DataFrame) -> TokenScores:
    """A token whose log-probability is null was read but not scored, as a prompt's are."""
    given = {name: numbers_in(table[name]) for name in _LISTS[1:] if name in table}
    sizes = np.array([len(one) for one in given[LOG_PROBS]])
    check_limit(len(sizes) * int(sizes.max()), "cells")
    scored = [~np.isnan(one) for one in given[LOG_PROBS]]
    if 2 * sum(not one.any() for one in scored) > len(scored):
        raise InputError("Most texts are too short to score: they have no log-probability.")
    arrays = {}
    for name, rows in given.items():
        _require_sizes(table[name], rows, sizes)
        kept = [row[wanted] for row, wanted in zip(rows, scored, strict=True)]
        problem = "Each scored token needs a finite number here."
        refuse_any(table[name], np.array([not np.isfinite(one).all() for one in kept]), problem)
        arrays[name] = padded_rows(kept)
        if name.endswith(LOG_PROBS):
            problem = "A log-probability is never above 0. If these are losses, change their sign."
            refuse_any(table[name], (arrays[name] > _ROUNDING).any(axis=1), problem)
    own: dict[str, Any] = {name: arrays[name] for name in FIGURES if name in arrays}
    base: dict[str, Any] = {name: arrays[BASE + name] for name in FIGURES if BASE + name in arrays}
    scores = TokenScores(**own, base=TokenScores(**base) if LOG_PROBS in base else None)
    if TOKENS not in table:
        return scores
    words = [_list(cell) for cell in table[TOKENS]]
    _require_sizes(table[TOKENS], words, sizes)
    spelt = spelt_out([_spelt(*pair) for pair in zip(words, scored, strict=True)])
    return replace(scores, pieces=spelt.pieces, context=spelt.context, spellings=spelt.spellings)


def _list(cell: Any) -> list[Any] | None:
    with suppress(RecursionError, ValueError):
        cell = json.loads(cell) if isinstance(cell, str) else cell
    return list(cell) if isinstance(cell, list | tuple | np.ndarray) else None


def numbers_in(column: pd.Series) -> list[np.ndarray]:
    rows = []
    for cell in map(_list, column):
        try:
            rows.append(np.array(cell, dtype=np.float64))
        except (OverflowError, TypeError, ValueError):
            rows.append(np.array(0.0))
    problem = "Write a list with a number for each token, as [-2.1, -0.4]."
    refuse_any(column, np.array([one.ndim != 1 for one in rows]), problem)
    return rows


def _require_sizes(column: pd.Series, rows: list[Any], sizes: np.ndarray) -> None:
    own = np.array([-1 if one is None else len(one) for one in rows])
    cause = (
        " A base model must have the same tokenizer." if str(column.name).startswith(BASE) else ""
    )
    refuse_any(column, own != sizes, f"It must be a list as long as {LOG_PROBS}.{cause}")


def _spelt(words: list[Any] | None, scored: np.ndarray) -> list[tuple[str, str]]:
    pairs, before = [], ""
    for word, counts in zip(map(cell_text, words or ()), scored, strict=True):
        if counts:
            pairs.append((before, word))
        before = "" if counts else before + word
    return pairs


def _texts(table: pd.DataFrame, scores: TokenScores) -> pd.DataFrame:
    if TEXT_COLUMN in table:
        texts = ["" if pd.isna(cell) is True else cell_text(cell) for cell in table[TEXT_COLUMN]]
    elif scores.pieces is not None:
        texts = ["".join(map("".join, scores.spelt(at))) for at in range(len(table))]
    else:
        return pd.DataFrame(index=range(len(table)))
    return pd.DataFrame({TEXT_COLUMN: pd.array(texts, dtype=TEXT)})
