"""Which attacker the audit played, and what it did not test."""

from collections.abc import Iterator

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.present.file_secret import on_secret
from mia_engine.present.report import table
from mia_engine.present.report.blocks import Block, Table, Text
from mia_engine.present.report.source import ReportSource
from mia_engine.review.attackers import strength
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.result import Result


def attacker(source: ReportSource) -> str:
    """What the strongest attacker who counts for this release was given, and the attacks."""
    counted, say = source.assessment.counted, source.words["attacker"]
    if not counted.working:
        return str(say["none"])
    has = "labels" if source.result.facts.labels_only else "answers"
    has = "file" if ON_THE_FILE & set(counted.working) else has
    titles = ", ".join(ATTACKS[name].title for name in counted.working)
    return f"{say[has]}, {say['shadows'][strength(counted)]}. Attacks: {titles}."


def not_tested(source: ReportSource) -> str:
    """In a line: stronger attackers, attacks that gave no result, and other kinds of attack."""
    result, counted, say = source.result, source.assessment.counted, source.words["not_tested"]
    each = []
    if not (source.of_a_table or ON_THE_FILE & source.assessment.stored.working.keys()):
        each += [] if result.file and source.spec.attacks.keys() & ON_THE_FILE else [say["file"]]
    if counted.working and (played := strength(counted)) != "recipe":
        each.append(say[played])
    each += [f"the attack {ATTACKS[name].title}" for name in (*result.missing, *result.pending)]
    generates = source.spec.data.generates
    each += [say["pre_training"]] if generates else []
    tested = _findings(result).keys() | (set() if generates else {"Regurgitation"})
    each += [name.lower() for name in source.words["scope"]["kinds"] if name not in tested]
    line = "; ".join(each)
    return f"{line[0].upper()}{line[1:]} (see the annex)."


def annex(source: ReportSource) -> Iterator[Block]:
    say, findings = source.words["scope"], _findings(source.result)
    yield Text(say["lead"])
    yield Table.of(
        [
            {
                "Kind of attack": name,
                "What it asks": one["asks"],
                "Tested": "Yes" if name in findings else "No",
                "Finding": findings.get(name, one["untested"]),
            }
            for name, one in say["kinds"].items()
        ]
    )
    yield Text(say["source"], "caption")


def _findings(result: Result) -> dict[str, str]:
    found = table.tested(result)
    if result.working:
        said = {"leak": "A leak", "no-evidence": "No evidence", "inconclusive": "Inconclusive"}
        found["Membership inference"] = f"{said[result.verdict.level]}. See page one."
    if guessed := result.attribute:
        shown = "is" if guessed.advantage_interval[0] > 0 else "was not shown to be"
        found["Attribute inference"] = (
            f"For one column only. {guessed.column} {shown} guessed better for members than for "
            "others. See “Further findings”."
        )
    if result.file and (secret := result.file.secret):
        of_file = f"{on_secret(secret)} See “What its file gives away”."
        found["Attribute inference"] = (
            f"{found.get('Attribute inference', 'For one column only.')} {of_file}"
        )
    if result.extraction:
        shown = "recites" if result.verdict.recited else "was not shown to recite"
        found["Regurgitation"] = f"It {shown} training texts. See “What the model recites”."
    return found
