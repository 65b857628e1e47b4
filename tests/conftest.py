import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from misstep.sdk.identity import CLIENT_VARIABLES

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Everything is imported by now. Walking it in each collection of garbage would cost a fifth of the time."""
    gc.freeze()
    gc.set_threshold(20_000)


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
