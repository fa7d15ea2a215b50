"""Which photos are held out. Near-duplicates, and the shots of one sitting, stay on one side."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from models.backbone.preprocess import resize
from models.backbone.session import Floats, in_parallel
from models.classifier.moments import Descriptors
from training.job import Job, Photo, Split

HELD_OUT = 0.2
LEAST_SCORED = 3  # photos of a product
# Near-duplicates are this alike both to the network and pixel by pixel. Either alone joins a whole product.
SAME_GOODS, SAME_PICTURE = 0.88, 0.87


def by_class(job: Job, photos: Sequence[Photo]) -> dict[str, list[Photo]]:
    classes = defaultdict(list)
    for photo in photos:
        classes[job.class_of(photo.product)].append(photo)
    return classes


def evenly(job: Job, most: int) -> list[Photo]:
    """No more than `most`, taken from the products in turn."""
    turns = zip_longest(*by_class(job, sorted(job.photos, key=lambda photo: photo.id)).values())
    return sorted(islice(filter(None, chain.from_iterable(turns)), most), key=lambda photo: photo.id)


def split(job: Job, photos: Sequence[Photo], views: Mapping[str, Descriptors], seed: int) -> Split:
    random, groups, held = np.random.default_rng(seed), dict[str, int](), set[str]()
    for _, own in sorted(by_class(job, photos).items()):
        goods = unit_rows([views[photo.id][0] for photo in own])
        group_of = _groups(own, goods)
        groups |= {photo.id: len(groups) + int(group) for photo, group in zip(own, group_of, strict=True)}
        learned = {group for photo, group in zip(own, group_of, strict=True) if photo.id in job.live_trained_on}
        chosen = _held_groups(group_of, goods, learned, random) if len(own) >= LEAST_SCORED else []
        held |= {photo.id for photo, group in zip(own, group_of, strict=True) if group in chosen}
    return Split([each for each in photos if each.id not in held], [each for each in photos if each.id in held], groups)


def unit_rows(rows: Sequence[NDArray[np.generic]]) -> Floats:
    matrix = np.array(rows, np.float32)
    units: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-6)
    return units


def _groups(photos: Sequence[Photo], goods: Floats) -> NDArray[np.int64]:
    """Each photo's group, named by one of its photos' places."""

    def thumbnail(photo: Photo) -> Floats:
        small = resize(photo.pixels(), 12, 12).astype(np.float32)
        centred: Floats = (small - small.mean((0, 1))).ravel()
        return centred

    pictures, batches = unit_rows(list(in_parallel(thumbnail, photos))), np.array([each.batch for each in photos])
    group_of = np.arange(len(photos))
    for at, batch in enumerate(batches):
        joined = (goods @ goods[at] > SAME_GOODS) & (pictures @ pictures[at] > SAME_PICTURE)
        joined |= (batches == batch) & bool(batch)
        group_of[np.isin(group_of, group_of[joined])] = group_of[at]
    return group_of


def _held_groups(
    group_of: NDArray[np.int64], goods: Floats, learned: Collection[int], random: np.random.Generator
) -> list[int]:
    """A group and those most like it. They stand for another day's goods, as photos drawn singly would not."""
    sizes = np.bincount(group_of)
    spare = [int(group) for group in np.flatnonzero(sizes) if 2 * sizes[group] <= len(group_of)]
    spare = [group for group in spare if group not in learned] or spare
    if not spare:
        return []
    wanted, middles = HELD_OUT * len(group_of), unit_rows([goods[group_of == group].sum(0) for group in spare])
    small = np.flatnonzero(sizes[spare] <= max(sizes[spare].min(), 1.5 * wanted))
    chosen: list[int] = []
    for group in np.array(spare)[np.argsort(-(middles @ middles[random.choice(small)]), kind="stable")]:
        if not chosen or sizes[chosen].sum() + sizes[group] / 2 <= wanted:
            chosen.append(int(group))
    return chosen
