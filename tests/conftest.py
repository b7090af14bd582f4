import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which the repository does not hold."""
    folder = os.environ.get("DERIVE_GD_DATA")
    if not folder:
        pytest.skip("set DERIVE_GD_DATA to the folder of public data sets")
    return Path(folder)
