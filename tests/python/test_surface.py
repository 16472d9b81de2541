import subprocess
import sys

import pytest

import bayeskeep
from bayeskeep import errors

ERRORS = {
    "BayeskeepError",
    "Conflict",
    "Forbidden",
    "Invalid",
    "NotFound",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_the_package_exports_just_these_names():
    assert public(bayeskeep) == set(bayeskeep.__all__) == {"NaiveBayes", "Client", "AsyncClient", *ERRORS}
    assert all(getattr(bayeskeep, name).__name__ == name for name in bayeskeep.__all__)
    assert all(getattr(bayeskeep, name) is getattr(errors, name) for name in ERRORS)
    assert not hasattr(bayeskeep, "Model")


def test_both_clients_offer_every_call():
    from bayeskeep.client.calls import Calls

    assert public(bayeskeep.Client) - {"close"} == public(bayeskeep.AsyncClient) - {"aclose"}
    assert public(bayeskeep.Client) == public(Calls) | {"close", "each_example"}


@pytest.mark.parametrize(
    "code",
    [
        "from bayeskeep import AsyncClient, Client, NotFound; Client().close()",
        "from bayeskeep.cli import main, sending; main(['train', '--help'], standalone_mode=False)",
    ],
)
def test_the_client_and_help_load_no_numeric_stack(code):
    check = "import sys; assert not {'numpy', 'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{code}; {check}"], check=True, capture_output=True)
