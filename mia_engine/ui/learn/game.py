"""The membership game's table: one card, two buttons, and the player's score."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

import streamlit as st

from mia_engine.core.wording import percent
from mia_engine.present.lessons.game import deal, score
from mia_engine.ui.learn.markup import digit, eyebrow, readout

_KEY = "learn.play"


@dataclass
class _Game:
    rounds: int
    # Each player gets their own cards, so a class can compare scores.
    seed: int = field(default_factory=lambda: secrets.randbits(32))
    guesses: list[bool] = field(default_factory=list)


def _last_turn(game: _Game, words: Mapping[str, str]) -> None:
    """Say how the last guess went, beside its own card, since the next is on the table."""
    card = deal(game.rounds, game.seed, len(game.guesses) - 1)
    mark = ":green[**Right.**]" if card.member == game.guesses[-1] else ":red[**Wrong.**]"
    was = words["member" if card.member else "non_member"]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="last-card"):
        st.html(digit(card.image, f"The last card, a {card.label}"), width="content")
        st.markdown(f"{mark} {was}", width="stretch")


@st.fragment
def play(words: Mapping[str, str], rounds: int) -> None:
    game = st.session_state.setdefault(_KEY, _Game(rounds))
    card = deal(rounds, game.seed, len(game.guesses))
    eyebrow(f"{words['title']} · card {len(game.guesses) + 1}")
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(digit(card.image, f"A handwritten {card.label}"), width="content")
        st.markdown(
            words["card"].format(label=card.label, confidence=percent(card.confidence)),
            width="stretch",
        )
    with st.container(horizontal=True):
        for label, guess in (("Member", True), ("Non-member", False)):
            st.button(label, on_click=game.guesses.append, args=(guess,), width="stretch")
    if game.guesses:
        _last_turn(game, words)
        facts = score(rounds, game.seed, game.guesses)
        names = {"caught": "Caught", "accused": "Wrongly accused", "advantage": "Your advantage"}
        readout({names[key]: figure for key, figure in facts.items()})
    else:
        st.markdown(words["start"])
