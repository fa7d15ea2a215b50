"""Finds labels that have nothing to do with their photos.

Comparing two recognisers cannot: on such labels both only guess, and either may guess better.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import fmean

import numpy as np

from models.classifier.moments import Descriptors
from training.data.split import unit_rows
from training.job import Job, Split

LEAST_ASKED, MOST_ASKED = 6, 1000  # photos of one source
ALWAYS_ENOUGH = 0.9


def randomly_labelled(job: Job, split: Split, views: Mapping[str, Descriptors]) -> list[str]:
    """The sources where a photo's nearest one, of another group, has its label hardly more often than by chance."""
    photos = sorted((*split.trained, *split.held_out), key=lambda photo: photo.id)
    goods = unit_rows([views[photo.id][0] for photo in photos])
    classes = np.array([job.class_of(photo.product) for photo in photos])
    groups = np.array([split.groups[photo.id] for photo in photos])
    in_class, in_group = Counter(classes), Counter(groups)
    asked = defaultdict[str, list[int]](list)
    for at, photo in enumerate(photos):
        if in_class[classes[at]] > in_group[groups[at]] and len(asked[photo.source]) < MOST_ASKED:
            asked[photo.source].append(at)

    def is_random(rows: list[int]) -> bool:
        likeness = np.where(groups[rows, None] == groups, -1, goods[rows] @ goods.T)
        agreement = np.mean(classes[likeness.argmax(1)] == classes[rows])
        own = [(in_class[classes[at]], in_group[groups[at]]) for at in rows]
        chance = fmean((of_class - of_group) / (len(photos) - of_group) for of_class, of_group in own)
        luck = 3 * (chance * (1 - chance) / len(rows)) ** 0.5
        return bool(agreement < min(ALWAYS_ENOUGH, chance + max((1 - chance) / 4, luck)))

    return [source for source, rows in asked.items() if len(rows) >= LEAST_ASKED and is_random(rows)]
