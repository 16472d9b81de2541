import httpx
import yaml

from tests.datasets import ROOT
from tests.servers import Server

EXAMPLE = ROOT / "examples" / "kubernetes"


def test_a_server_with_the_manifests_settings_passes_its_probes_without_a_key(postgres):
    deployment, _ = yaml.safe_load_all((EXAMPLE / "bayeskeep.yaml").read_text())
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    secrets = {
        each["name"]: each["valueFrom"]["secretKeyRef"]["key"]
        for each in container["env"]
        if "valueFrom" in each
    }
    assert all(f"--from-literal={key}=" in (EXAMPLE / "README.md").read_text() for key in secrets.values())
    keys = {
        name.removeprefix("BAYESKEEP_").lower(): key for name, key in secrets.items() if name.endswith("_KEY")
    }
    with Server(postgres.new_database(), **keys) as server:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert httpx.get(server.url + container[probe]["httpGet"]["path"], trust_env=False).is_success
        assert server.get("/whoami")["keys_required"]
