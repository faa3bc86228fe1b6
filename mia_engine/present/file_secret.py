"""For how many members the model's file gives a secret column away, in words."""

from mia_engine.core.wording import percent_with
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.result.file import SecretFound
from mia_engine.spec.keys import Setting, settings_in
from mia_engine.spec.spec import Spec

TITLE = "A secret column"
HOW_A_SECRET_IS_FOUND = (
    "This attacker knows who the members are, and their other columns. They try each value of "
    "this one, and keep what fits the file. Only what that adds to a guess is the file’s leak."
)


def secret_setting(spec: Spec) -> Setting | None:
    """The setting that names a column for an attack on the file to work out."""
    each = (one for one in settings_in(spec) if one.section in ON_THE_FILE)
    return next((one for one in each if one.knob.form == "column"), None)


def on_secret(found: SecretFound | None) -> str:
    if found is None:
        return ""
    adds = found.right_interval[0] > found.guessed_interval[1]
    return (
        f"With the file, {found.column} is right for "
        f"{percent_with(found.right, found.right_interval)} of {found.members:,} members. Without "
        f"it, a guess is right for {percent_with(found.guessed, found.guessed_interval)}. "
        f"{'' if adds else 'So the file was not shown to add to the guess. '}{found.note}"
    ).strip()


def how_to_name_a_secret(spec: Spec, setting: Setting) -> str:
    """For a run that cannot take a step."""
    if spec.subject.can_run_again:
        return "This run no longer holds its model. To test a column, start a new audit of it."
    return f'To test a column, call audit() again with settings={{"{setting.key}": "COLUMN"}}.'
