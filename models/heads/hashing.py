"""A photo's binary codes, for finding others that hold the same things."""

import numpy as np

from models.backbone import Backbone, Embedding, Floats
from models.classifier.descriptors import make_descriptor
from models.heads.grid import HeadSession
from models.training_record import HASHING_HEAD_FILE

WHOLE = -1  # the table of the one semantic code
LEAST_LABEL = 0.2
UNTRAINED_BITS = 256

Codes = dict[int, bytes]  # by table: a label's number, the likeliest first, and then WHOLE


class PhotoHasher:
    """Until a store has trained there are no labels, and the one code is of random planes through the descriptor."""

    def __init__(self, backbone: Backbone) -> None:
        version = backbone.version
        things = version.record.heads.things if version.record else None
        self.backbone, self.labels = backbone, things.labels if things else ()
        self.key = version.checksums[HASHING_HEAD_FILE][:16] if things else version.cache_key
        self._session = HeadSession(version.verified_path(HASHING_HEAD_FILE)) if things else None
        self._planes = np.random.RandomState(0).standard_normal((UNTRAINED_BITS, 1536)).astype(np.float32)

    def compute_codes(self, embedding: Embedding) -> Codes:
        if not self._session:
            return {WHOLE: _packed(np.vecdot(self._planes, make_descriptor(embedding.feature, embedding.mid_features)))}
        outputs = self._session(embedding.grid)
        odds = np.exp(outputs["logits"] - outputs["logits"].max())
        likely = [each for each in np.argsort(-odds).tolist() if odds[each] >= LEAST_LABEL * odds.sum()]
        return {each: _packed(outputs["codes"][each]) for each in likely} | {WHOLE: _packed(outputs["semantic"])}


def _packed(values: Floats) -> bytes:
    return np.packbits(values > 0).tobytes()
