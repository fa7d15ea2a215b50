"""Recognises prepared food with the trained ingredient head: which dish it is, and what is in it.

The head learns what each photo shows from the second network's regions. Where that network has run, its own regions
count too, and for more than the head does.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from models.backbone import Embedding, Floats
from models.classifier.classifier import Classifier
from models.classifier.scoring import WEIGHTS, Array
from models.heads.grid import HeadSession, sigmoid
from models.heads.regions import to_heatmap
from models.training_record import IngredientHeadRecord

MIN_INGREDIENT_PROBABILITY = 0.5
VISIBLE_MARGIN = 6  # logits by which a region must fit an ingredient better than it fits food in general
REGIONS_SHARE = 2 / 3  # of an ingredient's logit; the rest is the head's


def ingredient_logits(region_vectors: Floats, text_vectors: Floats) -> Floats:
    """Return the logit that each region shows each ingredient. The text vectors have the mean of foods taken off."""
    # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
    logits: Floats = WEIGHTS.text_scale * np.vecdot(region_vectors[:, None], text_vectors) - VISIBLE_MARGIN
    return logits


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
        self._dish_of_product = dish_of_product
        self._dish_of_appearance: dict[int, int] = {}
        for appearance, products in enumerate(classifier.products):
            for code in products:
                if code in dish_of_product:
                    self._dish_of_appearance[appearance] = dish_of_product[code]

    def is_dish(self, appearance: int) -> bool:
        """Return whether the head was trained on this appearance."""
        return appearance in self._dish_of_appearance

    def usually_visible(self, product: str) -> Collection[str]:
        """Return the ingredients that showed in most photos of a product. Only those can be missed on a tray."""
        if self._record.visible and product in self._dish_of_product:
            return self._record.visible[self._dish_of_product[product]]
        return self._record.ingredients

    def predict(self, embedding: Embedding) -> TrayPrediction:
        outputs = self._session(embedding.grid)
        logits = outputs["logits"]
        heatmaps = list(outputs["assignment"])
        if embedding.region_vectors is not None and "text_vectors" in outputs:  # a head of release 0.4.0 has none
            by_regions = ingredient_logits(embedding.region_vectors, outputs["text_vectors"])
            logits = REGIONS_SHARE * by_regions.max(0) + (1 - REGIONS_SHARE) * logits
            heatmaps = [to_heatmap(probabilities) for probabilities in sigmoid(by_regions).T]
        names = self._record.ingredients
        probabilities = zip(names, sigmoid(logits).tolist(), strict=True)
        return TrayPrediction(
            probabilities=dict(sorted(probabilities, key=lambda item: item[1], reverse=True)),
            heatmaps=dict(zip(names, heatmaps, strict=True)),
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
