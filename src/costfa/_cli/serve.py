"""``costfa serve``."""

import ipaddress
import signal
import socket
from typing import Annotated

from typer import Option

from costfa._base.libraries import missing_extra
from costfa._cli.inputs import ModelFile
from costfa._cli.outputs import Audit, LogFile, check_output
from costfa._cli.terminal import say
from costfa.errors import SettingError

_GRACE_SECONDS = 25
"""For requests in hand at SIGTERM: a little under the 30 that orchestrators usually allow."""


def serve(
    model: ModelFile,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    log: LogFile = None,
    audit: Audit = 0.0,
) -> None:
    """Serve a model over HTTP, with a page. It has no login."""
    try:
        import uvicorn

        from costfa._serve.app import make_app
    except ImportError as error:
        raise missing_extra("costfa serve", "serve", error) from error
    from costfa._storage.loading import load

    if audit and log is None:
        raise SettingError("--audit buys values that only a log would keep. Give --log too.")
    check_output(log, model)
    classifier = load(model)
    fingerprint = classifier._fingerprint()
    app = make_app(classifier, fingerprint, log, audit)
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS
    )
    server = uvicorn.Server(config)
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            say(
                f"Warning: {host} can be reached from other machines, and this service has no "
                "login and no encryption. Put it behind a proxy that has both."
            )
        # Uvicorn raises the signal again once it has finished, which would end in a failure.
        signal.signal(signal.SIGTERM, server.handle_exit)
        say(f"Serving {model} at http://{f'[{host}]' if ':' in host else host}:{port}/")
        server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SettingError(
            f"Cannot listen on {host}, port {port}: {error.strerror or error}. Choose another "
            "--host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # its connections inherit this
    return listener
