"""Names are masked like other personal details, and count in no figure."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from mia_engine import audit_predictions
from mia_engine.core.tokens import spelt_out
from mia_engine.data.names import words_of
from mia_engine.data.personal import details_in, masked
from mia_engine.present import recitation
from mia_engine.runs.manager import Runs
from tests.generative.test_texts import scores_table


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Zorblat rang. The parcel is late.", "••••••• rang. The parcel is late."),
        ("ask ZORBLAT QUUX now", "ask ••••••• •••• now"),
        ("ask Élörp now", "ask ••••• now"),
        (unicodedata.normalize("NFD", "ask Élörp now"), "ask ••••••• now"),
        ("спроси Зорблата или Ζόρμπ", "спроси •••••••• или •••••"),
        ("ask 某某 or زوربلات now", "ask •• or ••••••• now"),
        ("ask O'Quux, d’Zorb or Zor-blat", "ask •'••••, •’•••• or •••-••••"),
        ("ask Z. van der Quux now", "ask •. ••• ••• •••• now"),
        ("He asked An and So Quux", "He asked •• and •• ••••"),
        ("see dr. quux about it", "see dr. •••• about it"),
        ("my name is zorb van der quux and so on", "my name is •••• ••• ••• •••• and so on"),
        ("see mr . z. quux about it", "see mr . •. •••• about it"),
        ("thanks,\nzorb", "thanks,\n••••"),
        ('{"name": "zorb quux"}', '{"name": "•••• ••••"}'),
        ("Quux's came, so tell quux", "••••'• came, so tell ••••"),
        ("tell zorb at zorb@example.org now", "tell •••• at ••••@•••••••.••• now"),
        ("ask Zor\ufffdblat now", "ask •••••••• now"),
        ("I'm not sure. It's late, and we can't wait.",) * 2,
        ("",) * 2,
    ],
)
def test_what_may_be_a_name_is_masked(text, shown):
    assert masked(text) == shown


def test_known_names_are_masked_in_any_case_and_when_cut_short():
    known = words_of(["Zörblat_the_Quux", 17])
    assert masked("the zorblat and quux's cat saw zorb", known) == (
        "the ••••••• and ••••'• cat saw ••••"
    )


def test_a_name_is_no_detail_to_count():
    assert not list(details_in("My name is Zorblat Quux."))


def test_a_name_is_masked_across_tokens_and_across_the_prompts_end():
    pieces = ["we", " ask", " Zor", "blat", " for", " it"]
    tokens = spelt_out([[("", one) for one in pieces]])
    tokens = replace(
        tokens,
        spellings=(*tokens.spellings, "blot or quux"),
        is_top=np.zeros((1, 6)),
        generated=np.array([len(tokens.spellings)]),
    )
    [one] = recitation.continuations(tokens, reveal=False, names=words_of(["Quux"]))
    assert (one.prompt, one.true, one.generated) == ("we ask •••", "•••• for it", "•••• or ••••")
    assert [piece for piece, _ in recitation.shaded(tokens, 0, reveal=False)][2:4] == [
        " •••",
        "••••",
    ]


def test_a_runs_people_are_masked_in_its_texts_and_their_ids():
    table = scores_table(count=80)
    people = [f"zorb{chr(97 + at % 26)}{chr(97 + at // 26)}" for at in range(80)]
    table["tokens"] = [
        [*one[:4], f" {name}", *one[5:]] for one, name in zip(table["tokens"], people, strict=True)
    ]
    table = table.assign(
        person=people, id=[f"{one}/1.txt" for one in people], is_top=[[1] * 7] * 80
    )
    run = audit_predictions(table, ["loss"], settings={"data.person": "person"}).to_dict()["run"]
    folder = Runs().folder(run)
    hidden, shown = (
        recitation.completed_details(folder, folder.result(), folder.tokens(), reveal=reveal)
        for reveal in (False, True)
    )
    assert len(hidden) == 40 and "zorb" not in str(hidden)
    assert all("zorb" in one["Text"] and "zorb" in one["After"] for one in shown)
