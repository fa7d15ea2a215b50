"""Ranks a store's products for a picture of the platter.

The backbone embeds the picture. If that leaves doubt, the second network does too. Their classifiers give evidence
for each appearance, and `scoring` turns it into probabilities. The ingredient head and recent sales then adjust the
order, and the other heads look for mixed goods.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from models.backbone import Backbone, Embedding, Floats
from models.classifier.classifier import Classifier
from models.classifier.image_text import ImageTextClassifier
from models.classifier.scoring import BAG_THRESHOLD, Array, is_in_doubt, log_probabilities
from models.errors import ModelError, ModelProblem
from models.heads.grid import Detection, bounding_box
from models.heads.ingredients import IngredientDetector, TrayPrediction
from models.heads.mixed import MixedDetector, ProduceCheck
from models.heads.regions import RegionKinds
from models.images import Pixels
from models.ranking import Ranker, Ranking, Tiles
from models.siglip.encoders import ImageEncoder

MIN_SURE_PROBABILITY = 0.8  # that the goods are on one of the tiles


@dataclass(frozen=True)
class SecondNetwork:
    """The second network, and its classifier."""

    encoder: ImageEncoder
    classifier: ImageTextClassifier


@dataclass(frozen=True)
class MixedPart:
    """One of the products on a mixed platter, and where it lies."""

    product: str
    probability: float
    heatmap: Floats = field(compare=False)


@dataclass(frozen=True)
class Prediction:
    """What the recogniser makes of one picture."""

    ranking: Ranking  # `Ranker.rank` gives its order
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
    """The networks, their classifiers and the heads. It is immutable: after any change, a new one takes its place."""

    backbone: Backbone
    classifier: Classifier
    second_network: SecondNetwork | None = None
    recent_sales: Mapping[str, int] = field(default_factory=dict)  # by product code
    warns_of_mixed: bool = False
    mixed_detector: MixedDetector | None = None
    produce_check: ProduceCheck | None = None  # of the mixed detector's findings
    ingredient_detector: IngredientDetector | None = None
    prepared_products: Collection[str] = ()  # those with several ingredients, which are mixed by nature

    @cached_property
    def known_products(self) -> frozenset[str]:
        """The products that it can recognise. The second network knows each by its name."""
        if self.second_network:
            return frozenset().union(*self.classifier.products)
        return self.classifier.known_products

    def recognise(self, pixels: Pixels) -> Prediction:
        """Run the networks on a picture, and rank the products."""
        return self.rank(self.embed(pixels))

    def embed(self, pixels: Pixels) -> Embedding:
        """Run the backbone on a picture, and then the second network if there is one and it is needed."""
        embedding = self.backbone.embed(pixels)
        if self.second_network and self._needs_second_network(embedding):
            image_vector, region_vectors = self.second_network.encoder.embed_with_regions(pixels)
            return replace(embedding, image_vector=image_vector, region_vectors=region_vectors)
        return embedding

    def _needs_second_network(self, embedding: Embedding) -> bool:
        """Return whether the backbone is in doubt, or its head would warn of mixed goods, which must be checked."""
        if is_in_doubt(self.classifier.evidence(embedding)):
            return True
        return bool(self.mixed_detector and len(self.mixed_detector.detect(embedding.grid)) > 1)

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
        if self.second_network and embedding.image_vector is not None:
            evidence = replace(evidence, image_text=self.second_network.classifier.evidence(embedding.image_vector))

        logits = log_probabilities(evidence)
        tray = None
        if self.ingredient_detector and self.ingredient_detector.is_dish(int(logits.argmax())):
            tray = self.ingredient_detector.predict(embedding)
            if evidence.image_text is None:  # training measures the head's help only against the backbone alone
                logits = self.ingredient_detector.rescore(logits, tray)

        probabilities = np.exp(logits)
        ranking, tiles = self._ranker.rank(probabilities)
        visual_ranking, _ = self._visual_ranker.rank(probabilities)
        on_tiles = set().union(*tiles)
        unsure = sum(probability for code, probability in ranking if code in on_tiles) < MIN_SURE_PROBABILITY
        return Prediction(
            ranking=ranking,
            tiles=tiles,
            p_in_catalog=float(probabilities.sum()),
            unsure=unsure,
            in_bag=in_bag,
            visual_ranking=visual_ranking,
            mixed=self._find_mixed_parts(embedding, probabilities),
            tray=None if unsure else tray,
        )

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.classifier, self.recent_sales)

    @cached_property
    def _visual_ranker(self) -> Ranker:
        return Ranker(self.classifier, recent_sales={})

    def _find_mixed_parts(self, embedding: Embedding, odds: Array) -> tuple[MixedPart, ...]:
        """Return the products on the platter if there are several, or else nothing."""
        top_appearance = int(odds.argmax())
        is_prepared = any(code in self.prepared_products for code in self.classifier.products[top_appearance])
        if is_prepared or not self.warns_of_mixed:
            return ()
        parts = []
        for detection in self._detect_goods(embedding, top_appearance):
            appearance = max(detection.appearances, key=odds.__getitem__)
            product = self.classifier.products[appearance][0]
            if product not in self.prepared_products:
                parts.append(MixedPart(product, detection.probability, detection.heatmap))
        return tuple(parts) if len(parts) > 1 else ()

    def _detect_goods(self, embedding: Embedding, top_appearance: int) -> list[Detection]:
        """Return the kinds of goods on the platter, by the second network's regions, by the head, or by both."""
        regions = None
        if self.second_network and embedding.region_vectors is not None:
            regions = RegionKinds(self.classifier, self.second_network.classifier, embedding.region_vectors)
        # Goods that are known by their photos alone may be a mixture whose name does not say so.
        may_be_mixture = self.classifier.lda.photos[top_appearance] and not self.classifier.has_classes[top_appearance]
        if regions and not may_be_mixture and (by_names := regions.detect(top_appearance)):
            return by_names

        if not (self.mixed_detector and (by_head := self.mixed_detector.detect(embedding.grid))):
            return []
        best, *others = by_head
        if not self.mixed_detector.is_trained_on[top_appearance]:
            others = []  # to the head, goods that it was not trained on may look like two that it was
        if regions:
            others = [other for other in others if regions.tell_apart(best, other)]
            if not others and not may_be_mixture:
                others = regions.detect_beside(best)
        detections = [best, *others]
        if not (others and self.produce_check):
            return detections
        return [detection for detection in detections if not self.produce_check.contradicts(detection, embedding)]


def _is_finite(prediction: Prediction) -> bool:
    numbers = [prediction.p_in_catalog]
    numbers += [probability for _, probability in prediction.ranking + prediction.visual_ranking]
    for part in prediction.mixed:
        numbers += [part.probability, *bounding_box(part.heatmap)]
    if prediction.tray:
        numbers += prediction.tray.probabilities.values()
    return bool(np.isfinite(numbers).all())
