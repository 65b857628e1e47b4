import gc
import os
from pathlib import Path

import pytest
import trustme
from argon2 import PasswordHasher
from hypothesis import HealthCheck, settings

from misstep.accounts import passwords
from misstep.sdk.identity import CLIENT_VARIABLES

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Everything is imported by now. Walking it in each collection of garbage would cost a fifth of the time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def no_public_authorities(tmp_path_factory):
    """No test leaves this machine, and loading the system's certificates would cost every new client 70 ms."""
    path = tmp_path_factory.mktemp("trusted") / "authority.pem"
    trustme.CA().cert_pem.write_to_path(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(path))
        yield


@pytest.fixture(scope="session", autouse=True)
def full_strength_hasher():
    """Gives the product's hasher, which is slow on purpose. Until a test puts it back, argon2 does its least work."""
    own = passwords._HASHER
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passwords, "_HASHER", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1, type=own.type))
        yield own


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a data folder of its own, and none of the developer's settings or coding agent."""
    for name in [name for name in os.environ if name.startswith("MISSTEP_") or name in CLIENT_VARIABLES]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MISSTEP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the outside data sets in ../shared")
    return folder
