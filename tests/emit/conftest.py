import pytest


@pytest.fixture(scope="session", autouse=True)
def compiled_cache(tmp_path_factory):
    """Keep compiled loops out of the user's own cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DERIVE_GD_CACHE", str(folder))
        yield folder
