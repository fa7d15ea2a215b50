"""Gives a photo what photo search keeps of it: hash codes, which find candidates, and a descriptor to order them.

Photos that hold the same goods have codes that differ in few bits. The whole photo's code is the signs of random
projections of its features, followed by the hashing head's *semantic* code if the version has that head. The head alone
would not do, as it gives goods that it was not trained on the codes of those that it was.

A descriptor is the features, in FEATURE_BYTES bytes, followed by that same semantic code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from models.backbone import Backbone, Embedding, Floats
from models.classifier.descriptors import DESCRIPTOR_LENGTH, Descriptors, make_descriptor, round_to_bytes
from models.heads.grid import HeadSession
from models.training_record import HASHING_HEAD_FILE, LabelGroup
from models.versions import CACHE_KEY_LENGTH

WHOLE_PHOTO = -1  # the label number of the code that describes the photo as a whole
MIN_LABEL_PROBABILITY = 0.2
PROJECTED_BITS = 256
FEATURE_BYTES = DESCRIPTOR_LENGTH // 2
SEMANTIC_WEIGHT = 0.3  # in the similarity of whole photos; chosen by cross-validation


@dataclass(frozen=True)
class PhotoCodes:
    """A photo's hash codes and its descriptor."""

    by_label: Mapping[int, bytes]  # by label number: the likeliest label first, and WHOLE_PHOTO last
    descriptor: bytes


class PhotoHasher:
    """Computes the `PhotoCodes` of one model version. A version without the hashing head has no labels."""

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

    def compute_codes(self, embedding: Embedding) -> PhotoCodes:
        codes = untrained_codes(embedding)
        return with_head_codes(codes, self._head(embedding.grid)) if self._head else codes


def untrained_codes(embedding: Embedding) -> PhotoCodes:
    """Return the whole photo's code and its descriptor, as far as they need no head."""
    features = _summed_features(embedding)
    code = pack_signs(np.vecdot(_projections(), features))
    return PhotoCodes({WHOLE_PHOTO: code}, features.tobytes())


def with_head_codes(untrained: PhotoCodes, outputs: Mapping[str, Floats]) -> PhotoCodes:
    """Add the hashing head's outputs: a code for each label that the photo is likely to show, and the semantic code."""
    odds = np.exp(outputs["logits"] - outputs["logits"].max())
    min_odds = MIN_LABEL_PROBABILITY * odds.sum()
    likely_labels = [label for label in np.argsort(-odds).tolist() if odds[label] >= min_odds]
    by_label = {label: pack_signs(outputs["codes"][label]) for label in likely_labels}
    semantic_code = pack_signs(outputs["semantic"])
    by_label[WHOLE_PHOTO] = untrained.by_label[WHOLE_PHOTO] + semantic_code
    return PhotoCodes(by_label, untrained.descriptor + semantic_code)


def descriptor_similarities(label: int, query: bytes, descriptors: Sequence[bytes]) -> NDArray[np.float64]:
    """Return how like the query's descriptor each of the others is, from -1 to 1, for a search under this label.

    It is the cosine of the features. For whole photos, that is mixed with the cosine of the semantic codes' signs.
    """
    rows = np.frombuffer(b"".join([query, *descriptors]), np.int8).reshape(-1, len(query))
    features, semantic_codes = np.hsplit(rows, [FEATURE_BYTES])
    similarities = _cosines_with_first(features)
    if label != WHOLE_PHOTO or not semantic_codes.size:
        return similarities
    signs = np.where(np.unpackbits(semantic_codes.view(np.uint8), axis=1), 1, -1)
    return (1 - SEMANTIC_WEIGHT) * similarities + SEMANTIC_WEIGHT * _cosines_with_first(signs)


def pack_signs(values: Floats) -> bytes:
    return np.packbits(values > 0).tobytes()


def _summed_features(embedding: Embedding) -> Descriptors:
    """Return the sum of the two halves of the classifier's descriptor. It searches as well, at half the size."""
    halves = make_descriptor(embedding.feature, embedding.mid_features).reshape(2, FEATURE_BYTES)
    summed = halves.sum(0, np.float32)
    return round_to_bytes(summed / np.linalg.norm(summed))


@cache
def _projections() -> Floats:
    rng = np.random.RandomState(0)  # whose numbers, unlike a Generator's, are the same in every numpy
    return rng.standard_normal((PROJECTED_BITS, FEATURE_BYTES)).astype(np.float32)


def _cosines_with_first(rows: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return the cosine of the first row with each later one. The sums are exact, so equal rows get equal results."""
    vectors = rows.astype(np.float64)
    squared_norms = np.vecdot(vectors, vectors)
    cosines: NDArray[np.float64] = np.vecdot(vectors[1:], vectors[0]) / np.sqrt(squared_norms[1:] * squared_norms[0])
    return cosines
