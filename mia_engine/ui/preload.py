"""Serving Plotly's script, and having the browser load it before the first plot asks for it."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mia_engine.ui.frame import asset

# The version in its name lets a browser keep it for good.
LIBRARY = f"plotly-{version('plotly')}.js"
_OPENS_WITH_A_PLOT = re.compile(r"/results\?(?!.*view=(?!Overview))|/learn\?lesson=\d")


def library_route() -> Route:
    """Where the browser gets the script that comes with the Plotly package, under any base path."""

    def library(_: Request) -> FileResponse:
        # Like Streamlit's own scripts it is not compressed, which would hold up every other page.
        headers = {"Cache-Control": "max-age=31536000, immutable", "Content-Encoding": "identity"}
        path = files("plotly") / "package_data" / "plotly.min.js"
        return FileResponse(str(path), headers=headers, media_type="text/javascript")

    return Route(f"/{{base:path}}{LIBRARY}", library)


def preload_charts() -> None:
    """Load it while a visitor reads a page that has no plot."""
    with st.container(key="unseen-preload"):
        script = asset("preload.js").replace("LIBRARY", LIBRARY)
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


@dataclass
class EarlyPlotly:
    """ASGI middleware: a page that opens with a plot fetches Plotly while Streamlit starts."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_hint(message: Message) -> None:
            if message["type"] == "http.response.start":
                hint = (b"link", f"<{LIBRARY}>; rel=modulepreload".encode())
                message["headers"] = [*message["headers"], hint]
            await send(message)

        address = f"{scope.get('path')}?{scope.get('query_string', b'').decode('latin-1')}"
        await self.app(scope, receive, with_hint if _OPENS_WITH_A_PLOT.search(address) else send)
