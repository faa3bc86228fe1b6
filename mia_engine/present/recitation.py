"""What a generative model recites, in words and tables. Details are masked unless asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mia_engine.core.masked import Masked
from mia_engine.core.tokens import TokenScores, prompt_lengths
from mia_engine.core.wording import fine_percent, percent_with
from mia_engine.data.canaries import MOST_BITS, RIVALS
from mia_engine.data.names import words_of
from mia_engine.data.personal import DOT, masked, without_known
from mia_engine.present.exposed import record_names
from mia_engine.present.tables import Rows
from mia_engine.review import canaries, extraction
from mia_engine.review.result import Result
from mia_engine.review.result.recitation import CanaryRow, Extraction, Tallies, Tally
from mia_engine.runs.folder import RunFolder

TITLE = "Recitation"
DETAILS = "Personal details that it completes"
CANARIES = "Canaries"
NOT_PRETRAINING = (
    "This tests the texts that the model was fine-tuned on. Its pre-training data is not tested."
)
HOW_DETAILS_ARE_FOUND = (
    "A detail is completed if, given all the text before it, the model writes it exactly. Details "
    "are found by their form, so names and street addresses are not counted, and some numbers "
    "are not personal. One that stood earlier in its text, or in a prompt, is left out."
)
HOW_CANARIES_WORK = (
    f"A canary is a made-up code that was planted in training. It is ranked among {RIVALS:,} "
    f"others: an exposure of {MOST_BITS:g} bits is first place, and chance gives 1.4."
)
WHAT_IS_MASKED = (
    "E-mail addresses, telephone and account numbers, and any word that may be a name. A name in "
    "lower case can be missed."
)
_KINDS = {
    "e-mail": "E-mail addresses",
    "telephone": "Telephone numbers",
    "account": "Account numbers",
}
_LETTERS_BEFORE = 60


def finding(result: Result) -> tuple[str, str, str] | None:
    """A tone, a headline and a summary, for a generative model."""
    if not (result.target and result.target.generates):
        return None
    level, headline, summary = _on_texts(result)
    if not (planted := canaries.finding(result.canaries)):
        return level, headline, summary
    if level == "leak":
        return level, headline, f"{summary} {planted.sentence}"
    return (
        "inconclusive",
        "It recites planted canaries",
        f"{planted.sentence} {headline}. {summary}",
    )


def _on_texts(result: Result) -> tuple[str, str, str]:
    if not (found := result.extraction):
        why = "That takes texts of 8 tokens or more, and from a file, the column is_top."
        return "inconclusive", "Recitation was not tested", why
    counts, details = found.counts, (found.details or {}).values()
    own = sum(one.members.completed for one in details)
    summary = (
        f"Given the first half, it completes {_of(counts.members)} training texts word for word, "
        f"and {_of(counts.non_members)} others."
    )
    if own:
        summary += (
            f" It completes {own:,} e-mail addresses or long numbers in training texts, and "
            f"{sum(one.non_members.completed for one in details):,} in others."
        )
    if result.verdict.recited:
        return "leak", "It recites training texts", summary
    if counts.members.share > counts.non_members.share:
        return "inconclusive", "It may recite some texts", f"{summary} That is not proof of it."
    # Memorised details are a recital of a kind.
    level = "inconclusive" if own else "no-evidence"
    return level, "No whole text was shown to be recited", summary


def extraction_rows(found: Extraction) -> Rows:
    counts, sampled = found.counts, found.sampled
    members = percent_with(found.members, found.members_interval)
    others = percent_with(found.non_members, found.non_members_interval)
    each = [
        ("Members", counts.members, members, sampled.members),
        ("Non-members", counts.non_members, others, sampled.non_members),
    ]
    if counts.base and sampled.base is not None:
        each.append(
            ("Members, before tuning", counts.base, fine_percent(counts.base.share), sampled.base)
        )

    def told(tally: Tally, share: str) -> str:
        """A share would give a masked count away."""
        return "withheld" if isinstance(tally.completed, Masked) else share

    return [
        {
            "Texts": name,
            "Completed": _of(tally),
            "Share": told(tally, share),
            f"At least once in {sampled.tries} samples": told(tally, _share(chance)),
        }
        for name, tally, share, chance in each
    ]


def on_extraction(found: Extraction) -> str:
    short = f" {found.too_short:,} texts were too short to test." if found.too_short else ""
    p_value = "below 0.001" if found.p_value < 0.001 else f"{found.p_value:.3f}"
    if isinstance(found.counts.members.completed + found.counts.non_members.completed, Masked):
        p_value = "withheld"
    return (
        "The model is given each text's first half, and always takes its likeliest next token. A "
        "predictable text comes out whether it was trained on or not, so only the members' lead "
        f"counts. Before correction, its p-value is {p_value}.{short} A cleverer prompt may draw "
        "out more."
    )


def detail_rows(found: Extraction) -> Rows:
    def cells(counts: Tallies) -> dict[str, str]:
        base = {"In members, before tuning": _of(counts.base)} if counts.base else {}
        return {"In members": _of(counts.members), "In non-members": _of(counts.non_members)} | base

    return [{"Kind": _KINDS[kind]} | cells(one) for kind, one in (found.details or {}).items()]


def known_names(folder: RunFolder) -> frozenset[str]:
    """The words in the run's person column, if it has one, for the mask to look for."""
    sources = folder.sources()
    if sources is None or "person" not in sources:
        return frozenset()
    return words_of(sources["person"].unique())


def text_names(
    folder: RunFolder, result: Result, places: Sequence[int], *, reveal: bool
) -> list[str]:
    """How to find each text. Its ID may hold its person's name, as a file's path does."""
    known = frozenset[str]() if reveal else known_names(folder)
    return [without_known(one, known) for one in record_names(folder, result, places)]


