"""The wheel, run from another folder as the image and the compose file would, with no Docker engine."""

import json
import os
import re
import socket
import subprocess
import sys
import zipfile
from contextlib import contextmanager, suppress
from functools import partial

import httpx
import pytest
import yaml

from tests.datasets import ROOT
from tests.servers import as_user, free_port, wait_until

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
IMAGE_ENVIRONMENT = dict(
    pair.split("=")
    for line in re.findall(r"^ENV (.*)", DOCKERFILE, re.M)
    for pair in line.split()
    if "$" not in pair
)


def instruction(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.M)[-1]


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", "-q", *arguments, "--no-deps", "--no-build-isolation"], check=True
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", ROOT, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    """The wheel installed, with its kernels compiled by the image's own step."""
    folder = tmp_path_factory.mktemp("site")
    pip("install", wheel, "--target", folder)
    step, _ = re.findall(r'^RUN cd / && python -c "(.*)"', DOCKERFILE, re.M)
    environment = os.environ | IMAGE_ENVIRONMENT | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, "-c", step], env=environment, cwd="/", check=True)
    assert list(folder.glob("bayeskeep/arrays/__pycache__/kernels/*.nbi"))
    return folder


@contextmanager
def container(site, data, command, environment):
    """Runs with only the store writable; as the image's user, if we may change user."""
    port, user = free_port(), instruction("USER").partition(":")[0]
    ports = {"8000": str(port), "1783": str(free_port())}
    paths = {"/data": str(data), "/models": str(ROOT / "models")}
    settings = {key: paths.get(value, value) for key, value in (IMAGE_ENVIRONMENT | environment).items()}
    settings |= {
        "PYTHONPATH": str(site),
        "HOME": "/nonexistent",
        "NUMBA_DEBUG_CACHE": "1",
        "PYTHONUNBUFFERED": "1",
    }
    program, *arguments = [*json.loads(instruction("ENTRYPOINT")), *command]
    line = [*as_user(user), site / "bin" / program, *(ports.get(each, each) for each in arguments)]
    if os.geteuid() == 0:
        os.chown(data, int(user), int(user))
    with (
        (site / "output").open("w+") as output,
        subprocess.Popen(line, env=settings, cwd=data, stdout=output, stderr=output) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):

        def ready():
            assert process.poll() is None, (site / "output").read_text()[-2000:]
            with suppress(httpx.TransportError):
                return client.get("/readyz").is_success

        try:
            wait_until(ready)
            *_, check = json.loads(instruction("HEALTHCHECK").partition("CMD")[2])
            with socket.socket() as proxy:  # it refuses every connection
                proxy.bind(("127.0.0.1", 0))
                proxied = {"http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}"}
                subprocess.run(
                    [sys.executable, "-c", check.replace("8000", str(port))], env=proxied, check=True
                )
            yield client
        finally:
            process.terminate()
    log = (site / "output").read_text()
    assert "[cache] data loaded" in log and "[cache] data saved" not in log and str(site) in log


def do_the_main_job(client):
    assert client.post("/predict", json={"inputs": "claim your free prize"}).json()["predictions"] == ["spam"]
    rows = "text,label\nripe red apple,fruit\nfast red car,vehicle\n"
    job = client.post("/models/things/train", params={"mode": "retrain"}, content=rows).json()["status_url"]
    wait_until(lambda: client.get(job).json()["state"] in ("done", "failed"))
    client.post("/partial_fit", json={"model": "things", "inputs": "old dog", "labels": "animal"})
    answer = client.post("/predict", json={"model": "things", "inputs": ["apple", "dog"]}).json()
    assert answer["predictions"] == ["fruit", "animal"]
    assert "<html" in client.get("/").text


def test_the_images_command_serves_once_it_has_a_key(site, tmp_path):
    with container(site, tmp_path, json.loads(instruction("CMD")), {"BAYESKEEP_ADMIN_KEY": "k"}) as client:
        client.headers["Authorization"] = "Bearer k"
        do_the_main_job(client)


@pytest.mark.parametrize("name", ["bayeskeep", "mail"])
def test_a_compose_service_answers_to_its_name(site, tmp_path, name):
    service = COMPOSE["services"][name]
    defaults = partial(re.sub, r"\$\{\w+:-(.*)\}", r"\1")
    environment = {key: defaults(value) for key, value in service["environment"].items()}
    command = [*map(defaults, service.get("command") or json.loads(instruction("CMD")))]
    with container(site, tmp_path, command, environment) as client:
        client.headers["Host"] = f"{name}:8000"
        if name == "mail":
            assert client.post("/checkv2", content=b"Subject: hi\n\nhello").json()["action"] == "no action"
        else:
            do_the_main_job(client)


def test_compose_publishes_only_on_loopback():
    ports = [port for service in COMPOSE["services"].values() for port in service.get("ports", ())]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_a_git_url_installs_the_starters_and_tables(wheel, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    pip("install", f"git+file://{ROOT}", "--target", tmp_path)
    with zipfile.ZipFile(wheel) as built:
        for name in ("starters/iris.v1.safetensors", "features/characters.npz"):
            assert (tmp_path / "bayeskeep" / name).read_bytes() == built.read(f"bayeskeep/{name}")
