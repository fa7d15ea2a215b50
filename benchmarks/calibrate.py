"""Fits the weights of models/classifier/scoring.py, and prints them. It reads no test photo.

It simulates many stores, with none, five or all photos a product. A *trial* shows some photos to one such store. The
weights minimise the log loss over all trials, in which each title counts by its weight, however many photos it has.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import astuple, dataclass, replace
from enum import StrEnum
from itertools import cycle
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logsumexp

from benchmarks.data import BAG_PRODUCTS, grocery_classes, products_named
from benchmarks.harness import data_parser
from kiosk.recognition.fitting import fit_products
from kiosk.recognition.folders import find_photos
from models.backbone import Backbone, Embedding, parallel_map
from models.cache import cache_folder
from models.classifier.augment import find_goods_centre
from models.classifier.descriptors import FEATURE_VERSION, Descriptors, Moments, embed_views, make_views
from models.classifier.scoring import (
    BAG_THRESHOLD,
    IN_CATALOG_WEIGHTS,
    RANKING_WEIGHTS,
    Evidence,
    InCatalogWeights,
    RankingWeights,
    appearance_logits,
    in_catalog_logit,
)
from models.images import INPUT_SIZE, Pixels, decode_photo, encode_photo, load_photo, network_input, resize
from models.pretrained import pretrained_version

ALL_PHOTOS = 1000  # more than any product has
FOREIGN_RADIUS = 56  # pixels
FOREIGN_MARGIN = 28

rng = np.random.default_rng(0)


# The photos


class Preparation(StrEnum):
    """What is done to a photo before it is embedded."""

    PLAIN = "plain"
    TAUGHT = "taught"  # it is stored as teaching would, and gets its views
    CORNER = "corner"  # its plainest corner, which on a tray is mostly empty platter
    BAGGED = "bagged"  # its view in a drawn bag; only every third photo is taken


@dataclass(frozen=True, eq=False)
class EmbeddedPhoto:
    """A photo's class name and embedding, and its views if it can be taught."""

    name: str
    embedding: Embedding
    views: Descriptors | None = None


Photos = list[EmbeddedPhoto]


def embed_folder(backbone: Backbone, folder: Path, preparation: Preparation = Preparation.PLAIN) -> Photos:
    """Embed a folder's photos, or load the result of an earlier run."""

    def embed(path: Path) -> EmbeddedPhoto:
        pixels = load_photo(path)
        if preparation is Preparation.TAUGHT:
            views, embedding = embed_views(backbone, decode_photo(encode_photo(pixels)))
            return EmbeddedPhoto(path.parent.name, embedding, views)
        if preparation is Preparation.CORNER:
            pixels = plainest_corner(pixels)
        elif preparation is Preparation.BAGGED:
            *_, pixels = make_views(pixels)
        return EmbeddedPhoto(path.parent.name, backbone.embed(pixels))

    key = f"{backbone.version.cache_key}-{FEATURE_VERSION}-{folder.parent.name}-{folder.name}-{preparation}"
    cached = cache_folder() / f"calibration-{key}.pickle"
    if not cached.exists():
        step = 3 if preparation is Preparation.BAGGED else 1
        cached.write_bytes(pickle.dumps(list(parallel_map(embed, find_photos(folder)[::step]))))
    return pickle.loads(cached.read_bytes())


