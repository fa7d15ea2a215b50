"""Recognises prepared food with the trained ingredient head: which dish it is, and what is in it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from models.backbone import Floats
from models.classifier.classifier import Classifier
from models.classifier.scoring import Array
from models.heads.grid import HeadSession, sigmoid
from models.training_record import IngredientHeadRecord

MIN_INGREDIENT_PROBABILITY = 0.5


@dataclass(frozen=True, eq=False)
class TrayPrediction:
    """What the ingredient head sees in a tray of food."""

    probabilities: dict[str, float]  # of every ingredient that the head knows, the likeliest first
    heatmaps: dict[str, Floats]  # where each ingredient lies
    attention: Floats  # the heatmap of what tells the dish
    dish_logits: Floats

    @property
    def detected_ingredients(self) -> tuple[str, ...]:
        """The ingredients that are more likely there than not, the likeliest first."""
        return tuple(
            name for name, probability in self.probabilities.items() if probability >= MIN_INGREDIENT_PROBABILITY
        )


class IngredientDetector:
    """The ingredient head, with its dishes matched to a classifier's appearances."""

    def __init__(
        self, session: HeadSession, record: IngredientHeadRecord, classifier: Classifier, codes: Collection[str]
    ) -> None:
        """`codes` are the products that mean the same goods in this store as in the record."""
        self._session = session
        self._record = record
        dish_of_product: dict[str, int] = {}
        for dish, products in enumerate(record.dishes):
            dish_of_product |= {code: dish for code in products if code in codes}
        self._dish_of_appearance: dict[int, int] = {}
        for appearance, products in enumerate(classifier.products):
            for code in products:
                if code in dish_of_product:
                    self._dish_of_appearance[appearance] = dish_of_product[code]

    def is_dish(self, appearance: int) -> bool:
        """Return whether the head was trained on this appearance."""
        return appearance in self._dish_of_appearance

    def predict(self, grid: Floats) -> TrayPrediction:
        outputs = self._session(grid)
        names = self._record.ingredients
        probabilities = zip(names, sigmoid(outputs["logits"]).tolist(), strict=True)
        return TrayPrediction(
            probabilities=dict(sorted(probabilities, key=lambda item: item[1], reverse=True)),
            heatmaps=dict(zip(names, outputs["assignment"], strict=True)),
            attention=outputs["attention"],
            dish_logits=outputs["category"],
        )

    def rescore(self, logits: Array, tray: TrayPrediction) -> Array:
        """Return the appearances' logits with the head's weighted logits added to those of the dishes.

        The dishes are then shifted back to their former total, so their odds against other goods stay the same.
        """
        if not self._dish_of_appearance:
            return logits
        appearances = list(self._dish_of_appearance)
        dishes = list(self._dish_of_appearance.values())
        combined = logits[appearances] + self._record.weight * tray.dish_logits[dishes]
        rescored = logits.copy()
        rescored[appearances] = combined - np.logaddexp.reduce(combined) + np.logaddexp.reduce(logits[appearances])
        return rescored
