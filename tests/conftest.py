import os
import tempfile
from pathlib import Path

import pytest


def pytest_configure(config):
    """Keep every test, and every process that one starts, out of the user's cache."""
    folder = tempfile.TemporaryDirectory(prefix="derive-gd-cache-")
    patch = pytest.MonkeyPatch()
    patch.setenv("DERIVE_GD_CACHE", folder.name)
    patch.setenv("MPLCONFIGDIR", folder.name)  # for Matplotlib's list of fonts
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """A cache of its own, for a test that patches the tool or must see it derive."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("DERIVE_GD_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which the repository does not hold."""
    folder = os.environ.get("DERIVE_GD_DATA")
    if not folder:
        pytest.skip("set DERIVE_GD_DATA to the folder of public data sets")
    return Path(folder)