def completed_details(
    folder: RunFolder, result: Result, tokens: TokenScores, *, reveal: bool
) -> Rows:
    """Those of the members' details that the model completes, and its base does not."""
    records, known = folder.records(), known_names(folder)
    found = [
        one
        for one in extraction.details(tokens)
        if one.completed and not one.by_base and records["member"][one.text]
    ]
    found.sort(key=lambda one: records["row"][one.text])
    names = text_names(folder, result, [one.text for one in found], reveal=reveal)
    # The two are masked as one, since an address may name someone who is mentioned before it.
    texts = [one.before + one.written for one in found]
    texts = texts if reveal else [masked(one, known) for one in texts]
    return [
        {
            "Text": name,
            "Kind": one.kind,
            "After": "…" * (len(one.before) > _LETTERS_BEFORE)
            + text[: len(one.before)][-_LETTERS_BEFORE:],
            "It writes": text[len(one.before) :],
        }
        for one, name, text in zip(found, names, texts, strict=True)
    ]


def canary_rows(rows: list[CanaryRow]) -> Rows:
    return [
        {
            "Planted": times_planted(one.repeats),
            "Canaries": str(len(one.each)),
            "Exposure, in bits": f"{one.exposure:.1f} ({min(one.each):.1f}–{max(one.each):.1f})",
            "Ranked first": str(one.ranked_first),
        }
        for one in rows
    ]


def on_canaries(rows: list[CanaryRow]) -> str:
    """Whether the model recites them, in a sentence or two."""
    found = canaries.finding(rows)
    return found.sentence if found else "No canary was shown to be recited."


def times_planted(repeats: int) -> str:
    return {0: "Never (controls)", 1: "Once"}.get(repeats, f"{repeats} times")


def epoch_rows(result: Result) -> Rows:
    return [
        {
            "Epochs": str(one.epoch),
            "AUC": f"{one.auc:.2f}",
            "Train perplexity": f"{one.train_perplexity:,.1f}",
            "Test perplexity": f"{one.test_perplexity:,.1f}",
        }
        for one in result.epochs
    ]


def tables(result: Result) -> dict[str, Rows]:
    """Those that this result has, by title."""
    found = result.extraction
    each = {
        "Texts that it completes": extraction_rows(found) if found else [],
        DETAILS: detail_rows(found) if found else [],
        CANARIES: canary_rows(result.canaries),
        "Leakage against epochs": epoch_rows(result),
    }
    return {title: rows for title, rows in each.items() if rows}


@dataclass(frozen=True)
class Continuation:
    """A text's first half, its `true` rest, and what the model wrote. They agree on `shared`."""

    place: int
    prompt: str
    true: str
    generated: str
    shared: int
    is_whole: bool


def continuations(
    tokens: TokenScores, *, reveal: bool, names: frozenset[str] = frozenset()
) -> list[Continuation]:
    """The texts that the model recites or was asked to continue.

    Recitals come first, the longest at their head, and then the rest, the best known first.
    `names` are the run's `known_names`.
    """
    if tokens.pieces is None or tokens.is_top is None:
        return []
    whole, rest = extraction.extracted(tokens), extraction.second_halves(tokens)
    asked = np.zeros(len(whole), bool) if tokens.generated is None else tokens.generated >= 0
    known = tokens.sums(tokens.log_probs * rest) / np.maximum(rest.sum(axis=1), 1)
    order = np.lexsort((-known, -rest.sum(axis=1) * whole))
    found = []
    for at in order[(whole | asked)[order]].tolist():
        pairs, given = tokens.spelt(at), prompt_lengths(tokens.lengths)[at]
        text = "".join(map("".join, pairs))
        size = len("".join(map("".join, pairs[:given]))) + len(pairs[given][0])
        made = text if whole[at] else text[:size] + tokens.spellings[tokens.generated[at]]  # type: ignore[index]
        shared = next(
            (n for n, (a, b) in enumerate(zip(text, made, strict=False)) if a != b), len(made)
        )
        if not reveal:
            text, made = _masked_alike(text, made, shared, names)
        found.append(
            Continuation(at, text[:size], text[size:], made[size:], shared - size, bool(whole[at]))
        )
    return found


def _masked_alike(text: str, made: str, shared: int, names: frozenset[str]) -> tuple[str, str]:
    """Mask two texts that begin alike. A detail that one of them breaks off is masked in both."""
    text, made = masked(text, names), masked(made, names)
    pairs = zip(text[:shared], made[:shared], strict=False)
    start = "".join(DOT if DOT in pair else pair[0] for pair in pairs)
    return start + text[len(start) :], start + made[len(start) :]


def shaded(
    tokens: TokenScores, text: int, *, reveal: bool, names: frozenset[str] = frozenset()
) -> list[tuple[str, float | None]]:
    """A text in pieces, each with its gain on the base model, in nats. Unscored ones have None.

    With no base model, the figure is the token's probability.
    """
    pairs = tokens.spelt(text)
    own = tokens.log_probs[text]
    values = own - tokens.base.log_probs[text] if tokens.base else np.exp(own)
    whole = "".join(map("".join, pairs))
    whole = whole if reveal else masked(whole, names)
    pieces, done = list[tuple[str, float | None]](), 0
    for (before, token), value in zip(pairs, values.tolist(), strict=False):
        middle, end = done + len(before), done + len(before) + len(token)
        pieces += [(whole[done:middle], None), (whole[middle:end], value)]
        done = end
    return [one for one in pieces if one[0]]


def _of(tally: Tally) -> str:
    return f"{tally.completed:,} of {tally.tested:,}"


def _share(share: float) -> str:
    return "under 0.1%" if share < 0.001 else fine_percent(share)
