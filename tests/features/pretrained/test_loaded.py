import weakref
from pathlib import Path

from fastanno.features.pretrained.loaded import load_once, unload_networks


class Network:
    def __init__(self, folder):
        self.folder = folder


def test_a_network_is_loaded_once_for_its_weights_and_can_be_unloaded():
    first = weakref.ref(load_once(Network, Path("model"), "a"))
    assert load_once(Network, Path("model"), "a") is first() is not load_once(Network, Path("model"), "b")
    unload_networks()
    assert first() is None
