import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from tests.datasets import missing
from tests.mailserver.messages import teach_both
from tests.servers import Server, free_port


class MailServer(Server):
    def __init__(self, store, *arguments, **settings):
        self.spamd_port = free_port()
        super().__init__(store, "--spamd-port", self.spamd_port, *arguments, starters="off", **settings)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.spamd_port), timeout=60)

    def send(self, request, half_close=True):
        with self.connect() as connection:
            connection.sendall(request)
            if half_close:
                connection.shutdown(socket.SHUT_WR)
            return read_all(connection)

    def ask(self, command, message, fields="", version="SPAMC/1.5"):
        head = f"{command} {version}\r\nUser: root\r\n{fields}Content-length: {len(message)}\r\n\r\n"
        return self.send(head.encode() + message)

    def tell(self, message, label):
        fields = f"Message-class: {label}\r\nSet: local\r\n" if label else "Remove: local\r\n"
        return self.ask("TELL", message, fields)


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/bin:/usr/lib/dovecot")
    return found or missing(f"{name} is not installed: run .ci/mail-clients")


@pytest.fixture(scope="package")
def socket_path():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths can be too long for a socket
        yield Path(folder) / "spamd.sock"


@pytest.fixture(scope="package")
def running(tmp_path_factory, socket_path):
    with MailServer(tmp_path_factory.mktemp("mail"), "--spamd-socket", socket_path) as server:
        yield server


@pytest.fixture
def untaught(running):
    """The server, with an empty mail model."""
    running.http.delete("/models/mail")
    running.http.post("/models", json={"name": "mail", "input": "mail"}).raise_for_status()
    return running


@pytest.fixture
def mail(untaught):
    teach_both(untaught, "mail", 30)
    return untaught
