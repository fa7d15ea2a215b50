"""Prepared food, by the ingredient head: which dish it is, and what is in it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from models.backbone import Floats
from models.classifier.classifier import Classifier
from models.classifier.scoring import Array
from models.heads.grid import HeadSession, sigmoid
from models.training_record import IngredientHeadRecord

SEEN = 0.5


@dataclass(frozen=True, eq=False)
class TrayPrediction:
    probabilities: dict[str, float]  # of every ingredient that the head knows, the likeliest first
    regions: dict[str, Floats]  # each one's assignment map
    attention: Floats
    category: Floats  # a logit for each dish

    @property
    def detected_ingredients(self) -> tuple[str, ...]:
        return tuple(name for name, probability in self.probabilities.items() if probability >= SEEN)


class IngredientDetector:
    def __init__(
        self, session: HeadSession, record: IngredientHeadRecord, classifier: Classifier, codes: Collection[str]
    ) -> None:
        """Only `codes` mean the same goods in this store as in the record."""
        self._session, self._record = session, record
        dish_of = {code: dish for dish, own in enumerate(record.dishes) for code in own if code in codes}
        self._dish_at = {
            at: dish_of[code] for at, own in enumerate(classifier.products) for code in own if code in dish_of
        }

    def is_dish(self, appearance: int) -> bool:
        return appearance in self._dish_at

    def predict(self, grid: Floats) -> TrayPrediction:
        outputs, names = self._session(grid), self._record.ingredients
        probabilities = sorted(zip(names, sigmoid(outputs["logits"]).tolist(), strict=True), key=lambda each: -each[1])
        regions = dict(zip(names, outputs["assignment"], strict=True))
        return TrayPrediction(dict(probabilities), regions, outputs["attention"], outputs["category"])

    def rescore(self, log_odds: Array, tray: TrayPrediction) -> Array:
        """The head has a say among the dishes. Their odds against other goods stay the classifier's."""
        if not self._dish_at:
            return log_odds
        places, dishes = list(self._dish_at), list(self._dish_at.values())
        both = log_odds[places] + self._record.weight * tray.category[dishes]
        joined = log_odds.copy()
        joined[places] = both - np.logaddexp.reduce(both) + np.logaddexp.reduce(log_odds[places])
        return joined
