"""Handing over to Streamlit."""

import sys

from mia_engine.errors import InputError
from mia_engine.home import dashboard_folder

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def serve(port: int | None, address: str, *, browser: bool) -> None:
    if address not in _LOOPBACK:
        raise InputError(
            f"The dashboard has no sign-in, so it listens on loopback only, not on {address}. "
            "To reach it from elsewhere, forward the port with ssh -L."
        )
    from streamlit.web.cli import main

    sys.argv = ["streamlit", "run", str(dashboard_folder() / "app.py"), "--server.address", address]
    sys.argv += ["--server.port", str(port)] if port else []
    sys.argv += [] if browser else ["--server.headless", "true"]
    main()
