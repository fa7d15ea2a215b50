"""Gives a photo binary hash codes. Photos that hold the same goods have codes that differ in few bits."""

from collections.abc import Sequence

import numpy as np

from models.backbone import Backbone, Embedding, Floats
from models.classifier.descriptors import DESCRIPTOR_LENGTH, make_descriptor
from models.heads.grid import HeadSession
from models.training_record import HASHING_HEAD_FILE, LabelGroup
from models.versions import CACHE_KEY_LENGTH

HashCodes = dict[int, bytes]  # by label number: the likeliest label first, and WHOLE_PHOTO last

WHOLE_PHOTO = -1  # the label number of the code that describes the photo as a whole
MIN_LABEL_PROBABILITY = 0.2
UNTRAINED_BITS = 256


class PhotoHasher:
    """Computes a code for each label that a photo is likely to show, and one for the whole photo.

    A version without the hashing head has no labels. Its one code is the signs of random projections of the descriptor.
    """

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        version = backbone.version
        self.labels: Sequence[LabelGroup] = ()
        self.key = version.cache_key  # codes can be compared only if their hashers have the same key
        self._head = None
        if version.record and version.record.heads.things:
            self.labels = version.record.heads.things.labels
            self.key = version.checksums[HASHING_HEAD_FILE][:CACHE_KEY_LENGTH]
            self._head = HeadSession(version.verified_path(HASHING_HEAD_FILE))
        rng = np.random.RandomState(0)  # whose numbers, unlike a Generator's, are the same in every numpy
        self._projections = rng.standard_normal((UNTRAINED_BITS, DESCRIPTOR_LENGTH)).astype(np.float32)

    def compute_codes(self, embedding: Embedding) -> HashCodes:
        if not self._head:
            descriptor = make_descriptor(embedding.feature, embedding.mid_features)
            return {WHOLE_PHOTO: _pack_signs(np.vecdot(self._projections, descriptor))}
        outputs = self._head(embedding.grid)
        odds = np.exp(outputs["logits"] - outputs["logits"].max())
        min_odds = MIN_LABEL_PROBABILITY * odds.sum()
        likely_labels = [label for label in np.argsort(-odds).tolist() if odds[label] >= min_odds]
        codes = {label: _pack_signs(outputs["codes"][label]) for label in likely_labels}
        codes[WHOLE_PHOTO] = _pack_signs(outputs["semantic"])
        return codes


def _pack_signs(values: Floats) -> bytes:
    return np.packbits(values > 0).tobytes()
