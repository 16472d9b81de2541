"""`bayeskeep serve`."""

import gc
import os
import socket
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import click

from bayeskeep.config import Config
from bayeskeep.errors import Invalid
from bayeskeep.mailserver import listening


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a key, or --allow-no-key."
)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1, 256))
@click.option("--allow-no-key", is_flag=True, help="Let anyone who can reach the address do anything.")
@click.option(
    "--spamd-port", type=click.IntRange(1, 65535), help="Also speak the spamd protocol; 783 is usual."
)
@click.option(
    "--spamd-host", default="127.0.0.1", show_default=True, help="Whoever reaches it can have mail checked."
)
@click.option("--spamd-socket", type=click.Path(path_type=Path), help="Speak it on this Unix socket.")
@click.option(
    "--spamd-tell-from", metavar="NETWORKS", multiple=True, help="Who may teach over spamd, besides loopback."
)
@click.option(
    "--spamd-timeout",
    default=30,
    show_default=True,
    type=click.IntRange(1, 3600),
    help="Seconds for a spamd request to arrive, and for its reply to be taken.",
)
def serve(
    host: str,
    port: int,
    workers: int,
    allow_no_key: bool,
    spamd_port: int | None,
    spamd_host: str,
    spamd_socket: Path | None,
    spamd_tell_from: tuple[str, ...],
    spamd_timeout: int,
) -> None:
    """Serve the store's models over HTTP, and the mail model over the spamd protocol too."""
    from bayeskeep import logs
    from bayeskeep.store.schema import open_store

    if not spamd_port and (spamd_tell_from or spamd_host != "127.0.0.1"):
        raise click.UsageError("--spamd-host and --spamd-tell-from need --spamd-port")
    if allow_no_key:
        os.environ["BAYESKEEP_ALLOW_NO_KEY"] = "on"  # workers are new processes, and read the environment
    config, tell_from = Config.from_environment(), listening.networks(spamd_tell_from)
    with ExitStack() as stack:
        sockets = []
        if spamd_port:
            sockets.append(stack.enter_context(listening.on_port(spamd_host, spamd_port)))
        if spamd_socket:
            sockets.append(stack.enter_context(listening.on_path(spamd_socket)))
        port = _checked_address(host, port, config)
        logs.configure(config.log_level)
        open_store(config.store).close()  # a fault here is told once and plainly, not by every worker
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["BAYESKEEP_ADDRESS"] = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        with suppress(KeyboardInterrupt):
            _run(host, port, workers, listening.Listening(sockets, tell_from, spamd_timeout))


def _run(host: str, port: int, workers: int, spamd: listening.Listening) -> None:
    """`uvicorn.run` takes an app only by name, and so could not hand the workers the spamd sockets."""
    gc.disable()  # until the worker is ready: starting makes many objects and little garbage
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from bayeskeep.cli import worker  # this compiles the kernels once, if they are not cached yet
    from bayeskeep.cli.corking import CorkedProtocol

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
        http=CorkedProtocol,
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
        raise click.ClickException("the server could not start: the log above says why")


def _checked_address(host: str, port: int, config: Config) -> int:
    from ipaddress import ip_address

    try:
        family, *_, address = socket.getaddrinfo(
            host, port, socket.AF_INET6 if ":" in host else socket.AF_INET
        )[0]
        if not (ip_address(address[0]).is_loopback or config.keys or config.allow_no_key):
            raise Invalid(
                f"with no key set, anyone who can reach {host} could change or delete every model: "
                "set BAYESKEEP_ADMIN_KEY, or say --allow-no-key"
            )
        with socket.create_server(address, family=family) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        reason = listening.reason(error)
        raise Invalid(f"cannot listen on {host}:{port} ({reason}): choose another --host or --port") from None
