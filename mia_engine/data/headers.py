"""What a column's header says about the people in it."""

import re

from mia_engine.data.labels import fold

_WHO = (
    "person|patient|pat|subject|participant|respondent|individual|user|customer|client|account|"
    "household|family|student|employee|applicant|donor|author|speaker|writer"
)
_TELLING = re.compile(
    rf"(unique)?({_WHO})(id|no|nr|nbr|num|number|key|code|name|uuid)?|memberid|u?subjid|mrn|pid|uid"
)
_PERSONAL = re.compile(
    r"(first|last|full|given|middle|maiden|fore|sur|nick|screen)?name|"
    r"e?mail(address)?|(tele)?phone(number|no)?|(home|street)?address|ssn"
)


def says_whose(header: str) -> bool:
    """Whether it is one such as `patient_id`, whose values each stand for one person."""
    return bool(_TELLING.fullmatch(_letters(header)))


def is_called_after_people(header: str) -> bool:
    """Whether it says whose each row is, or is one such as `surname`, which few people share."""
    return says_whose(header) or bool(_PERSONAL.fullmatch(_letters(header)))


def _letters(header: str) -> str:
    return re.sub(r"[\W_]", "", fold(header))
