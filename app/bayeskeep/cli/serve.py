"""`bayeskeep serve`."""

import os
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click

from bayeskeep import networks
from bayeskeep.config import Config
from bayeskeep.mailserver import listening
from bayeskeep.server import launching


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
@click.option(
    "--per-user", is_flag=True, help="Give each user of a mail client a filter on top of the shared one."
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
    per_user: bool,
) -> None:
    """Serve the store's models over HTTP, and the mail model over the spamd protocol too."""
    from bayeskeep import logs
    from bayeskeep.store import keys
    from bayeskeep.store.schema import open_store

    if not spamd_port and (spamd_tell_from or spamd_host != "127.0.0.1"):
        raise click.UsageError("--spamd-host and --spamd-tell-from need --spamd-port")
    for setting, given in (("ALLOW_NO_KEY", allow_no_key), ("PER_USER", per_user)):
        if given:
            os.environ[f"BAYESKEEP_{setting}"] = "on"  # workers are new processes, and read the environment
    config, tell_from = Config.from_environment(), networks.parse(spamd_tell_from, "--spamd-tell-from")
    with ExitStack() as stack:
        sockets = []
        if spamd_port:
            sockets.append(stack.enter_context(listening.on_port(spamd_host, spamd_port)))
        if spamd_socket:
            sockets.append(stack.enter_context(listening.on_path(spamd_socket)))
        logs.configure(config.log_level)
        # A fault here is told once and plainly, not by every worker.
        with closing(open_store(config.store)) as store, store.read() as tx:
            has_keys = bool(config.keys) or keys.are_required(tx)
        port = launching.checked_port(host, port, config, has_keys)
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["BAYESKEEP_ADDRESS"] = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        only_from = config.no_key_from and config.no_key_from + config.scan_from
        spamd = listening.Listening(sockets, tell_from, spamd_timeout, only_from)
        with suppress(KeyboardInterrupt):
            launching.run(host, port, workers, spamd)
