"""Turns the appearances' probabilities into a ranking of products and into tiles, with the help of recent sales."""

from collections.abc import Mapping

import numpy as np

from models.classifier.classifier import Classifier
from models.classifier.scoring import Array

Ranking = tuple[tuple[str, float], ...]  # product codes with their probabilities
Tiles = tuple[tuple[str, ...], ...]  # for each tile, the codes of its products, the likeliest first

RANKING_LENGTH = 8  # appearances; the products on the tiles are listed besides
MAX_TILES = 4
# A product gets a tile of its own if its kind is this probable, and it has this share of the kind.
MIN_CLEAR_KIND_SHARE = 2 / 3
MIN_CLEAR_VARIETY_SHARE = 1 / 3

# Recent sales multiply a kind's odds by ((sales + SALES_SMOOTHING) / the mean of that) ** SALES_EXPONENT. So a few
# sales do next to nothing, and many can at most double or halve the odds.
SALES_SMOOTHING = 10
SALES_EXPONENT = 0.3
MAX_SALES_FACTOR = 2.0
# Within a kind the camera knows less, and sales count in full. So that a new variety has a chance, each is credited
# with this share of the mean sales of the kind's products.
VARIETY_SMOOTHING_SHARE = 0.5


class Ranker:
    """Ranks the products of one classifier. Its arrays run over products, in the order of their appearances."""

    def __init__(self, classifier: Classifier, recent_sales: Mapping[str, int]) -> None:
        self._codes = [code for codes in classifier.products for code in codes]
        sizes = np.array([len(codes) for codes in classifier.products])
        self._appearances = np.repeat(np.arange(len(sizes)), sizes)
        self._kind_of_appearance = classifier.kinds
        self._kinds = classifier.kinds[self._appearances]

        sales = np.array([recent_sales.get(code, 0) for code in self._codes])
        kind_sales = np.bincount(self._kinds, sales)
        smoothed = kind_sales + SALES_SMOOTHING
        kind_factors = (smoothed / smoothed.mean()) ** SALES_EXPONENT
        self._kind_factors = kind_factors.clip(1 / MAX_SALES_FACTOR, MAX_SALES_FACTOR)
        mean_sales = (kind_sales / np.bincount(self._kinds))[self._kinds]
        smoothed_sales = sales + SALES_SMOOTHING + VARIETY_SMOOTHING_SHARE * mean_sales
        self._variety_factors = smoothed_sales / sizes[self._appearances]

    def rank(self, p_appearances: Array) -> tuple[Ranking, Tiles]:
        """Return the ranking and the tiles.

        The ranking begins with the likeliest appearance of the likeliest kind, as the tiles do. The other appearances
        follow by their probability, and the products of each stand together.
        """
        probabilities = self._weigh_by_sales(p_appearances)
        tiles = self._choose_tiles(probabilities)
        priority = np.bincount(self._appearances, probabilities)
        priority[self._appearances[tiles[0][0]]] = np.inf
        is_listed = np.isin(self._appearances, np.argsort(-priority, kind="stable")[:RANKING_LENGTH])
        is_listed[np.concatenate(tiles)] = True

        listed = np.flatnonzero(is_listed)
        appearances = self._appearances[listed]
        order = np.lexsort([-probabilities[listed], appearances, -priority[appearances]])  # by the last key first
        ranking = tuple((self._codes[product], float(probabilities[product])) for product in listed[order])
        return ranking, tuple(tuple(self._codes[product] for product in tile) for tile in tiles)

    def _weigh_by_sales(self, p_appearances: Array) -> Array:
        """Return each product's probability. Their sum stays that of the appearances."""
        # The floor keeps a kind's sum above zero.
        p_appearances = np.maximum(p_appearances, np.finfo(np.float32).tiny, dtype=np.float64)
        kind_odds = np.bincount(self._kind_of_appearance, p_appearances) * self._kind_factors
        p_kinds = kind_odds * (p_appearances.sum() / kind_odds.sum())
        variety_odds = p_appearances[self._appearances] * self._variety_factors
        probabilities: Array = variety_odds * (p_kinds / np.bincount(self._kinds, variety_odds))[self._kinds]
        return probabilities

    def _choose_tiles(self, probabilities: Array) -> list[Array]:
        """Return the products of each tile: one tile for each likely kind, after one for each product that is clear."""
        p_kinds = np.bincount(self._kinds, probabilities)
        tiles = []
        for kind in np.argsort(-p_kinds, kind="stable")[:MAX_TILES]:
            products = np.flatnonzero(self._kinds == kind)
            products = products[np.argsort(-probabilities[products], kind="stable")]
            if p_kinds[kind] > MIN_CLEAR_KIND_SHARE * p_kinds.sum():
                is_clear = probabilities[products] > MIN_CLEAR_VARIETY_SHARE * p_kinds[kind]
                tiles += list(products[is_clear, None])
                products = products[~is_clear]
            if len(products):
                tiles.append(products)
        return tiles[:MAX_TILES]
