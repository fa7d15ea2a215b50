"""Photo in, ranking out. A recogniser never changes: a new one takes its place."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.backbone import Backbone, Embedding, Floats
from models.classifier.classifier import Classifier
from models.classifier.scoring import BAG_FILM, Array, belonging, scores
from models.errors import ModelError, ModelProblem
from models.heads.grid import bounding_box
from models.heads.ingredients import IngredientDetector, TrayPrediction
from models.heads.mixed import MixedDetector, WindowDetector
from models.images import Pixels

Ranking = tuple[tuple[str, float], ...]  # product and probability

RANKED = 8
SURE = 0.6  # the least probability that the goods are among the first four
# Sales can at most double or halve a product's odds, and a few of them do next to nothing.
SALES_POWER, SALES_LIMIT, SALES_CUSHION = 0.3, 2.0, 10


@dataclass(frozen=True)
class MixedPart:
    product: str
    probability: float
    heatmap: Floats = field(compare=False)  # its map


@dataclass(frozen=True)
class Prediction:
    ranking: Ranking  # products that look alike stand together
    p_in_catalog: float  # the probability that the goods are any of the store's products
    unsure: bool
    in_bag: bool
    visual_ranking: Ranking = ()  # without regard to sales, for judging a shopper's choice
    mixed: tuple[MixedPart, ...] = ()  # two or more kinds of goods, or none
    tray: TrayPrediction | None = None  # where the goods are taken for a dish

    def probability_of(self, products: Collection[str]) -> float:
        return sum(probability for code, probability in self.ranking if code in products)


@dataclass(frozen=True, eq=False)
class Recogniser:
    backbone: Backbone
    classifier: Classifier
    recent_sales: Mapping[str, int] = field(default_factory=dict)
    window_detector: WindowDetector | None = None
    mixed_detector: MixedDetector | None = None
    ingredient_detector: IngredientDetector | None = None
    prepared_products: Collection[str] = ()  # products with a recipe, which are mixed by nature

    def recognise(self, pixels: Pixels) -> Prediction:
        return self.rank(self.backbone.embed(pixels))

    def rank(self, embedding: Embedding) -> Prediction:
        """Rank the products for a picture. Raise ModelError rather than give a number that is not finite."""
        seen = self._rank(embedding)
        numbers = [seen.p_in_catalog, *(probability for _, probability in seen.ranking + seen.visual_ranking)]
        for part in seen.mixed:
            numbers += [part.probability, *bounding_box(part.heatmap)]
        if seen.tray:
            numbers += seen.tray.probabilities.values()
        if not np.isfinite(numbers).all():
            raise ModelError(ModelProblem.NOT_A_NUMBER, name=self.backbone.version.name)
        return seen

    def _rank(self, embedding: Embedding) -> Prediction:
        evidence = self.classifier.evidence(embedding)
        bag = bool(evidence.film.item() > BAG_FILM)
        if not self.classifier.products:
            return Prediction((), 0, True, bag)
        belongs = float(1 / (1 + np.exp(-belonging(evidence).item())))
        log_odds = scores(evidence)
        tray = None
        if self.ingredient_detector and self.ingredient_detector.is_dish(int(log_odds.argmax())):
            log_odds = self.ingredient_detector.rescore(
                log_odds, tray := self.ingredient_detector.predict(embedding.grid)
            )
        odds = np.exp(log_odds - log_odds.max())
        ranking, first_four = self._ranking(odds * self._sales_odds, belongs, self.recent_sales)
        by_sight, mixed = self._ranking(odds, belongs, {})[0], self._mixed(embedding, odds)
        unsure = first_four < SURE
        return Prediction(ranking[:RANKED], belongs, unsure, bag, by_sight, mixed, None if unsure else tray)

    def _mixed(self, embedding: Embedding, odds: Array) -> tuple[MixedPart, ...]:
        products, likeliest, head = self.classifier.products, int(odds.argmax()), self.mixed_detector
        if any(code in self.prepared_products for code in products[likeliest]):
            return ()
        # To the head, goods that it never saw may look like two that it did.
        found = head.detect(embedding.grid) if head and head.knows[likeliest] else []
        if len(found) > 1 and self.window_detector:
            found = [each for each in found if not self.window_detector.denies(each, embedding.grid, embedding.logits)]
        if len(found) < 2 and self.window_detector and not (head and head.knows.all()):
            found = self.window_detector.detect(embedding.grid, embedding.logits)
            # A carton may have fruit on its label.
            is_about_the_goods = any(likeliest in each.appearances for each in found)
            if not is_about_the_goods or (head and all(head.knows[each.appearances[0]] for each in found)):
                return ()
        parts = [
            MixedPart(products[max(f.appearances, key=odds.__getitem__)][0], f.probability, f.weights) for f in found
        ]
        parts = [each for each in parts if each.product not in self.prepared_products]
        return tuple(parts) if len(parts) > 1 else ()

    def _ranking(self, odds: Array, belongs: float, sold: Mapping[str, int]) -> tuple[Ranking, float]:
        """Also gives the probability of the first four appearances."""
        probabilities = odds * (belongs / odds.sum())
        best = np.argsort(-probabilities, kind="stable")[:RANKED]
        ranking = []
        for appearance in best:
            sales = {code: sold.get(code, 0) + SALES_CUSHION for code in self.classifier.products[appearance]}
            share = float(probabilities[appearance]) / sum(sales.values())
            ranking += [(code, share * sales[code]) for code in sorted(sales, key=lambda code: -sales[code])]
        return tuple(ranking), float(probabilities[best[:4]].sum())

    @cached_property
    def _sales_odds(self) -> Array:
        sold = [sum(self.recent_sales.get(code, 0) for code in codes) for codes in self.classifier.products]
        cushioned = np.array(sold) + SALES_CUSHION
        odds: Array = np.clip((cushioned / cushioned.mean()) ** SALES_POWER, 1 / SALES_LIMIT, SALES_LIMIT)
        return odds
