"""Checking the address, and starting uvicorn with its workers."""

import gc
import socket
from functools import partial
from ipaddress import ip_address

from bayeskeep.config import Config
from bayeskeep.errors import Invalid, Unavailable
from bayeskeep.mailserver import listening


def run(host: str, port: int, workers: int, spamd: listening.Listening) -> None:
    """`uvicorn.run` takes an app only by name, and so could not hand the workers the spamd sockets."""
    gc.disable()  # until the worker is ready: starting makes many objects and little garbage
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from bayeskeep.server import worker  # this compiles the kernels once, if they are not cached yet
    from bayeskeep.server.protocol import HttpProtocol

    settings = uvicorn.Config(
        partial(worker.create, spamd),
        factory=True,
        host=host,
        port=port,
        workers=workers,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        http=HttpProtocol,
        ws="none",
        timeout_keep_alive=75,  # longer than proxies keep an idle connection, so that they close it first
        timeout_graceful_shutdown=25,  # inside Kubernetes' 30 seconds
        timeout_worker_healthcheck=60,
    )
    if workers > 1:
        gc.enable()
        Multiprocess(settings, sockets=[settings.bind_socket()]).run()
        return
    server = uvicorn.Server(settings)
    server.run()
    if not server.started:
        raise Unavailable("the server could not start: the log above says why")


def checked_port(host: str, port: int, config: Config, has_keys: bool) -> int:
    try:
        family, *_, address = socket.getaddrinfo(
            host, port, socket.AF_INET6 if ":" in host else socket.AF_INET
        )[0]
        if not (ip_address(address[0]).is_loopback or has_keys or config.allow_no_key or config.no_key_from):
            raise Invalid(
                f"with no key set, anyone who can reach {host} could change or delete every model: "
                "set BAYESKEEP_ADMIN_KEY, or say --allow-no-key"
            )
        with socket.create_server(address, family=family) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        reason = listening.reason(error)
        raise Invalid(f"cannot listen on {host}:{port} ({reason}): choose another --host or --port") from None
