"""Fits the constants of models/classifier/scoring.py, and prints them. It reads no test photo.

It makes up many stores, with none, five or all photos a product, and minimises the log loss over them.
"""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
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
from models.classifier.scoring import BAG_FILM, BELONGING, MIXING, Evidence, belonging, scores
from models.images import INPUT_SIZE, decode_photo, encode_photo, network_input, resize
from models.pretrained import pretrained_version

ALL = 1000
random = np.random.default_rng(0)


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    embedding: Embedding
    views: Descriptors | None


@dataclass(frozen=True)
class Trial:
    title: str
    weight: float
    evidence: Evidence
    right: np.ndarray  # photos × appearances; all false for what the store does not sell


def load(backbone: Backbone, folder: Path, how: str = "plain") -> list[Photo]:
    def embed(path: Path) -> Photo:
        pixels = decode_photo(path.read_bytes())
        if how == "taught":
            views, embedding = embed_views(backbone, decode_photo(encode_photo(pixels)))
            return Photo(path.parent.name, embedding, views)
        if how == "corner":  # of a photo of a tray: mostly an empty platter
            height, width = pixels.shape[:2]
            corners = [
                pixels[y : y + height // 3, x : x + width // 3]
                for y in (0, -height // 3 - 1)
                for x in (0, -width // 3 - 1)
            ]
            pixels = min(corners, key=lambda corner: corner.std())
        return Photo(path.parent.name, backbone.embed(make_views(pixels)[-1] if how == "bagged" else pixels), None)

    saved = (
        cache_folder()
        / f"calibration-{backbone.version.cache_key}-{FEATURE_VERSION}-{folder.parent.name}-{folder.name}-{how}"
    )
    if not saved.exists():
        saved.write_bytes(pickle.dumps(list(parallel_map(embed, find_photos(folder)[:: 3 if how == "bagged" else 1]))))
    return pickle.loads(saved.read_bytes())


def intruders(backbone: Backbone, scenes: Path, things: list[Path]) -> list[Photo]:
    """Things that are not produce, pasted over the goods on a platter that the store knows."""

    def embed(pair: tuple[Path, Path]) -> Photo:
        scene, thing = (network_input(decode_photo(path.read_bytes())) for path in pair)
        y, x = np.clip(find_goods_centre(scene) * INPUT_SIZE, 56, INPUT_SIZE - 56).astype(int)
        inside = np.hypot(*np.mgrid[-56:56, -56:56]) < 56
        scene[y - 56 : y + 56, x - 56 : x + 56][inside] = resize(thing[28:-28, 28:-28], 112, 112)[inside]
        return Photo("", backbone.embed(scene), None)

    return list(parallel_map(embed, zip(cycle(find_photos(scenes)), things)))


def split_by_looks(photos: list[Photo], parts: int) -> list[list[Photo]]:
    """The training photos come in bursts. Held-out photos must look unlike the rest, as another day's do."""
    split = [[] for _ in range(parts)]
    for number, group in enumerate(by_name(photos).values()):
        features = np.array([photo.embedding.feature for photo in group])
        order = np.argsort(np.linalg.svd(features - features.mean(0), full_matrices=False)[0][:, 0])
        for part, indexes in enumerate(np.array_split(order, parts)):
            split[(part + number) % parts] += [group[index] for index in indexes]
    return split


def by_name(photos: list[Photo]) -> dict[str, list[Photo]]:
    groups = defaultdict(list)
    for photo in photos:
        groups[photo.name].append(photo)
    return groups


def draw(photos: list[Photo], counts: dict[str, int]) -> list[Photo]:
    groups = by_name(photos)
    return [groups[name][i] for name, count in counts.items() for i in random.permutation(len(groups[name]))[:count]]


def trials(data: Path) -> Iterator[Trial]:
    backbone = Backbone(pretrained_version(), threads=1)
    classes = grocery_classes(data)
    everything, produce = (
        [row["name"] for row in classes],
        [row["name"] for row in classes if row["produce"] == "yes"],
    )
    coarse = {row["name"]: row["coarse"].lower() for row in classes}
    train, val = load(backbone, data / "grocery/train", "taught"), load(backbone, data / "grocery/val")
    loose, bagged = (load(backbone, data / f"bags/train-{each}", "taught") for each in ("loose", "bagged"))
    plate = load(backbone, data / "plate/teach", "taught")
    empty, dishes = load(backbone, data / "bags/train-loose", "corner"), load(backbone, data / "dishes/train")
    cartons = [each for each in train if each.name not in produce]
    bagged_cartons = [each for each in load(backbone, data / "grocery/train", "bagged") if each.name not in produce]
    others = {
        "empty platter": empty,
        "dishes": dishes[::3],
        "cartons": cartons[::3],
        "cartons in a bag": bagged_cartons,
    }

    things = find_photos(data / "dishes/train")[::7] + find_photos(data / "grocery/train/Arla-Standard-Milk")
    on_tray, on_plate = (intruders(backbone, data / each, things) for each in ("bags/train-loose", "plate/teach"))

    def store(names, taught, misnamed=()):
        products = [replace(each, kind="none") if each.name in misnamed else each for each in products_named(names)]
        codes, moments = {each.name: each.code for each in products}, Moments()
        moments.add([(codes.get(each.name) or codes[BAG_PRODUCTS[each.name]], each.views) for each in taught])
        classifier = fit_products(products, "en", moments)
        shown = [names[int(group[0]) - 1] for group in classifier.products]

        def trial(title, weight, photos, foreign=False):
            right = np.array([[photo.name in (name, coarse.get(name)) for name in shown] for photo in photos])
            keep = np.ones(len(photos), bool) if foreign else right.any(1)
            each = [classifier.evidence(photo.embedding) for photo, kept in zip(photos, keep, strict=True) if kept]
            parts = {
                part: np.array([getattr(one, part) for one in each], np.float32)
                for part in ("mass", "similarity", "produce", "film")
            }
            return Trial(title, weight, replace(each[0], **parts), right[keep] & (not foreign))

        return trial

    def with_others(trial):
        return (trial(title, 0.5, photos, foreign=True) for title, photos in others.items())

    def named(photos, names):
        return [photo for photo in photos if photo.name in names]

    yield store(everything, train)("all photos", 1, val)
    for taught, title in ([], "names"), (named(train, produce), "taught"):
        trial = store(produce, taught)
        yield from (trial(f"{title}: bagged", 0.4, bagged), trial(f"{title}: loose", 0.3, loose), *with_others(trial))
    yield store(produce, [])("names", 1, train)
    trial = store(list(by_name(plate)), [])
    yield from (trial("names: plate", 0.3, plate), *with_others(trial))
    trial = store(list(BAG_PRODUCTS), loose[::15])
    yield from (trial("three taught on the tray", 0.2, bagged), *with_others(trial))

    yield from (trial("three taught on the tray: loose", 0.5, loose), trial("intruder, few", 1, on_tray, foreign=True))
    yield store(list(by_name(plate)), plate)("intruder, few", 1, on_plate, foreign=True)

    parts = split_by_looks(train, 3)
    for held_out, fruit in zip(parts, BAG_PRODUCTS, strict=True):
        rest = [photo for part in parts if part is not held_out for photo in part]
        yield store(everything, rest)("all photos, other looks", 1, held_out)
        yield store(everything, draw(train, dict.fromkeys(everything, 5)))("five photos", 1, val)
        yield store(everything, draw(rest, dict.fromkeys(everything, 5)))("five photos, other looks", 1, held_out)
        few = set(random.choice(everything, 14, replace=False))
        trial = store(everything, draw(rest, {name: 5 if name in few else ALL for name in everything}))
        yield from (
            trial("five among many", 1, held_out),
            trial("five among many: the five", 0.15, named(held_out, few)),
        )
        for pool, tested in (train, val), (rest, held_out):
            counts = {name: random.choice([0, 1, 5, ALL], p=[0.35, 0.1, 0.25, 0.3]) for name in produce}
            misnamed = [name for name in produce if counts[name] >= 5][::6]
            trial = store(produce, draw(pool, counts), misnamed)
            yield from (trial("mixed", 2, tested), *with_others(trial))
        yield trial("mixed: taught, of no kind", 0.15, named(held_out, misnamed))
        untaught = set(random.choice(produce, 5, replace=False))
        yield store(produce, named(train, set(produce) - untaught))("few untaught", 0.15, named(train, untaught))
        for size in 1, 2, 6:
            counts = dict.fromkeys(random.choice(produce, size, replace=False), random.choice([5, ALL]))
            trial = store(produce, draw(rest, counts))
            yield from (trial("few taught", 1, held_out), trial("few taught: those", 0.2, named(held_out, counts)))
        early = [photo for group in by_name(bagged).values() for photo in group[:50]]
        late = [photo for group in by_name(bagged).values() for photo in group[60:]]
        trial = store(produce, named(train, produce) + draw(early, dict.fromkeys(BAG_PRODUCTS, 16)))
        yield from (trial("after sales", 0.5, late), trial("intruder, many", 0.5, on_tray, foreign=True))
        yield from with_others(trial)
        for taught in [], named(train, produce):
            trial = store(produce, taught + draw(bagged, {fruit: 16}))
            yield trial("after sales of another fruit", 0.5, named(bagged, set(BAG_PRODUCTS) - {fruit}))


def tuned(start, loss, groups):
    """Each title counts by its weight, however many photos it has."""

    def total(values):
        constants = type(start)(*map(float, values * scale))
        return sum(each[0].weight * np.concatenate([loss(one, constants) for one in each]).mean() for each in groups)

    scale = np.abs(astuple(start)) + 0.1
    result = minimize(total, astuple(start) / scale, method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 40})
    print(f"loss {result.fun:.3f}")
    return type(start)(*(float(f"{value:.3g}") for value in result.x * scale))


def main() -> None:
    groups = defaultdict(list)
    for trial in trials(data_parser(__doc__).parse_args().data):
        groups[trial.title].append(trial)

    def ranking_loss(trial, mixing):
        log_odds = scores(trial.evidence, mixing)
        return logsumexp(log_odds, 1) - logsumexp(np.where(trial.right, log_odds, -1e3), 1)

    def belonging_loss(trial, weights):
        return -log_expit(np.where(trial.right.any(1), 1, -1) * belonging(trial.evidence, weights, mixing)[:, 0])

    mixing = tuned(MIXING, ranking_loss, [each for each in groups.values() if each[0].right.any()])
    weights = tuned(BELONGING, belonging_loss, list(groups.values()))
    print(mixing, weights, f"{'':34} top-1  top-4  belongs  in a bag", sep="\n")
    for title, each in groups.items():
        tiles = [np.take_along_axis(one.right, np.argsort(-scores(one.evidence, mixing))[:, :4], 1) for one in each]
        first, offered = (np.concatenate([one[:, :count].any(1) for one in tiles]).mean() for count in (1, 4))
        belongs = np.concatenate([belonging(one.evidence, weights, mixing) > 0 for one in each]).mean()
        bag = np.concatenate([one.evidence.film > BAG_FILM for one in each]).mean()
        print(f"{title:34}{first:7.1%}{offered:7.1%}{belongs:8.1%}{bag:9.1%}")


if __name__ == "__main__":
    main()
