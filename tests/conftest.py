import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not os.environ.get("FASTANNO_DATA"):
        pytest.skip("needs the real data sets: set FASTANNO_DATA")
    return Path(os.environ["FASTANNO_DATA"]).resolve()
