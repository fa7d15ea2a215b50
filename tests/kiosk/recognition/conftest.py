"""A fitter on the real network, which runs only once on each picture in all of these tests."""

import pytest

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import teach
from kiosk.storage.catalog import read_products
from testkit.photos import save_scenes

_EMBEDDINGS = {}


class CachingBackbone:
    """Wraps the real backbone. It counts the pictures that it is given, and caches their embeddings."""

    def __init__(self, backbone):
        self.version = backbone.version
        self.calls = []  # the shape of each picture
        self._backbone = backbone

    def embed(self, pixels):
        self.calls.append(pixels.shape)
        key = hash(pixels.tobytes())
        if key not in _EMBEDDINGS:
            _EMBEDDINGS[key] = self._backbone.embed(pixels)
        return _EMBEDDINGS[key]


@pytest.fixture
def fitter(store, backbone):
    return Fitter(store, CachingBackbone(backbone))


@pytest.fixture
def photos(tmp_path):
    """The folder that `teach_photos` teaches."""
    return tmp_path / "photos"


@pytest.fixture
def teach_photos(fitter, photos):
    """A function that teaches whatever is in `photos`, and returns the result."""
    return lambda: teach(fitter, label_photos(photos, read_products(fitter.store)), "test")


@pytest.fixture
def taught_fitter(fitter, photos, teach_photos):
    """The fitter, after three photos of apples have been taught."""
    save_scenes(photos / "Apples", "apple", range(3))
    teach_photos()
    return fitter
