"""Before a finished model is audited: settle how it is asked, and see that it answers sensibly."""

from collections.abc import Sequence

from mia_engine.models.facts import Doubt, Facts
from mia_engine.models.recipes.language import compute, hub
from mia_engine.models.recipes.language.causal.checkpoints import Checkpoints
from mia_engine.models.recipes.language.causal.guards import (
    doubt_of,
    require_readable,
    require_template,
)
from mia_engine.models.recipes.language.causal.habits import as_trained
from mia_engine.models.recipes.language.causal.owners import OwnLosses, proved
from mia_engine.models.recipes.language.causal.passages import Record
from mia_engine.models.recipes.language.causal.trial import Trial
from mia_engine.models.recipes.language.settings import CausalSettings


def settled(
    settings: CausalSettings,
    members: Sequence[Record],
    others: Sequence[Record],
    theirs: OwnLosses | None,
    report: hub.Report,
    *,
    claimed: bool,
) -> tuple[CausalSettings, Facts]:
    """The settings that read as its trainer did, found on a few `members` and `others`."""
    checkpoints = Checkpoints(settings)
    checkpoints.fetch(report)
    report(0.0, "Checking how the model was given its texts")
    trial, tokeniser = Trial(checkpoints, members, others), checkpoints.tokeniser
    require_template(tokeniser, members[0])
    with compute.computing(compute.all_cores()):
        tokeniser, found = as_trained(trial, tokeniser)
        require_readable(tokeniser, members[0], trial.passages(tokeniser))
        if theirs:
            same, check = proved(trial, tokeniser, theirs)
            # The owner's losses may have overruled what the trial found.
            notes = found.assumed if same is tokeniser else []
            return same.settings, Facts(assumed=notes, checked=True, check=check)
        doubt = doubt_of(trial, tokeniser, claimed=claimed)
    remedy = "Give some of its own losses in target.check, which finds the cause."
    doubts = [Doubt("model-misread", doubt, remedy)] if doubt else found.doubts
    return tokeniser.settings, found | Facts(doubts=doubts)
