"""Fits the weights of models/classifier/scoring.py, and prints them. It reads no test photo.

It simulates stores of several sizes and languages, with none, five or all photos a product. A *trial* shows some
photos to one such store. The weights minimise the log loss over all trials, with the second network and without. Each
title counts by its weight, however many photos it has.
"""

import csv
import pickle
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from enum import StrEnum
from itertools import cycle
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.data import BAG_PRODUCTS, grocery_classes, plu_names, products_named
from benchmarks.harness import data_parser
from kiosk.catalog.appearances import produce_class_indices
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.kinds.table import all_kinds
from kiosk.recognition.fitting import appearances_on_sale, build_appearances
from kiosk.recognition.folders import find_photos
from kiosk.recognition.progress import no_progress
from kiosk.recognition.second_network import kind_names
from kiosk.recognition.text_vectors import load_text_vectors
from models.backbone import Backbone, Embedding, parallel_map
from models.cache import cache_folder
from models.classifier.augment import find_goods_centre
from models.classifier.classifier import fit_classifier
from models.classifier.descriptors import FEATURE_VERSION, Descriptors, Moments, embed_views, make_views, round_to_bytes
from models.classifier.image_text import fit_image_text, required_texts
from models.classifier.scoring import WEIGHTS, Evidence, ScoringWeights, is_in_doubt, log_probabilities
from models.images import INPUT_SIZE, Pixels, decode_photo, encode_photo, load_photo, network_input, resize
from models.pretrained import pretrained_version
from models.recogniser import MIN_SURE_PROBABILITY
from models.siglip.encoders import ImageEncoder
from models.siglip.files import NAME
from models.siglip.install import install

ALL_PHOTOS = 1000  # more than any product has
MAX_TRIAL_PHOTOS = 300
MAX_FOREIGN_PHOTOS = 50
FOREIGN_RADIUS = 56  # pixels
FOREIGN_MARGIN = 28

# The products of `shop` that are taught the photos of these fruits.
SHOP_PRODUCTS = {
    **{
        "apple": "红富士苹果",
        "banana": "香蕉",
        "orange": "赣南脐橙",
        "grape": "红提",
        "kiwi": "猕猴桃",
        "lemon": "柠檬",
    },
    **{"lychee": "荔枝", "mango": "芒果", "peach": "水蜜桃", "pear": "皇冠梨", "plum": "李子", "tomato": "西红柿"},
}

rng = np.random.default_rng(0)


# The photos


class Preparation(StrEnum):
    """What is done to a photo before it is embedded."""

    PLAIN = "plain"
    TAUGHT = "taught"  # it is stored as teaching would, and gets its views
    CORNER = "corner"  # its plainest corner, which on a tray is mostly empty platter
    BAGGED = "bagged"  # its view in a drawn bag


@dataclass(frozen=True, eq=False)
class EmbeddedPhoto:
    """A photo's class name and embedding, and its views if it can be taught."""

    name: str
    embedding: Embedding
    views: Descriptors | None = None


Photos = list[EmbeddedPhoto]


class Networks:
    """Both networks, which are run on every photo."""

    def __init__(self) -> None:
        install()
        self._backbone = Backbone(pretrained_version(), threads=1)
        self._encoder = ImageEncoder(threads=1)

    def embed(self, pixels: Pixels) -> Embedding:
        return self._add_image_vector(self._backbone.embed(pixels), pixels)

    def embed_folder(self, folder: Path, preparation: Preparation = Preparation.PLAIN, step: int = 1) -> Photos:
        """Embed every `step`th photo of a folder, or load the result of an earlier run."""

        def embed(path: Path) -> EmbeddedPhoto:
            pixels = load_photo(path)
            if preparation is Preparation.TAUGHT:
                stored = decode_photo(encode_photo(pixels))
                views, embedding = embed_views(self._backbone, stored)
                return EmbeddedPhoto(path.parent.name, self._add_image_vector(embedding, stored), views)
            if preparation is Preparation.CORNER:
                pixels = plainest_corner(pixels)
            elif preparation is Preparation.BAGGED:
                *_, pixels = make_views(pixels)
            return EmbeddedPhoto(path.parent.name, self.embed(pixels))

        networks = f"{self._backbone.version.cache_key}-{FEATURE_VERSION}-{NAME}"
        photos = f"{folder.parent.name}-{folder.name}-{preparation}-{step}"
        cached = cache_folder() / f"calibration-{networks}-{photos}.pickle"
        if not cached.exists():
            cached.write_bytes(pickle.dumps(list(parallel_map(embed, find_photos(folder)[::step]))))
        return pickle.loads(cached.read_bytes())

    def _add_image_vector(self, embedding: Embedding, pixels: Pixels) -> Embedding:
        """Add the second network's vector, and drop the grid, which is large and serves only the heads."""
        return Embedding(
            embedding.feature, embedding.mid_features, embedding.logits, image_vector=self._encoder.embed(pixels)
        )


