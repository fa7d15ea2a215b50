import numpy as np
import pytest

from models.classifier.classifier import Appearance
from models.images import encode_photo, resize
from training.data.dataset import ProductPhoto, TrainJob, split_photos


class SyntheticPhotos:
    """Random photos and descriptors of the products a, b, B and c, of which b and B look the same."""

    def __init__(self, folder):
        self.folder = folder
        self.photos = []
        self.descriptors = {}

    def add(self, goods, shots, batch="", label=None, source=""):
        """Add a photo of `goods` for each shot, and return their IDs. Photos of one shot are near-duplicates."""
        photo_ids = set()
        for shot in shots:
            photo_id = f"{len(self.photos):04x}"
            rng = np.random.default_rng([ord(goods), shot])
            pixels = resize(rng.integers(0, 250, (6, 6, 3), np.uint8), 64, 64) + len(self.photos) % 3
            (self.folder / photo_id).write_bytes(encode_photo(pixels))
            descriptor = np.random.default_rng(ord(goods)).normal(size=64) + 0.7 * rng.normal(size=64)
            self.descriptors[photo_id] = np.tile((20 * descriptor).astype(np.int8), (4, 1))
            self.photos.append(ProductPhoto(photo_id, self.folder / photo_id, label or goods, batch, source))
            photo_ids.add(photo_id)
        return photo_ids

    def job(self, live_trained_on=()):
        return TrainJob(
            photos=self.photos,
            appearances=[Appearance(tuple(codes), {}) for codes in ("a", "bB", "c")],
            labels=[],
            produce_rows=[],
            fit_live_without=None,
            live_trained_on=live_trained_on,
            load_cached_descriptors=dict,
            teacher=None,
        )

    def split(self, seed=0, live_trained_on=()):
        return split_photos(self.job(live_trained_on), self.photos, self.descriptors, seed)

    def held_out_ids(self, seed=0, live_trained_on=()):
        return {photo.id for photo in self.split(seed, live_trained_on).held_out}


@pytest.fixture
def photos(tmp_path):
    return SyntheticPhotos(tmp_path)
