"""Photo in, ranking out. A recogniser never changes: a new one takes its place."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.backbone.preprocess import Pixels
from models.backbone.session import Backbone, Embedding
from models.classifier.classifier import Classifier
from models.classifier.scoring import BAG_FILM, Array, belonging, scores

RANKED = 8
SURE = 0.6  # the least probability that the goods are among the first four
# Sales can at most double or halve a product's odds, and a few of them do next to nothing.
SALES_POWER, SALES_LIMIT, SALES_CUSHION = 0.3, 2.0, 10


@dataclass(frozen=True)
class Recognition:
    ranking: tuple[tuple[str, float], ...]  # product and probability; products that look alike stand together
    belongs: float  # the probability that the goods are any of the store's products
    unsure: bool
    bag: bool

    def probability(self, products: Collection[str]) -> float:
        return sum(probability for code, probability in self.ranking if code in products)


@dataclass(frozen=True, eq=False)
class Recogniser:
    backbone: Backbone
    classifier: Classifier
    recent_sales: Mapping[str, int] = field(default_factory=dict)

    def recognise(self, pixels: Pixels) -> Recognition:
        return self.rank(self.backbone.embed(pixels))

    def rank(self, embedding: Embedding) -> Recognition:
        evidence = self.classifier.evidence(embedding)
        bag = bool(evidence.film.item() > BAG_FILM)
        if not self.classifier.products:
            return Recognition((), 0, True, bag)
        belongs = float(1 / (1 + np.exp(-belonging(evidence).item())))
        log_odds = scores(evidence)
        probabilities = np.exp(log_odds - log_odds.max()) * self._sales_odds
        probabilities *= belongs / probabilities.sum()

        best = np.argsort(-probabilities, kind="stable")[:RANKED]
        ranking = []
        for appearance in best:
            sales = {
                code: self.recent_sales.get(code, 0) + SALES_CUSHION for code in self.classifier.products[appearance]
            }
            share = float(probabilities[appearance]) / sum(sales.values())
            ranking += [(code, share * sales[code]) for code in sorted(sales, key=lambda code: -sales[code])]
        return Recognition(tuple(ranking[:RANKED]), belongs, bool(probabilities[best[:4]].sum() < SURE), bag)

    @cached_property
    def _sales_odds(self) -> Array:
        sold = [sum(self.recent_sales.get(code, 0) for code in codes) for codes in self.classifier.products]
        cushioned = np.array(sold) + SALES_CUSHION
        odds: Array = np.clip((cushioned / cushioned.mean()) ** SALES_POWER, 1 / SALES_LIMIT, SALES_LIMIT)
        return odds
