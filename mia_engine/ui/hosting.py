"""Who may use the dashboard."""

import os
import secrets
import sys
from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

LOOPBACK = ("127.0.0.1", "localhost", "::1")
VISITOR_COOKIE = "mia_visitor"

_VARIABLE = "MIA_ACCESS"
_SERVER_KEYS = ("redirect_uri", "cookie_secret")
_PROVIDER_KEYS = ("client_id", "client_secret", "server_metadata_url")
_Message = MutableMapping[str, Any]


class Access(StrEnum):
    LOCAL = "local"
    DEMO = "demo"
    SIGN_IN = "sign-in"
    OPEN = "open"


def set_access(access: Access) -> None:
    os.environ[_VARIABLE] = access


def access(address: str | None) -> Access:
    """Who may use the server. One started by hand on another address asks for sign-in too."""
    return Access(
        os.environ.get(_VARIABLE) or (Access.LOCAL if address in LOOPBACK else Access.SIGN_IN)
    )


def sign_in_obstacle(allowed: Sequence[str]) -> str:
    """Why nobody could sign in to this server; or nothing, if they can."""
    try:
        auth = st.secrets.get("auth")
    except StreamlitSecretNotFoundError as error:
        if error.error_id == "failed-parsing-secrets-file":
            return ".streamlit/secrets.toml is not valid TOML."
        auth = None
    if not isinstance(auth, Mapping):
        if allowed:
            return "--allow needs sign-in. Set up an [auth] section in .streamlit/secrets.toml."
        return (
            "Beyond this machine, anyone could read every run and upload. Set up sign-in with an "
            "[auth] section in .streamlit/secrets.toml and --allow, or pass --demo, or --open if "
            "you mean it."
        )
    if not (find_spec("authlib") and find_spec("httpx")):
        return f'Sign-in needs more libraries: {sys.executable} -m pip install "streamlit[auth]"'
    # Streamlit also takes the provider's keys from [auth.default].
    provider = auth["default"] if isinstance(auth.get("default"), Mapping) else auth
    missing = [key for key in _SERVER_KEYS if not auth.get(key)]
    missing += [key for key in _PROVIDER_KEYS if not provider.get(key)]
    if missing:
        return f"The [auth] section of .streamlit/secrets.toml lacks {', '.join(missing)}."
    if not allowed:
        return (
            "Sign-in needs --allow, since a provider may sign in anyone. Say who may come in, as "
            "in: mia dashboard --allow name@example.org --allow example.org"
        )
    return ""


@dataclass
class VisitorCookie:
    """ASGI middleware that gives each of the demo's browsers a random name, to outlive a tab."""

    app: Callable[..., Awaitable[None]]

    async def __call__(
        self, scope: _Message, receive: Any, send: Callable[[_Message], Awaitable[None]]
    ) -> None:
        headers = dict(scope.get("headers", ()))
        is_page = b"text/html" in headers.get(b"accept", b"")
        known = f"{VISITOR_COOKIE}=".encode() in headers.get(b"cookie", b"")
        wanted = os.environ.get(_VARIABLE) == Access.DEMO and is_page and not known

        async def with_cookie(message: _Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{VISITOR_COOKIE}={secrets.token_hex(16)}; Path=/; HttpOnly; SameSite=Lax"
                message["headers"] = [*message["headers"], (b"set-cookie", cookie.encode())]
            await send(message)

        await self.app(scope, receive, with_cookie if wanted else send)
