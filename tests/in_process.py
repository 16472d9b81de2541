"""An app behind the real HTTP protocol on a thread, for tests that change the app or its limits."""

import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from bayeskeep.server.protocol import HttpProtocol
from tests.servers import wait_until


@contextmanager
def serving(app, **settings):
    """Yields a client, which sends the key `k`."""
    settings = {"http": HttpProtocol, "ws": "none", "log_config": None, "proxy_headers": False, **settings}
    server = uvicorn.Server(uvicorn.Config(app, **settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started or not thread.is_alive())
            with httpx.Client(base_url=url, headers={"Authorization": "Bearer k"}, trust_env=False) as client:
                client.server = server
                yield client
        finally:
            server.should_exit = True
            thread.join()
