"""Real processes for tests and benchmarks: Bayeskeep servers, its command line, and PostgreSQL."""

import gc
import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
from click.testing import CliRunner

from bayeskeep.cli import main
from tests.forking import Forked

BAYESKEEP = [sys.executable, "-m", "bayeskeep"]
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


def bayeskeep_after(code):
    """The command, in a process that has first run some Python, such as to shorten a limit."""
    return [sys.executable, "-c", f"{code}\nfrom bayeskeep.cli import main\nmain()"]


def as_user(user):
    """What makes a command give up root. It may still read Python, wherever root has it installed."""
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    command = ["/usr/bin/setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", *reading]
    return command if os.geteuid() == 0 else []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    """The condition's first true value."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "the condition never held"
        time.sleep(min(0.02 + waited / 25, 0.1))
    return value


@contextmanager
def paused(pid):
    """A process and its children, as under a debugger or in a frozen container."""
    first = psutil.Process(pid)
    first.suspend()
    family = [first, *first.children(recursive=True)]
    try:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def environment(store, **settings):
    """`admin_key="k"` sets BAYESKEEP_ADMIN_KEY. The caller's own settings are left out."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith("BAYESKEEP_")}
    settings = {"store": store, "import_dir": os.devnull, "retune": "off", **settings}
    return clean | {f"BAYESKEEP_{key.upper()}": str(value) for key, value in settings.items()}


def run(store, *arguments, input=None, check=True, process=False, **settings):
    """Run a `bayeskeep` command: in this process, which spares it seconds of imports, unless `process`.

    `serve` and a command on another thread always get a process, as the environment and streams are shared.
    """
    arguments, env, text = (
        list(map(str, arguments)),
        environment(store, **settings),
        not isinstance(input, bytes),
    )
    if process or arguments[:1] == ["serve"] or threading.current_thread() is not threading.main_thread():
        done = subprocess.run([*BAYESKEEP, *arguments], env=env, input=input, capture_output=True, text=text)
    else:
        env, collecting = dict.fromkeys(os.environ) | env, gc.get_threshold()  # None unsets a variable
        result = CliRunner().invoke(
            main, arguments, input, env, catch_exceptions=False, prog_name="bayeskeep"
        )
        gc.set_threshold(*collecting)
        output = (result.stdout, result.stderr) if text else (result.stdout_bytes, result.stderr_bytes)
        done = subprocess.CompletedProcess(arguments, result.exit_code, *output)
    assert "Traceback" not in str(done.stderr), done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


class Server:
    """`with Server(store, "--workers", 2, admin_key="k") as server: server.http.post(...)`."""

    forks = False  # for a quicker start, in tests. A benchmark starts its servers as a user does

    def __init__(self, store, *arguments, program=BAYESKEEP, **settings):
        self.store, self.port, self._settings = store, free_port(), settings
        self.url = f"http://127.0.0.1:{self.port}"
        self._program, self._arguments = program, ["serve", "--port", str(self.port), *map(str, arguments)]
        self._workers = int(arguments[arguments.index("--workers") + 1]) if "--workers" in arguments else 1
        self._log = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115 (closed on exit)
        key = settings.get("admin_key", "").partition(",")[0]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.kill()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def start(self):
        ready = self.log.count("is ready at") + self._workers
        env = environment(self.store, **self._settings)
        if self.forks and self._program is BAYESKEEP and self._workers == 1:
            self.process = Forked(self._arguments, env, self._log.name)
        else:
            command = [*self._program, *self._arguments]
            self.process = subprocess.Popen(command, env=env, stderr=self._log, start_new_session=True)

        def answers():
            assert self.process.poll() is None, self.log
            with suppress(httpx.TransportError):
                return self.log.count("is ready at") >= ready and self.http.get("/readyz").is_success

        wait_until(answers)

    def kill(self):
        """kill -9, of the workers too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def call(self, method, path, status=None, **body):
        """The JSON answer to a request that must succeed, or have the given status."""
        response = self.http.request(method, path, json=body or None)
        assert response.status_code == status if status else response.is_success, response.text
        return response.json() if response.content else None

    def store_is(self, state):
        """Whether /readyz and the metrics both say `up`, or both `down`."""
        metric = f"bayeskeep_store_up {float(state == 'up')}"
        return self.get("/readyz")["store"] == state and metric in self.http.get("/metrics").text

    def post(self, path, status=None, **body):
        return self.call("POST", path, status, **body)

    def get(self, path, status=None):
        return self.call("GET", path, status)


class Postgres:
    """A server of its own on loopback, from the installed PostgreSQL."""

    def __init__(self, port=None, standby_of=None):
        self._primary = standby_of
        on_path = shutil.which("initdb")
        found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.programs = found[-1].resolve().parent if found else None
        self.port, self._numbers = port or free_port(), itertools.count()
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp())
        if self.user:
            shutil.chown(self.folder, self.user)
        if self._primary:
            source = f"--dbname={self._primary.url()}"
            self._run("pg_basebackup", source, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        else:
            options = "--no-sync --auth=trust --username=bayeskeep --encoding=UTF8 --locale=C --wal-segsize=1"
            self._run("initdb", *options.split())
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @property
    def pid(self):
        return int((self.folder / "data" / "postmaster.pid").read_text().split()[0])

    def url(self, database="postgres", user="bayeskeep"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        """The first value of its answer, if it has one."""
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            row = cursor.description and cursor.fetchone()
        return row[0] if row else None

    def configure(self, setting, value):
        self.sql(f"ALTER SYSTEM SET {setting} = '{value}'")
        self.sql("SELECT pg_reload_conf()")

    def new_database(self, options=""):
        name = f"test_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def pgbouncer(postgres):
    """In transaction mode, with few connections to share. Gives its port."""
    port, settings = free_port(), postgres.folder / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=bayeskeep\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 5\nserver_round_robin = 1\n"
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([PGBOUNCER, "--quiet", settings], user=postgres.user) as process:
        try:
            wait_until(listens)
            yield port
        finally:
            process.kill()
