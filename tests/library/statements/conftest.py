import pytest

from fastanno import Library
from tests.library.statements import person


class Owned(Library):
    def of(self, path):
        """A photo's keywords and rejections."""
        found = {photo.path: photo for photo in Library(self.store).keywords()}
        return (set(found[path].keywords), set(found[path].rejected)) if path in found else (set(), set())


@pytest.fixture
def library(tmp_path, monkeypatch):
    """lib/a.jpg to lib/f.jpg, indexed. The last three have `sky` and another word in their sidecars."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abcdef"):
        person.shoot(f"lib/{name}.jpg", seed)
    for name, word in ("d", "sea"), ("e", "sea"), ("f", "hill"):
        person.edit(f"lib/{name}.jpg", add=["sky", word])
    library = Owned("store", workers=1)
    library.index("lib", methods="knn")
    return library