def plainest_corner(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    corners = []
    for top in (0, -height // 3 - 1):
        for left in (0, -width // 3 - 1):
            corners.append(pixels[top : top + height // 3, left : left + width // 3])
    return min(corners, key=np.std)


def embed_foreign_objects(networks: Networks, scenes: Path, objects: list[Path]) -> Photos:
    """Paste things that are not produce over the goods on a platter that the store knows, and embed the results."""
    radius = FOREIGN_RADIUS
    disc = np.hypot(*np.mgrid[-radius:radius, -radius:radius]) < radius

    def embed(files: tuple[Path, Path]) -> EmbeddedPhoto:
        scene, foreign = (network_input(load_photo(file)) for file in files)
        middle = foreign[FOREIGN_MARGIN:-FOREIGN_MARGIN, FOREIGN_MARGIN:-FOREIGN_MARGIN]
        y, x = np.clip(find_goods_centre(scene) * INPUT_SIZE, radius, INPUT_SIZE - radius).astype(int)
        scene[y - radius : y + radius, x - radius : x + radius][disc] = resize(middle, 2 * radius, 2 * radius)[disc]
        return EmbeddedPhoto("", networks.embed(scene))

    return list(parallel_map(embed, zip(cycle(find_photos(scenes)), objects)))


def group_by_name(photos: Photos) -> dict[str, Photos]:
    groups = defaultdict(list)
    for photo in photos:
        groups[photo.name].append(photo)
    return groups


def select(photos: Photos, names: Collection[str]) -> Photos:
    return [photo for photo in photos if photo.name in names]


def sample(photos: Photos, counts: dict[str, int]) -> Photos:
    """Draw up to the given number of photos of each name."""
    groups = group_by_name(photos)
    drawn = []
    for name, count in counts.items():
        drawn += [groups[name][index] for index in rng.permutation(len(groups[name]))[:count]]
    return drawn


def split_into_folds(photos: Photos, fold_count: int) -> list[Photos]:
    """Split each name's photos along their first principal component.

    The training photos come in bursts. Held-out photos must look unlike the rest, as another day's do.
    """
    folds = [[] for _ in range(fold_count)]
    for number, group in enumerate(group_by_name(photos).values()):
        features = np.array([photo.embedding.feature for photo in group])
        components = np.linalg.svd(features - features.mean(0), full_matrices=False).U
        for fold, indices in enumerate(np.array_split(np.argsort(components[:, 0]), fold_count)):
            folds[(fold + number) % fold_count] += [group[index] for index in indices]
    return folds


# The trials


@dataclass(frozen=True)
class Trial:
    """The evidence that one store draws from some photos, and the right answers."""

    title: str
    weight: float
    evidence: Evidence
    is_right: np.ndarray  # photos × appearances; all false for what the store does not sell

    @property
    def backbone_evidence(self) -> Evidence:
        return replace(self.evidence, image_text=None)

    @property
    def suits_backbone(self) -> bool:
        """Whether the backbone alone could know the right products, by their classes or by photos."""
        is_known = self.evidence.has_classes | self.evidence.is_taught
        return bool(is_known[self.is_right.any(0)].all())


class SimulatedStore:
    """Both classifiers for some product names, taught with some photos.

    `product_of` gives the product that a photo's name is taught as, where the two differ. The products in `nameless`
    get names that say nothing.
    """

    def __init__(
        self,
        names: list[str],
        taught: Photos = (),
        language: str = "en",
        product_of: Mapping[str, str] | None = None,
        nameless: Collection[str] = (),
    ) -> None:
        products = products_named(names)
        code_of = {product.name: product.code for product in products}
        name_of = {product.code: product.name for product in products}
        products = [
            replace(product, name=f"House special {product.code}") if product.name in nameless else product
            for product in products
        ]
        moments = Moments()
        second_moments = Moments(views_per_photo=1)
        codes = [code_of[(product_of or {}).get(photo.name, photo.name)] for photo in taught]
        moments.add([(code, photo.views) for code, photo in zip(codes, taught, strict=True)])
        descriptors = [round_to_bytes(photo.embedding.image_vector)[np.newaxis] for photo in taught]
        second_moments.add(list(zip(codes, descriptors, strict=True)))

        self._classifier = fit_classifier(appearances_on_sale(products, language), produce_class_indices(), moments)
        vectors = load_text_vectors(required_texts(self._classifier, kind_names()), no_progress)
        self._image_text = fit_image_text(self._classifier, kind_names(), vectors, second_moments)
        appearances = build_appearances(products, language)
        self._names = np.array([name_of[appearance.products[0]] for appearance in appearances])
        self._kinds = np.array([appearance.kind for appearance in appearances])

    def product_trial(self, title: str, weight: float, photos: Photos) -> Trial:
        """Show it photos of its products. Only the very product is right."""
        return self._trial(title, weight, photos, {name: self._names == name for name in group_by_name(photos)})

    def kind_trial(self, title: str, weight: float, photos: Photos) -> Trial:
        """Show it photos of its kinds. Any variety is right, and a mandarin for what a photo set calls an orange."""
        right_by_name = {}
        for name in group_by_name(photos):
            kinds = ["orange", "mandarin"] if name == "orange" else [match_kind(name, "en").family]
            right_by_name[name] = np.isin(self._kinds, kinds)
        return self._trial(title, weight, photos, right_by_name)

    def foreign_trial(self, title: str, weight: float, photos: Photos) -> Trial:
        """Show it photos that are of none of its products."""
        shown = draw(photos, MAX_FOREIGN_PHOTOS)
        return Trial(title, weight, self._evidence(shown), np.zeros((len(shown), len(self._names)), bool))

    def _trial(self, title: str, weight: float, photos: Photos, right_by_name: Mapping[str, np.ndarray]) -> Trial:
        shown = draw([photo for photo in photos if right_by_name[photo.name].any()], MAX_TRIAL_PHOTOS)
        return Trial(title, weight, self._evidence(shown), np.array([right_by_name[photo.name] for photo in shown]))

    def _evidence(self, photos: Photos) -> Evidence:
        first = [self._classifier.evidence(photo.embedding) for photo in photos]
        second = [self._image_text.evidence(photo.embedding.image_vector) for photo in photos]
        image_text = stack(second, "cosines", "other_cosines", "similarity")
        return replace(stack(first, "p_classes", "p_produce", "p_film", "similarity"), image_text=image_text)


def stack(singles: list, *field_names: str):
    """Join the evidence of single photos, in which these fields differ, into one."""
    stacked = {name: np.array([getattr(single, name) for single in singles]) for name in field_names}
    return replace(singles[0], **stacked)


def draw(photos: Photos, count: int) -> Photos:
    return [photos[index] for index in rng.permutation(len(photos))[:count]]


class Simulation:
    """The embedded photo sets and the catalogs, and the trials that are made of them."""

    def __init__(self, data: Path) -> None:
        classes = grocery_classes(data)
        self.all_names = [row["name"] for row in classes]
        self.produce = [row["name"] for row in classes if row["produce"] == "yes"]
        with (data / "shop/prices.csv").open(encoding="utf-8-sig") as file:
            self.shop = [row["商品名称"] for row in csv.DictReader(file)]
        self.plu = sorted(set(rng.choice(plu_names(data), 430, replace=False).tolist()))
        german = {kind.names["de"][0] for kind in list(all_kinds().values())[::2] if kind.names["de"]}
        self.german = sorted(german | {"Apfel", "Banane", "Orange"})

        networks = Networks()
        self.train = networks.embed_folder(data / "grocery/train", Preparation.TAUGHT, step=2)
        self.validation = networks.embed_folder(data / "grocery/val")
        self.loose = networks.embed_folder(data / "bags/train-loose", Preparation.TAUGHT, step=3)
        self.bagged = networks.embed_folder(data / "bags/train-bagged", Preparation.TAUGHT, step=2)
        self.plate = networks.embed_folder(data / "plate/teach", Preparation.TAUGHT)
        self.dishes = networks.embed_folder(data / "dishes/train", step=4)
        self.train_produce = select(self.train, self.produce)

        cartons = set(self.all_names) - set(self.produce)
        self.cartons = select(self.train, cartons)
        objects = find_photos(data / "dishes/train")[::12] + find_photos(data / "grocery/train/Arla-Standard-Milk")[::2]
        self.foreign_on_tray = embed_foreign_objects(networks, data / "bags/train-loose", objects)
        self.foreign_on_plate = embed_foreign_objects(networks, data / "plate/teach", objects)
        drawn_in_bags = networks.embed_folder(data / "grocery/train", Preparation.BAGGED, step=12)
        self.not_produce = {
            "empty platter": networks.embed_folder(data / "bags/train-loose", Preparation.CORNER, step=6),
            "foreign: dishes": self.dishes,
            "foreign: cartons": self.cartons,
            "foreign: cartons in a bag": select(drawn_in_bags, cartons),
            "foreign: on the tray": self.foreign_on_tray,
            "foreign: on the plate": self.foreign_on_plate,
        }

    def trials(self) -> Iterator[Trial]:
        yield from self._untaught_stores()
        yield from self._fixed_stores()
        folds = split_into_folds(self.train, len(BAG_PRODUCTS))
        for held_out, fruit in zip(folds, BAG_PRODUCTS, strict=True):
            rest = []
            for fold in folds:
                if fold is not held_out:
                    rest += fold
            yield from self._fully_taught_stores(rest, held_out)
            yield from self._partly_taught_stores(rest, held_out)
            yield from self._shops_after_sales(fruit)

    def _not_produce(self, store: SimulatedStore) -> Iterator[Trial]:
        for title, photos in self.not_produce.items():
            yield store.foreign_trial(title, 0.25, photos)

    def _untaught_stores(self) -> Iterator[Trial]:
        """Yield the trials of stores that know their products only by name."""
        catalogs = (("shop", self.shop, "zh"), ("PLU list", self.plu, "en"), ("German", self.german, "de"))
        for title, names, language in catalogs:
            store = SimulatedStore(names, language=language)
            yield store.kind_trial(f"{title}: grocery", 1, self.train_produce)
            yield store.kind_trial(f"{title}: bagged", 0.5, self.bagged)
            yield store.kind_trial(f"{title}: loose", 0.2, self.loose)
            yield store.kind_trial(f"{title}: plate", 0.3, self.plate)
            yield from self._not_produce(store)

        store = SimulatedStore(self.produce)
        for _ in range(3):
            yield store.product_trial("50 names", 1.5, self.train + self.validation)
        yield store.kind_trial("50 names: bagged", 0.3, self.bagged)
        yield from self._not_produce(store)
        store = SimulatedStore(list(group_by_name(self.plate)))
        yield store.kind_trial("12 names: plate", 0.2, self.plate)
        yield from self._not_produce(store)

        dish_names = list(group_by_name(self.dishes))
        yield SimulatedStore(dish_names).product_trial("dishes", 0.3, self.dishes)
        yield SimulatedStore(self.produce + dish_names).product_trial("dishes among 50 names", 0.3, self.dishes)
        yield SimulatedStore(self.shop + dish_names, language="zh").product_trial("dishes in shop", 1, self.dishes)
        yield SimulatedStore(self.all_names).product_trial("cartons by name", 0.3, self.cartons)

    def _fixed_stores(self) -> Iterator[Trial]:
        """Yield the trials of stores that are taught all photos of a set."""
        yield SimulatedStore(self.all_names, self.train).product_trial("all photos", 4, self.validation)
        store = SimulatedStore(self.produce, self.train_produce)
        yield store.kind_trial("taught: bagged", 0.4, self.bagged)
        yield store.kind_trial("taught: loose", 0.2, self.loose)
        yield from self._not_produce(store)
        store = SimulatedStore(list(group_by_name(self.plate)), self.plate)
        yield store.foreign_trial("foreign: on the taught plate", 0.7, self.foreign_on_plate)
        yield from self._not_produce(store)

    def _fully_taught_stores(self, rest: Photos, held_out: Photos) -> Iterator[Trial]:
        """Yield the trials of stores in which every product has photos."""
        names = self.all_names
        five_each = dict.fromkeys(names, 5)
        yield SimulatedStore(names, rest).product_trial("all photos, held out", 4, held_out)
        yield SimulatedStore(names, sample(self.train, five_each)).product_trial("five photos", 4, self.validation)
        yield SimulatedStore(names, sample(rest, five_each)).product_trial("five photos, held out", 4, held_out)
        newcomers = set(rng.choice(names, 14, replace=False))
        store = SimulatedStore(names, sample(rest, {name: 3 if name in newcomers else ALL_PHOTOS for name in names}))
        yield store.product_trial("three photos among many", 0.3, select(held_out, newcomers))

    def _partly_taught_stores(self, rest: Photos, held_out: Photos) -> Iterator[Trial]:
        """Yield the trials of stores in which only some products have photos."""
        counts = {name: rng.choice([0, 1, 5, ALL_PHOTOS], p=[0.35, 0.1, 0.25, 0.3]) for name in self.produce}
        taught = {name for name in self.produce if counts[name]}
        nameless = [name for name in self.produce if counts[name] >= 5][::6]
        store = SimulatedStore(self.produce, sample(rest, counts), nameless=nameless)
        yield store.product_trial("most taught: those", 1, select(held_out, taught))
        yield store.product_trial("most taught: the others", 1, select(held_out, set(self.produce) - taught))
        yield store.product_trial("most taught: the nameless", 0.3, select(held_out, nameless))
        yield from self._not_produce(store)

        for taught_count in (1, 2, 6):
            taught = set(rng.choice(self.produce, taught_count, replace=False))
            counts = dict.fromkeys(sorted(taught), rng.choice([5, ALL_PHOTOS]))
            store = SimulatedStore(self.produce, sample(rest, counts))
            yield store.product_trial("few taught: those", 1, select(held_out, taught))
            yield store.product_trial("few taught: the others", 1, select(held_out, set(self.produce) - taught))

        for name in rng.choice(self.produce, 3, replace=False):
            store = SimulatedStore(self.produce, sample(rest, {name: 5}), nameless=[name])
            yield store.product_trial("one nameless taught: itself", 1, select(held_out, [name]))
            yield store.product_trial("one nameless taught: the others", 0.5, draw(held_out, MAX_FOREIGN_PHOTOS))

    def _shops_after_sales(self, fruit: str) -> Iterator[Trial]:
        """Yield the trials of the large shop, once a few of its products have photos from its own platter."""

        def shop(taught: Photos) -> SimulatedStore:
            return SimulatedStore(self.shop, taught, "zh", SHOP_PRODUCTS)

        early = []
        late = []
        for photos in group_by_name(self.bagged).values():
            early += photos[:25]
            late += photos[30:]  # the gap keeps one burst from being in both
        store = shop(sample(early, dict.fromkeys(BAG_PRODUCTS, 16)))
        yield store.kind_trial("after sales", 4, late)
        yield store.kind_trial("after sales: loose", 0.2, self.loose)
        yield store.kind_trial("after sales: plate", 0.2, self.plate)
        yield store.foreign_trial("foreign: on the taught tray", 0.5, self.foreign_on_tray)

        store = shop(sample(self.bagged, {fruit: 9}))
        others = set(BAG_PRODUCTS) - {fruit}
        yield store.kind_trial("one taught in bags: itself loose", 0.1, select(self.loose, [fruit]))
        yield store.kind_trial("one taught in bags: others bagged", 1.5, select(self.bagged, others))
        yield store.kind_trial("one taught in bags: others loose", 0.3, select(self.loose, others))

        nameless = [SHOP_PRODUCTS[fruit]]
        store = SimulatedStore(self.shop, sample(early, {fruit: 5}), "zh", SHOP_PRODUCTS, nameless)
        as_product = [replace(photo, name=nameless[0]) for photo in select(late, [fruit])]
        yield store.product_trial("one nameless taught in bags", 0.3, as_product)
        yield store.kind_trial("one nameless taught in bags: others", 1, select(late, others))

        taught = set(rng.choice(list(SHOP_PRODUCTS), 4, replace=False))
        store = shop(select(self.plate, taught))
        yield store.kind_trial(
            "four taught on the plate: others", 1.5, select(self.plate, SHOP_PRODUCTS.keys() - taught)
        )


# The fit

Groups = Mapping[str, list[Trial]]  # by title


def log_loss(evidence: Evidence, is_right: np.ndarray, weights: ScoringWeights) -> np.ndarray:
    log_p = log_probabilities(evidence, weights)
    if is_right.any():
        return -logsumexp(np.where(is_right, log_p, -np.inf), 1)
    return -np.log(np.maximum(1 - np.exp(log_p).sum(1), 1e-12))


def fit_weights(groups: Groups) -> ScoringWeights:
    """Return the weights with the least loss.

    Two are not fitted. The photos show mostly kinds with many varieties, so a fit would raise `count_exponent` until
    two dozen pears crowded out a lone quince. And no product here has a wrong kind, which `fade` is there for.
    """
    start = np.array(astuple(WEIGHTS))
    scale = 0.3 * np.abs(start) + 0.05

    def to_weights(scaled_values: np.ndarray) -> ScoringWeights:
        weights = ScoringWeights(*(scaled_values * scale).tolist())
        return replace(weights, count_exponent=WEIGHTS.count_exponent, fade=WEIGHTS.fade)

    def total_loss(scaled_values: np.ndarray) -> float:
        weights = to_weights(scaled_values)
        total = 0.0
        for trials in groups.values():
            losses = [log_loss(trial.evidence, trial.is_right, weights) for trial in trials]
            if all(trial.suits_backbone for trial in trials):
                losses += [log_loss(trial.backbone_evidence, trial.is_right, weights) for trial in trials]
            photo_count = sum(len(trial.is_right) for trial in trials)
            total += trials[0].weight * np.concatenate(losses).sum() / photo_count
        return total

    result = minimize(total_loss, start / scale, method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 12})
    print(f"loss {result.fun:.3f}")
    return ScoringWeights(*(float(f"{value:.3g}") for value in astuple(to_weights(result.x))))


def score(trial: Trial, log_p: np.ndarray) -> np.ndarray:
    """Return for each photo whether it is right first, whether among four kinds, and whether those are sure."""
    kinds = trial.evidence.kinds
    rows = []
    for probabilities, is_right in zip(np.exp(log_p), trial.is_right, strict=True):
        p_kinds = np.bincount(kinds, probabilities)
        best_kinds = np.argsort(-p_kinds)[:4]
        first = np.argmax(np.where(kinds == best_kinds[0], probabilities, -1))
        is_offered = np.isin(kinds[is_right], best_kinds).any()
        rows.append([is_right[first], is_offered, p_kinds[best_kinds].sum() >= MIN_SURE_PROBABILITY])
    return np.array(rows)


def print_results(groups: Groups, weights: ScoringWeights) -> None:
    print(weights)
    print(f"{'':34}{'as served':>21}{'backbone alone':>21}\n{'':34}{'  top-1  top-4   sure' * 2}  second run")
    for title, trials in groups.items():
        rows = []
        for trial in trials:
            alone = log_probabilities(trial.backbone_evidence, weights)
            runs_second = is_in_doubt(trial.backbone_evidence, weights)[:, np.newaxis]
            served = np.where(runs_second, log_probabilities(trial.evidence, weights), alone)
            rows.append(np.hstack([score(trial, served), score(trial, alone), runs_second]))
        print(f"{title:34}" + "".join(f"{share:7.1%}" for share in np.vstack(rows).mean(0)))


def main() -> None:
    groups = defaultdict(list)
    for trial in Simulation(data_parser(__doc__).parse_args().data).trials():
        groups[trial.title].append(trial)
    print_results(groups, fit_weights(groups))


if __name__ == "__main__":
    main()