def plainest_corner(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    corners = []
    for top in (0, -height // 3 - 1):
        for left in (0, -width // 3 - 1):
            corners.append(pixels[top : top + height // 3, left : left + width // 3])
    return min(corners, key=np.std)


def embed_foreign_objects(backbone: Backbone, scenes: Path, objects: list[Path]) -> Photos:
    """Paste things that are not produce over the goods on a platter that the store knows, and embed the results."""
    radius = FOREIGN_RADIUS
    disc = np.hypot(*np.mgrid[-radius:radius, -radius:radius]) < radius

    def embed(files: tuple[Path, Path]) -> EmbeddedPhoto:
        scene, foreign = (network_input(load_photo(file)) for file in files)
        middle = foreign[FOREIGN_MARGIN:-FOREIGN_MARGIN, FOREIGN_MARGIN:-FOREIGN_MARGIN]
        y, x = np.clip(find_goods_centre(scene) * INPUT_SIZE, radius, INPUT_SIZE - radius).astype(int)
        scene[y - radius : y + radius, x - radius : x + radius][disc] = resize(middle, 2 * radius, 2 * radius)[disc]
        return EmbeddedPhoto("", backbone.embed(scene))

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


class SimulatedStore:
    """A classifier for some product names, taught with some photos."""

    def __init__(self, names: list[str], taught: Photos, coarse_names: dict[str, str], kindless: Collection[str]):
        products = [
            replace(product, kind="none") if product.name in kindless else product for product in products_named(names)
        ]
        code_of = {product.name: product.code for product in products}
        moments = Moments()
        moments.add([(code_of.get(photo.name) or code_of[BAG_PRODUCTS[photo.name]], photo.views) for photo in taught])
        self._classifier = fit_products(products, "en", moments)
        name_of = {product.code: product.name for product in products}
        appearance_names = [name_of[codes[0]] for codes in self._classifier.products]
        self._right_names = [(name, coarse_names.get(name)) for name in appearance_names]

    def trial(self, title: str, weight: float, photos: Photos) -> Trial:
        """Show it those of the photos that are of its products."""
        is_right = np.array([self._right_appearances(photo) for photo in photos])
        is_sold = is_right.any(1)
        shown = [photo for photo, sold in zip(photos, is_sold, strict=True) if sold]
        return Trial(title, weight, self._evidence(shown), is_right[is_sold])

    def foreign_trial(self, title: str, weight: float, photos: Photos) -> Trial:
        """Show it photos that are of none of its products."""
        is_right = np.zeros((len(photos), len(self._right_names)), bool)
        return Trial(title, weight, self._evidence(photos), is_right)

    def _right_appearances(self, photo: EmbeddedPhoto) -> list[bool]:
        return [photo.name in names for names in self._right_names]

    def _evidence(self, photos: Photos) -> Evidence:
        singles = [self._classifier.evidence(photo.embedding) for photo in photos]
        stacked = {}
        for field in ("p_classes", "similarity", "p_produce", "p_film"):
            stacked[field] = np.array([getattr(single, field) for single in singles], np.float32)
        return replace(singles[0], **stacked)


class Simulation:
    """The embedded photo sets, and the trials that are made of them."""

    def __init__(self, data: Path) -> None:
        backbone = Backbone(pretrained_version(), threads=1)
        classes = grocery_classes(data)
        self.all_names = [row["name"] for row in classes]
        self.produce = [row["name"] for row in classes if row["produce"] == "yes"]
        self.coarse_names = {row["name"]: row["coarse"].lower() for row in classes}

        self.train = embed_folder(backbone, data / "grocery/train", Preparation.TAUGHT)
        self.validation = embed_folder(backbone, data / "grocery/val")
        self.loose = embed_folder(backbone, data / "bags/train-loose", Preparation.TAUGHT)
        self.bagged = embed_folder(backbone, data / "bags/train-bagged", Preparation.TAUGHT)
        self.plate = embed_folder(backbone, data / "plate/teach", Preparation.TAUGHT)

        cartons = set(self.all_names) - set(self.produce)
        self.not_produce = {
            "empty platter": embed_folder(backbone, data / "bags/train-loose", Preparation.CORNER),
            "dishes": embed_folder(backbone, data / "dishes/train")[::3],
            "cartons": select(self.train, cartons)[::3],
            "cartons in a bag": select(embed_folder(backbone, data / "grocery/train", Preparation.BAGGED), cartons),
        }
        objects = find_photos(data / "dishes/train")[::7] + find_photos(data / "grocery/train/Arla-Standard-Milk")
        self.foreign_on_tray = embed_foreign_objects(backbone, data / "bags/train-loose", objects)
        self.foreign_on_plate = embed_foreign_objects(backbone, data / "plate/teach", objects)

    def trials(self) -> Iterator[Trial]:
        yield from self._fixed_stores()
        folds = split_into_folds(self.train, len(BAG_PRODUCTS))
        for held_out, fruit in zip(folds, BAG_PRODUCTS, strict=True):
            rest = []
            for fold in folds:
                if fold is not held_out:
                    rest += fold
            yield from self._fully_taught_stores(rest, held_out)
            yield from self._partly_taught_stores(rest, held_out)
            yield from self._stores_after_sales(fruit)

    def _store(self, names: list[str], taught: Photos, kindless: Collection[str] = ()) -> SimulatedStore:
        return SimulatedStore(names, taught, self.coarse_names, kindless)

    def _not_produce(self, store: SimulatedStore) -> Iterator[Trial]:
        for title, photos in self.not_produce.items():
            yield store.foreign_trial(title, 0.5, photos)

    def _fixed_stores(self) -> Iterator[Trial]:
        """Yield the trials that involve no random draw."""
        yield self._store(self.all_names, self.train).trial("all photos", 1, self.validation)
        for title, taught in (("names", []), ("taught", select(self.train, self.produce))):
            store = self._store(self.produce, taught)
            yield store.trial(f"{title}: bagged", 0.4, self.bagged)
            yield store.trial(f"{title}: loose", 0.3, self.loose)
            yield from self._not_produce(store)
        yield self._store(self.produce, []).trial("names", 1, self.train)

        plate_names = list(group_by_name(self.plate))
        store = self._store(plate_names, [])
        yield store.trial("names: plate", 0.3, self.plate)
        yield from self._not_produce(store)

        store = self._store(list(BAG_PRODUCTS), self.loose[::15])
        yield store.trial("three taught on the tray", 0.2, self.bagged)
        yield from self._not_produce(store)
        yield store.trial("three taught on the tray: loose", 0.5, self.loose)
        yield store.foreign_trial("foreign object, few taught", 1, self.foreign_on_tray)
        yield self._store(plate_names, self.plate).foreign_trial("foreign object, few taught", 1, self.foreign_on_plate)

    def _fully_taught_stores(self, rest: Photos, held_out: Photos) -> Iterator[Trial]:
        """Yield the trials of stores in which every product has photos."""
        names = self.all_names
        five_each = dict.fromkeys(names, 5)
        yield self._store(names, rest).trial("all photos, held out", 1, held_out)
        yield self._store(names, sample(self.train, five_each)).trial("five photos", 1, self.validation)
        yield self._store(names, sample(rest, five_each)).trial("five photos, held out", 1, held_out)
        newcomers = set(rng.choice(names, 14, replace=False))
        store = self._store(names, sample(rest, {name: 5 if name in newcomers else ALL_PHOTOS for name in names}))
        yield store.trial("five among many", 1, held_out)
        yield store.trial("five among many: the five", 0.15, select(held_out, newcomers))

    def _partly_taught_stores(self, rest: Photos, held_out: Photos) -> Iterator[Trial]:
        """Yield the trials of stores in which only some products have photos."""
        for pool, tested in ((self.train, self.validation), (rest, held_out)):
            counts = {name: rng.choice([0, 1, 5, ALL_PHOTOS], p=[0.35, 0.1, 0.25, 0.3]) for name in self.produce}
            kindless = [name for name in self.produce if counts[name] >= 5][::6]
            store = self._store(self.produce, sample(pool, counts), kindless)
            yield store.trial("mixed", 2, tested)
            yield from self._not_produce(store)
        yield store.trial("mixed: taught, of no kind", 0.15, select(held_out, kindless))

        untaught = set(rng.choice(self.produce, 5, replace=False))
        store = self._store(self.produce, select(self.train, set(self.produce) - untaught))
        yield store.trial("few untaught", 0.15, select(self.train, untaught))
        for taught_count in (1, 2, 6):
            names = rng.choice(self.produce, taught_count, replace=False)
            counts = dict.fromkeys(names, rng.choice([5, ALL_PHOTOS]))
            store = self._store(self.produce, sample(rest, counts))
            yield store.trial("few taught", 1, held_out)
            yield store.trial("few taught: those", 0.2, select(held_out, counts))

    def _stores_after_sales(self, fruit: str) -> Iterator[Trial]:
        """Yield the trials of stores that have learned bagged photos from 16 sales a fruit."""
        early = []
        late = []
        for photos in group_by_name(self.bagged).values():
            early += photos[:50]
            late += photos[60:]  # the gap keeps one burst from being in both
        taught_produce = select(self.train, self.produce)
        store = self._store(self.produce, taught_produce + sample(early, dict.fromkeys(BAG_PRODUCTS, 16)))
        yield store.trial("after sales", 0.5, late)
        yield store.foreign_trial("foreign object, many taught", 0.5, self.foreign_on_tray)
        yield from self._not_produce(store)
        for taught in ([], taught_produce):
            store = self._store(self.produce, taught + sample(self.bagged, {fruit: 16}))
            yield store.trial("after sales of another fruit", 0.5, select(self.bagged, set(BAG_PRODUCTS) - {fruit}))


# The fit


def fit_weights(start, loss: Callable[..., np.ndarray], groups: list[list[Trial]]):
    """Return the weights, of the same dataclass as `start`, that minimise `loss(trial, weights)`."""
    weights_type = type(start)
    scale = np.abs(astuple(start)) + 0.1

    def total_loss(scaled_values: np.ndarray) -> float:
        weights = weights_type(*(scaled_values * scale).tolist())
        total = 0.0
        for trials in groups:
            total += trials[0].weight * np.concatenate([loss(trial, weights) for trial in trials]).mean()
        return total

    result = minimize(total_loss, astuple(start) / scale, method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 40})
    print(f"loss {result.fun:.3f}")
    return weights_type(*(float(f"{value:.3g}") for value in result.x * scale))


def print_results(groups: dict[str, list[Trial]], ranking: RankingWeights, in_catalog: InCatalogWeights) -> None:
    print(ranking, in_catalog, f"{'':34}  top-1  top-4  in catalog  in a bag", sep="\n")
    for title, trials in groups.items():
        tiles = [np.argsort(-appearance_logits(trial.evidence, ranking))[:, :4] for trial in trials]
        hits = [np.take_along_axis(trial.is_right, order, 1) for trial, order in zip(trials, tiles, strict=True)]
        top1 = np.concatenate([hit[:, 0] for hit in hits]).mean()
        top4 = np.concatenate([hit.any(1) for hit in hits]).mean()
        accepted = np.concatenate([in_catalog_logit(trial.evidence, in_catalog, ranking) > 0 for trial in trials])
        in_bag = np.concatenate([trial.evidence.p_film > BAG_THRESHOLD for trial in trials])
        print(f"{title:34}{top1:7.1%}{top4:7.1%}{accepted.mean():12.1%}{in_bag.mean():10.1%}")


def main() -> None:
    groups = defaultdict(list)
    for trial in Simulation(data_parser(__doc__).parse_args().data).trials():
        groups[trial.title].append(trial)

    def ranking_loss(trial: Trial, weights: RankingWeights) -> np.ndarray:
        logits = appearance_logits(trial.evidence, weights)
        return logsumexp(logits, 1) - logsumexp(np.where(trial.is_right, logits, -1e3), 1)

    with_answers = [trials for trials in groups.values() if trials[0].is_right.any()]
    ranking = fit_weights(RANKING_WEIGHTS, ranking_loss, with_answers)

    def in_catalog_loss(trial: Trial, weights: InCatalogWeights) -> np.ndarray:
        logits = in_catalog_logit(trial.evidence, weights, ranking)[:, 0]
        return -log_expit(np.where(trial.is_right.any(1), logits, -logits))

    in_catalog = fit_weights(IN_CATALOG_WEIGHTS, in_catalog_loss, list(groups.values()))
    print_results(groups, ranking, in_catalog)


if __name__ == "__main__":
    main()
