"""SQLite on a disk that is full, or that cannot be written."""

import itertools
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers import BAYESKEEP, Server, as_user, environment, run, wait_until
from tests.service.conftest import SPEC, service_on
from tests.service.helpers import fresh, held, teach

pytestmark = pytest.mark.slow


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path]).returncode:
        pytest.skip("this user cannot mount a file system")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    """As another program would."""
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 16))


@pytest.mark.parametrize("deleted", ["/models/big/versions/1", "/models/big"])
def test_a_full_disk_is_reported_and_deleting_something_makes_room(small_disk, deleted):
    texts = [" ".join(f"w{n}x{m}" for m in range(1000)) for n in range(200)]
    with Server(small_disk / "store", keep_examples="off") as server:
        server.post("/models", name="big", input="text", kind="multinomial", vectorizer="classic")
        server.post("/partial_fit", model="big", inputs=texts, labels=["a"] * len(texts))
        server.post("/models/big/versions")
        wait_until((small_disk / "store" / "bayeskeep.db-reserve").exists)
        wait_until(lambda: fill(small_disk) or server.store_is("down"))
        for learned in itertools.count():
            fill(small_disk)
            answer = server.http.post("/partial_fit", json={"inputs": texts[learned], "labels": "ham"})
            if not answer.is_success:
                break
        assert answer.status_code == 503
        assert "the disk is full" in answer.json()["error"]
        assert server.post("/predict", inputs="claim your free prize")["predictions"]
        server.call("DELETE", deleted)
        wait_until(lambda: server.store_is("up"), 30)
        server.post("/partial_fit", inputs=texts[0], labels="ham")
        server.kill()
        server.start()
        assert server.get("/models/spam")["examples"] == 321 + learned
    assert run(small_disk / "store", "check").stdout == "No damage found.\n"


@pytest.mark.parametrize("running", [False, True], ids=["at rest", "in use"])
def test_a_user_who_can_only_read_a_store_can_back_it_up(running):
    with tempfile.TemporaryDirectory() as folder, service_on(store := f"{folder}/store") as service:
        service.models.create("m", SPEC)
        teach(service, ("apple", "fruit"))
        if not running:
            service.store.close()
        Path(folder).chmod(0o777)
        for path in [*Path(store).iterdir(), Path(store)]:
            path.chmod(0o555)
        command = [*as_user(65534), *BAYESKEEP, "backup", f"{folder}/backup"]
        done = subprocess.run(command, env=environment(store), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        run(f"{folder}/restored", "restore", f"{folder}/backup")
        with service_on(f"{folder}/restored") as restored:
            assert held(restored) == fresh(("apple", "fruit"))


def test_no_lock_file_stays_for_a_model(tmp_path):
    """One that root had left would keep a server's own user from teaching that model."""
    run(tmp_path, "models", "create", "tickets")
    run(tmp_path, "teach", "tickets", "apple", "--label", "fruit", "--tenant", "ann")
    assert list(tmp_path.glob("*tickets*")) == []
