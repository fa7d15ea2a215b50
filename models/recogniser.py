"""Ranks a store's products for a picture of the platter.

The backbone embeds the picture, the classifier gives evidence for each appearance, and `scoring` turns that into
log-odds. Recent sales and the ingredient head then adjust the order, and the other heads look for mixed goods.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.backbone import Backbone, Embedding, Floats
from models.classifier.classifier import Classifier
from models.classifier.scoring import BAG_THRESHOLD, Array, appearance_logits, in_catalog_logit
from models.errors import ModelError, ModelProblem
from models.heads.grid import bounding_box
from models.heads.ingredients import IngredientDetector, TrayPrediction
from models.heads.mixed import Detection, MixedDetector, WindowDetector
from models.images import Pixels

Ranking = tuple[tuple[str, float], ...]  # product codes with their probabilities, the best appearance first
Tiles = tuple[tuple[str, ...], ...]  # for each tile, the codes of its products, the likeliest first

RANKING_LENGTH = 8
MAX_TILES = 4
MIN_OWN_TILE_PROBABILITY = 1 / 3  # above this, a product does not share a tile with the rest of its family
# A prediction is unsure unless its best few appearances together are this probable.
SURE_APPEARANCES = 4
MIN_SURE_PROBABILITY = 0.6

# Recent sales multiply an appearance's odds by ((sales + SALES_SMOOTHING) / the mean of that) ** SALES_EXPONENT. So
# a few sales do next to nothing, and many can at most double or halve the odds.
SALES_SMOOTHING = 10
SALES_EXPONENT = 0.3
MAX_SALES_FACTOR = 2.0


@dataclass(frozen=True)
class MixedPart:
    """One of the products on a mixed platter, and where it lies."""

    product: str
    probability: float
    heatmap: Floats = field(compare=False)


@dataclass(frozen=True)
class Prediction:
    """What the recogniser makes of one picture."""

    ranking: Ranking  # products of one appearance stand together
    p_in_catalog: float  # the probability that the goods are any of the store's products
    unsure: bool
    in_bag: bool
    tiles: Tiles = ()
    visual_ranking: Ranking = ()  # without regard to sales, for judging a shopper's choice
    mixed: tuple[MixedPart, ...] = ()  # two or more kinds of goods, or none
    tray: TrayPrediction | None = None  # if the goods are taken for a dish

    def probability_of(self, products: Collection[str]) -> float:
        """Return the probability that the goods are one of these products."""
        return sum(probability for code, probability in self.ranking if code in products)


@dataclass(frozen=True, eq=False)
class Recogniser:
    """A backbone, a classifier and optional heads. It is immutable: after any change, a new one takes its place."""

    backbone: Backbone
    classifier: Classifier
    recent_sales: Mapping[str, int] = field(default_factory=dict)  # by product code
    window_detector: WindowDetector | None = None
    mixed_detector: MixedDetector | None = None
    ingredient_detector: IngredientDetector | None = None
    prepared_products: Collection[str] = ()  # those with several ingredients, which are mixed by nature

    def recognise(self, pixels: Pixels) -> Prediction:
        """Run the backbone on a picture, and rank the products."""
        return self.rank(self.backbone.embed(pixels))

    def rank(self, embedding: Embedding) -> Prediction:
        """Rank the products for an embedded picture. Raise ModelError rather than give a number that is not finite."""
        prediction = self._predict(embedding)
        if not _is_finite(prediction):
            raise ModelError(ModelProblem.NOT_A_NUMBER, name=self.backbone.version.name)
        return prediction

    def _predict(self, embedding: Embedding) -> Prediction:
        evidence = self.classifier.evidence(embedding)
        in_bag = bool(evidence.p_film.item() > BAG_THRESHOLD)
        if not self.classifier.products:
            return Prediction(ranking=(), p_in_catalog=0, unsure=True, in_bag=in_bag)
        p_in_catalog = float(1 / (1 + np.exp(-in_catalog_logit(evidence).item())))

        logits = appearance_logits(evidence)
        tray = None
        if self.ingredient_detector and self.ingredient_detector.is_dish(int(logits.argmax())):
            tray = self.ingredient_detector.predict(embedding.grid)
            logits = self.ingredient_detector.rescore(logits, tray)

        visual_odds = np.exp(logits - logits.max())
        probabilities = _normalise(visual_odds * self._sales_factors, p_in_catalog)
        visual_probabilities = _normalise(visual_odds, p_in_catalog)
        descending = np.sort(probabilities)[::-1]
        unsure = float(descending[:SURE_APPEARANCES].sum()) < MIN_SURE_PROBABILITY
        ranking = self._rank_products(probabilities, self.recent_sales)
        tiles = self._group_into_tiles(ranking)
        listed = {code for code, _probability in ranking[:RANKING_LENGTH]}.union(*tiles)
        return Prediction(
            ranking=tuple((code, probability) for code, probability in ranking if code in listed),
            tiles=tiles,
            p_in_catalog=p_in_catalog,
            unsure=unsure,
            in_bag=in_bag,
            visual_ranking=self._rank_products(visual_probabilities, sales={}),
            mixed=self._find_mixed_parts(embedding, visual_odds),
            tray=None if unsure else tray,
        )

    def _rank_products(self, probabilities: Array, sales: Mapping[str, int]) -> Ranking:
        """Return all products, the best appearance first. An appearance's share its probability by their sales."""
        ranking = []
        for appearance in np.argsort(-probabilities, kind="stable"):
            weights = {code: sales.get(code, 0) + SALES_SMOOTHING for code in self.classifier.products[appearance]}
            probability_per_weight = float(probabilities[appearance]) / sum(weights.values())
            for code in sorted(weights, key=weights.__getitem__, reverse=True):
                ranking.append((code, probability_per_weight * weights[code]))
        return tuple(ranking)

    def _group_into_tiles(self, ranking: Ranking) -> Tiles:
        """Return one tile for each of the likeliest families, after a tile for each of its products that is clear."""
        by_family: dict[int, dict[str, float]] = defaultdict(dict)
        for code, probability in ranking:
            by_family[self._family_of[code]][code] = probability
        tiles: list[tuple[str, ...]] = []
        for family in sorted(by_family.values(), key=lambda family: sum(family.values()), reverse=True)[:MAX_TILES]:
            clear = [code for code, probability in family.items() if probability > MIN_OWN_TILE_PROBABILITY]
            tiles += [(code,) for code in clear]
            if rest := tuple(code for code in family if code not in clear):
                tiles.append(rest)
        return tuple(tiles[:MAX_TILES])

    @cached_property
    def _family_of(self) -> dict[str, int]:
        appearances = zip(self.classifier.products, self.classifier.families, strict=True)
        return {code: int(family) for codes, family in appearances for code in codes}

    @cached_property
    def _sales_factors(self) -> Array:
        """The factor by which recent sales multiply each appearance's odds."""

        def count_sales(codes: tuple[str, ...]) -> int:
            return sum(self.recent_sales.get(code, 0) for code in codes)

        smoothed = np.array([count_sales(codes) for codes in self.classifier.products]) + SALES_SMOOTHING
        factors: Array = (smoothed / smoothed.mean()) ** SALES_EXPONENT
        return factors.clip(1 / MAX_SALES_FACTOR, MAX_SALES_FACTOR)

    def _find_mixed_parts(self, embedding: Embedding, odds: Array) -> tuple[MixedPart, ...]:
        """Return the products on the platter if there are several, or else nothing."""
        top_appearance = int(odds.argmax())
        if any(code in self.prepared_products for code in self.classifier.products[top_appearance]):
            return ()
        detections = self._detect_with_head(embedding, top_appearance)
        if len(detections) < 2:
            detections = self._detect_with_windows(embedding, top_appearance)
        parts = []
        for detection in detections:
            appearance = max(detection.appearances, key=odds.__getitem__)
            product = self.classifier.products[appearance][0]
            if product not in self.prepared_products:
                parts.append(MixedPart(product, detection.probability, detection.heatmap))
        return tuple(parts) if len(parts) > 1 else ()

    def _detect_with_head(self, embedding: Embedding, top_appearance: int) -> list[Detection]:
        # To the head, goods that it was not trained on may look like two that it was.
        if not (self.mixed_detector and self.mixed_detector.is_trained_on[top_appearance]):
            return []
        detections = self.mixed_detector.detect(embedding.grid)
        if len(detections) < 2 or not self.window_detector:
            return detections
        return [
            detection
            for detection in detections
            if not self.window_detector.contradicts(detection, embedding.grid, embedding.logits)
        ]

    def _detect_with_windows(self, embedding: Embedding, top_appearance: int) -> list[Detection]:
        """Return what the window detector finds, unless the trained head knows all of those goods and so decides."""
        head = self.mixed_detector
        if not self.window_detector or (head and head.is_trained_on.all()):
            return []
        detections = self.window_detector.detect(embedding.grid, embedding.logits)
        # The goods themselves must be among them, as a carton may have fruit on its label.
        if not any(top_appearance in detection.appearances for detection in detections):
            return []
        if head and all(head.is_trained_on[detection.appearances[0]] for detection in detections):
            return []
        return detections


def _normalise(odds: Array, total: float) -> Array:
    """Scale odds to probabilities that add up to `total`."""
    probabilities: Array = odds * (total / odds.sum())
    return probabilities


def _is_finite(prediction: Prediction) -> bool:
    numbers = [prediction.p_in_catalog]
    numbers += [probability for _, probability in prediction.ranking + prediction.visual_ranking]
    for part in prediction.mixed:
        numbers += [part.probability, *bounding_box(part.heatmap)]
    if prediction.tray:
        numbers += prediction.tray.probabilities.values()
    return bool(np.isfinite(numbers).all())
