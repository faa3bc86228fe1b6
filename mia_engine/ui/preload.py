"""Serving Plotly's script, and having the browser load it before the first plot asks for it."""

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mia_engine.ui.frame import asset

# The version in its name lets a browser keep it for good.
LIBRARY = f"plotly-{version('plotly')}.js"
_WIDGETS = (
    *("Html", "PageLink", "Button", "DownloadButton", "ButtonGroup"),
    *("Slider", "Selectbox", "Checkbox", "BidiComponent"),
)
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


@cache
def _head_start() -> bytes:
    """Markup that loads Plotly and the widgets' scripts before the page asks for them."""
    shipped = (one.name for one in (files("streamlit") / "static" / "static" / "js").iterdir())
    scripts = [f"./static/js/{name}" for name in shipped if name.partition(".")[0] in _WIDGETS]
    markup: str = asset("head-start.html").replace("LIBRARY", LIBRARY)
    return markup.replace("SCRIPTS", json.dumps([*scripts, f"./{LIBRARY}"])).encode()


@dataclass
class HeadStart:
    """ASGI middleware that adds `head-start.html` to each page that opens with a plot."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = f"{scope.get('path')}?{scope.get('query_string', b'').decode('latin-1')}"
        if scope.get("method") != "GET" or not _OPENS_WITH_A_PLOT.search(address):
            await self.app(scope, receive, send)
            return
        added = _head_start()

        async def with_addition(message: Message) -> None:
            nonlocal added
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                is_page = message["status"] == 200 and "html" in headers.get("content-type", "")
                if is_page and "content-length" in headers:
                    headers["content-length"] = str(int(headers["content-length"]) + len(added))
                else:
                    added = b""
            elif added:
                start, end_of_title, rest = message["body"].partition(b"</title>")
                message["body"], added = start + end_of_title + added + rest, b""
            await send(message)

        # The page must come whole and uncompressed to be added to.
        asked = [one for one in scope["headers"] if not one[0].startswith((b"accept-enc", b"if-"))]
        await self.app({**scope, "headers": asked}, receive, with_addition)
