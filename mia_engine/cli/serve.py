"""Handing over to Streamlit."""

import os
import sys
from collections.abc import Sequence

from mia_engine.core.errors import InputError
from mia_engine.core.home import dashboard_folder
from mia_engine.ui.allowed import parse_allowed, set_allowed
from mia_engine.ui.hosting import LOOPBACK, Access, set_access, sign_in_obstacle


def serve(
    port: int | None,
    address: str,
    *,
    browser: bool,
    demo: bool = False,
    open_to_all: bool = False,
    allow: Sequence[str] = (),
    allowed_hosts: Sequence[str] = (),
    scheduler: str | None = None,
) -> None:
    from streamlit.web.cli import main

    from mia_engine.ui.examples import compute_demo_examples

    allowed = parse_allowed(allow)
    # Behind a proxy the dashboard listens on loopback, and is public all the same.
    public = address not in LOOPBACK or any(host not in LOOPBACK for host in allowed_hosts)
    access = _access(demo=demo, open_to_all=open_to_all, public=public, allowed=allowed)
    set_access(access)
    set_allowed(allowed)
    if scheduler:
        os.environ["MIA_SCHEDULER"] = scheduler
    options = [("server.address", address)]
    options += [("server.port", str(port))] if port else []
    options += [] if browser else [("server.headless", "true")]
    if public:
        hosts = [*allowed_hosts, "localhost", "127.0.0.1"] if allowed_hosts else ["*"]
        options += [("server.allowedHosts", host) for host in hosts]
    if public or access == Access.SIGN_IN:
        options += [("client.showErrorDetails", "none")]
    if demo:
        os.environ.setdefault("MIA_CACHE_GB", "2")
        options += [("server.maxUploadSize", "1")]
        compute_demo_examples()
    sys.argv = ["streamlit", "run", str(dashboard_folder() / "app.py")]
    sys.argv += [f"--{name}={value}" for name, value in options]
    main(windows_expand_args=False)


def _access(*, demo: bool, open_to_all: bool, public: bool, allowed: Sequence[str]) -> Access:
    """Who may use a server with these flags. Naming whom to allow always asks for sign-in."""
    if demo and open_to_all:
        raise InputError("Choose one of --demo and --open.")
    if demo or open_to_all:
        if allowed:
            flag = "--demo" if demo else "--open"
            raise InputError(f"{flag} lets in anyone, so it cannot go with --allow.")
        return Access.DEMO if demo else Access.OPEN
    if not (public or allowed):
        return Access.LOCAL
    if obstacle := sign_in_obstacle(allowed):
        raise InputError(obstacle)
    return Access.SIGN_IN
