import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files (golden/, images/, data/), which are not in the repository."""
    if "GDL_TEST_FILES" not in os.environ:
        pytest.skip("set GDL_TEST_FILES to a folder holding golden/, images/ and data/")
    return Path(os.environ["GDL_TEST_FILES"])
