import pytest

from fastanno import Library


@pytest.fixture
def library(here):
    library = Library("photos.fastanno", workers=1)
    library.index("train.csv", "test")
    return library
