"""`bayeskeep serve`."""

import os
import socket
import tempfile
from contextlib import ExitStack

import click

from bayeskeep.config import Config
from bayeskeep.errors import Invalid


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a key, or --allow-no-key."
)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1, 256))
@click.option("--allow-no-key", is_flag=True, help="Let anyone who can reach the address do anything.")
def serve(host: str, port: int, workers: int, allow_no_key: bool) -> None:
    """Serve the store's models over HTTP."""
    import uvicorn

    from bayeskeep import logs
    from bayeskeep.store.schema import open_store

    if allow_no_key:
        os.environ["BAYESKEEP_ALLOW_NO_KEY"] = "on"  # workers are new processes, and read the environment
    config = Config.from_environment()
    port = _checked_address(host, port, config)
    logs.configure(config.log_level)
    open_store(config.store).close()  # a fault here is told once and plainly, not by every worker
    with ExitStack() as stack:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
            import bayeskeep.api  # noqa: F401 (compiles the kernels once, if they are not cached yet)
        os.environ["BAYESKEEP_ADDRESS"] = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        uvicorn.run(
            "bayeskeep.cli.worker:create",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,  # longer than proxies keep an idle connection, so that they close it first
            timeout_graceful_shutdown=25,  # inside Kubernetes' 30 seconds
            timeout_worker_healthcheck=60,
        )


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
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Invalid(f"cannot listen on {host}:{port} ({reason}): choose another --host or --port") from None
