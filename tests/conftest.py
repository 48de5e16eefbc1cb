import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test gets a workspace of its own."""
    monkeypatch.setenv("EYECATCH_WORKSPACE", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets. Tests that download a pretrained model ask for it too."""
    folder = os.environ.get("EYECATCH_TEST_DATA")
    if folder:
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("EYECATCH_TEST_DATA must be set in CI")
    pytest.skip("set EYECATCH_TEST_DATA to the folder of real datasets")
