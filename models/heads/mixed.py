"""Two kinds of goods on one platter, by the trained SSGRL head."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from models.backbone.session import Floats
from models.classifier.classifier import Classifier
from models.heads.maps import middle_of, sigmoid
from models.heads.session import HeadSession
from models.record import ThingHeads

CONSIDERED = 8
# Two labels are in one place if they share this much attention, or its middles are this near, in platters.
SHARED, NEAR = 0.1, 0.25


@dataclass(frozen=True, eq=False)
class Found:
    appearances: tuple[int, ...]  # it is one of these
    probability: float
    weights: Floats  # its map


def apart(logits: Floats, attention: Floats) -> list[tuple[int, float]]:
    """Labels and probabilities, best first. Two labels on one spot are doubt about one thing, and count once."""

    def are_apart(one: Floats, other: Floats) -> bool:
        return bool(np.minimum(one, other).sum() < SHARED and np.linalg.norm(middle_of(one) - middle_of(other)) >= NEAR)

    kept: list[int] = []
    for label in np.argsort(-logits)[:CONSIDERED].tolist():
        if all(are_apart(attention[label], attention[other]) for other in kept):
            kept.append(label)
    return list(zip(kept, sigmoid(logits[kept]).tolist(), strict=True))


class MixedPlatter:
    def __init__(
        self, session: HeadSession, record: ThingHeads, classifier: Classifier, codes: Collection[str]
    ) -> None:
        """Only `codes` mean the same goods in this store as in the record."""
        self._session, self._least = session, record.warns_above
        place = {code: at for at, products in enumerate(classifier.products) for code in products if code in codes}
        self._appearances = [tuple({place[code] for code in each.codes if code in place}) for each in record.labels]
        families = classifier.families
        self.knows = np.isin(families, families[[at for each in self._appearances for at in each]])

    def find(self, grid: Floats) -> list[Found]:
        outputs = self._session(grid)
        return [
            Found(self._appearances[label], probability, outputs["attention"][label])
            for label, probability in apart(outputs["logits"], outputs["attention"])
            if probability > self._least and self._appearances[label]
        ]
