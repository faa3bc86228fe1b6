"""Which of the people whom the provider signs in may use the dashboard."""

import os
import re
from collections.abc import Mapping, Sequence

from mia_engine.core.errors import InputError

_VARIABLE = "MIA_ALLOWED"
_NAME = r"[^\s@,;:<>*\"]+"
_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
# OIDC's claim that an address is its user's own, and Microsoft Entra's.
_VERIFIED = ("email_verified", "xms_edov")


def parse_allowed(values: Sequence[str]) -> list[str]:
    """The values of `--allow`, each as `name@domain` or `@domain`, in lower case."""
    values = [one.strip() for one in values]
    for one in values:
        if not re.fullmatch(f"(?:{_NAME}@|@)?{_DOMAIN}", one):
            raise InputError(
                "--allow takes one address, as name@example.org, or one whole domain, as "
                f"example.org, and '{one}' is neither. Repeat the flag for more."
            )
    return [_lower(one if "@" in one else f"@{one}") for one in values]


def set_allowed(allowed: Sequence[str]) -> None:
    os.environ[_VARIABLE] = " ".join(allowed)


def allowed() -> list[str]:
    """Whom this server lets in. One that `mia dashboard` did not start lets in nobody."""
    return os.environ.get(_VARIABLE, "").split()


def refusal(user: Mapping[str, object], allowed: Sequence[str]) -> str:
    """Why someone who has signed in with these claims may not come in; or nothing, if they may."""
    address = user.get("email")
    if not isinstance(address, str) or not address:
        return "Your provider gave no email address for this account."
    # Some providers send these claims as text, and some send neither.
    if any(str(user.get(claim, True)).lower() not in ("true", "1") for claim in _VERIFIED):
        return "Your provider has not verified this email address."
    parts = re.fullmatch(f"{_NAME}(@{_DOMAIN})", _lower(address))
    if not parts or not {parts[0], parts[1]} & set(allowed):
        return "This address is not among those that may use this dashboard."
    return ""


def _lower(text: str) -> str:
    """Only A to Z are lowered. `str.lower` would also turn the Kelvin sign into a k."""
    return text.encode(errors="replace").lower().decode()
