"""Who may use the dashboard."""

import os
import secrets
from collections.abc import Awaitable, Callable, MutableMapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

LOOPBACK = ("127.0.0.1", "localhost", "::1")
VISITOR_COOKIE = "mia_visitor"

_VARIABLE = "MIA_ACCESS"
_Message = MutableMapping[str, Any]


class Access(StrEnum):
    LOCAL = "local"
    DEMO = "demo"
    SIGN_IN = "sign-in"
    OPEN = "open"


def set_access(access: Access) -> None:
    os.environ[_VARIABLE] = access


def access(address: str | None) -> Access:
    """A server that was started on another address by hand asks for sign-in too."""
    return Access(
        os.environ.get(_VARIABLE) or (Access.LOCAL if address in LOOPBACK else Access.SIGN_IN)
    )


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
