"""Launch on New audit, with what will be run and whatever about that has no control."""

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent
from mia_engine.data.download import find
from mia_engine.models.capability import Capability
from mia_engine.present.answer import ATTACKERS, TABLE_ATTACKERS
from mia_engine.present.naming import phrase, unusual_settings
from mia_engine.present.reviewed import records_sentence
from mia_engine.runs.reviews import ReviewLog
from mia_engine.spec.drafts import CHECKPOINT_KEYS
from mia_engine.spec.estimate import catalogue_size
from mia_engine.spec.keys import settings_in
from mia_engine.spec.review import RELEASES
from mia_engine.spec.spec import Spec
from mia_engine.ui.frame import go_to
from mia_engine.ui.launch import inspected, launch_button, once
from mia_engine.ui.setup import uploads
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.own_model import check_checkpoint
from mia_engine.ui.setup.tables import tables_kept
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import my_runs, who


def launch_bar(form: AuditForm, spec: Spec, like: str, release: str) -> None:
    """Draw Launch. A run that is set up `like` another takes that one's prior."""
    _check_typed_names(spec)
    runs = my_runs()
    handed_on = runs.review(like).log().only("prior") if like else ReviewLog()
    attacks = "1 attack." if len(spec.attacks) == 1 else f"{len(spec.attacks)} attacks."
    with st.container(key="launch", gap="xsmall"):
        pressed = launch_button(
            "Launch", [spec], attacks, type="primary", icon=":material/play_arrow:", width=190
        )
    prior = handed_on.values.get("prior")
    lines = {
        "Not the defaults": _unusual(form, spec) + [RELEASES[release]] * (release != "unstated"),
        "From the earlier review": [f"{percent(prior)} of suspects are members"] if prior else [],
        "Reset, since the data or the model changed": form.were_reset(),
    }
    if said := [f"**{title}:** {plain(' · '.join(one))}" for title, one in lines.items() if one]:
        st.caption("  \n".join(said))
    if not spec.dataset:
        (_what_runs_on_a_table if spec.data.synthesises else _what_runs)(spec)
    if spec.tolerance.tpr:
        audited = catalogue_size(spec)[1] if spec.dataset else inspected(spec)[1]
        st.caption(records_sentence(spec.tolerance, audited, spec.subject.words))
    if pressed:
        with tables_kept():
            run = once(spec.to_toml(), lambda: runs.launch(spec))
        uploads.note_run(form, run)
        runs.review(run).change({"release": release}, who())
        if like:
            runs.count_as_tried(like, run)
            runs.review(run).add(handed_on)
        go_to("results", run=run)


def _check_typed_names(spec: Spec) -> None:
    """Refuse names of columns and of models now, where the run would otherwise fail on them."""
    named = [one for one in settings_in(spec) if one.value and one.value != one.knob.default]
    for one in named:
        if spec.recipe and one.section == "model" and one.knob.name in CHECKPOINT_KEYS:
            check_checkpoint(f"{spec.recipe.name}.{one.knob.name}", one.value)
    has_columns = spec.groups.columns or any(one.knob.form == "column" for one in named)
    if has_columns and spec.dataset and find(spec.dataset):
        inspected(spec)


def _unusual(form: AuditForm, spec: Spec) -> list[str]:
    """What differs from the defaults, less how the files are read, which is in sight already."""
    folded = {key for key, place in form.places.items() if place.under} | {"data.ignore"}
    each = [one for one in unusual_settings(spec) if one.section != "data" or one.key in folded]
    attackers = TABLE_ATTACKERS if spec.data.synthesises else ATTACKERS
    said = [
        f"{one.label}: {attackers[one.value]}" if one.key == "tolerance.attacker" else phrase(one)
        for one in each
    ]
    return [*said, *([f"Seed {spec.seed}"] if spec.seed else [])]


def _what_runs(spec: Spec) -> None:
    """Say how the user's own files were read, and what more would unlock."""
    shape, audited = inspected(spec)
    task = (
        f"{shape.classes} classes"
        if shape.classes > 1
        else "no classes (a number to predict, or only a loss)"
    )
    task = "no label" if spec.data.generates else task
    # A file with no features gives nothing to guess a recipe from.
    blind = spec.may_guess and not shape.columns
    titles = ", ".join(
        ATTACKS[name].title for name in spec.attacks if not (blind and spec.on_shadows(name))
    )
    lines = [
        f"Read {audited:,} records, {shape.rows:,} of them members, with {task}.",
        f"Will run: {titles}.",
    ]
    if spec.data.resplit:
        lines.insert(1, "A model like yours will be trained on those, and audited in its place.")
    has_shadows = Capability.OWN_SHADOWS in spec.capabilities() or spec.data.shadows
    if not (has_shadows or spec.data.generates):
        more = "a recipe for shadow models"
        more = "your shadow models' outputs, under More files" if spec.data.predictions else more
        if spec.may_guess and shape.columns:
            lines.append(f"The shadows' recipe will be guessed. For the real one, give {more}.")
        else:
            lines.append(f"For stronger attacks, give {more}.")
    st.caption(" ".join(lines))


def _what_runs_on_a_table(spec: Spec) -> None:
    shape, audited = inspected(spec)
    lines = [f"Read {audited:,} real rows."]
    if not spec.data.resplit:
        lines = [f"Read {shape.rows:,} members and {audited - shape.rows:,} non-members."]
    elif not spec.generator.is_set:
        lines.append(f"A table like yours will be made from {shape.rows:,}, and attacked instead.")
    if spec.may_guess and (spec.data.resplit or spec.uses(Capability.SHADOWS)):
        lines.append("The generator will be guessed.")
    st.caption(" ".join(lines))
