"""Each finding that can rule out a pass, in a few words. Its own sentence may be of any length."""

from mia_engine.review.findings import Finding

LONGEST = 110
_MISREAD = "The model may have been misread."
_IN_SHORT = {
    "no-true-members": "The model was not trained on these members.",
    "swapped": "The two groups may be swapped.",
    "nearer-the-others": "The table follows the non-members more closely than the members.",
    "other-units": "The outputs and the labels may be in different units.",
    "model-misread": _MISREAD,
    "model-at-chance": _MISREAD,
    "outputs-at-chance": "The outputs may have been misread.",
    "class-order": "The classes may be in the wrong order.",
    "off-scale": "The outputs may have been misread.",
    "people-may-explain": "The rows seem to share people, which could explain what was found.",
    "different-times": "The two groups come from different times, which could pass for a leak.",
    "distribution-shift": "Members and non-members differ in themselves.",
    "split-may-explain": "Differences between the two groups could explain what was found.",
    "group-differs": "Some members stand out, but they differ in themselves from non-members.",
    "unfinished": "The audit is not complete.",
    "no-result": "No attack gave a result that counts.",
    "few-records": "Too few records could be compared to rule a leak out.",
    "no-reference": "Without the base model, the attacks are too weak.",
    "unnamed-people": "The answer depends on whether each row is a different person.",
    "earlier-doubt": "An earlier release found this audit inconclusive.",
    "attack-missing": "An attack did not run, and might have found more.",
    "dependent-records": "The rows seem to share people, which may hide more.",
    "people-on-both-sides": "People with rows on both sides may hide more.",
    "duplicates": "Records in both groups may hide more.",
    "ranks-poorly": _MISREAD,
    "unknown-values": "The records hold values that the model does not know.",
    "missing-guessed": "How the model reads empty cells is a guess.",
    "classes-guessed": "Which output stands for which class is a guess.",
    "unscored-texts": "Some texts could not be scored, and may leak.",
    "odd-texts": "Some texts were cut or are unusual, which may hide more.",
    "shadow-mismatch": "The shadow models are unlike this model.",
    "missing-candidates": "Part of the search among subsets could not run.",
    "written-otherwise": "The table writes some values otherwise than the real rows do.",
    "columns-unaudited": "Some of the table’s columns were not audited.",
    "names-unchecked": "The table’s names or IDs were not checked.",
    "groups-share-values": "Members and non-members share values, which may hide more.",
    "generator-mismatch": "The shadow tables are unlike this one.",
    "guessed-stand-in": "A guessed generator cannot clear your table.",
    "copies-members": "The table holds copies of members’ rows.",
    "file-unread": "The model’s file was not read in full.",
    "file-copies-rows": "The model’s file holds the whole rows of some members.",
    "file-misfit": "The sums in the model’s file are not those of these members.",
    "answers-defended": "Its answers were blunted, but its file gives them in full.",
    "matched-groups": "Only matched records were audited.",
    "rows-may-be-released": "The model’s file holds training rows, and may be released.",
    "stores-rows": "The model’s file holds training rows outright.",
    "altered-copies": "The table may hold altered copies of members’ rows.",
    "group-may-leak": "The whole shows no leak, but a group may leak.",
    "recites": "The model recites training texts.",
    "recites-canaries": "The model recites planted canaries.",
    "canaries-found": "The repair does not protect unusual records.",
    "repair-unconfirmed": "The records that were kept to confirm it do not settle it.",
    "groups-unchecked": "Small groups were not held to the tolerance.",
    "duplicates-use-the-alarms": "Records in both groups may hide more.",
    "weak-attacks": "Only a weak attacker was played, and a stronger one may find far more.",
    "stopped-early": "It stopped before all of its shadows were used.",
}
_UNKNOWN = "A warning, among the things to know, leaves this in doubt."


def in_short(finding: Finding) -> str:
    """The finding's own words if they are few, and otherwise those for its code."""
    own = (one for one in (finding.brief, finding.sentence) if 0 < len(one) <= LONGEST)
    return next(own, None) or _IN_SHORT.get(finding.code, _UNKNOWN)
