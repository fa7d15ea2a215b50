"""The feature cache and the photo index give the same results whatever damage their files suffer."""

import random
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from kiosk.recognition.cache_database import open_or_rebuild
from kiosk.recognition.feature_cache import FeatureCache
from kiosk.recognition.photo_index import PhotoIndex
from models.classifier.descriptors import VIEWS_PER_PHOTO, Moments
from models.heads.hashing import PhotoCodes
from testkit.damage import DAMAGE, flip_bit, overwrite

PAGE_BYTES = 4096
PRODUCT_COUNT = 3
RNG = np.random.default_rng(0)
# Each is an example's id, its product's code and its views.
PHOTOS = [
    (f"{number:064x}", str(number % PRODUCT_COUNT), RNG.integers(-99, 99, (VIEWS_PER_PHOTO, 32), np.int8))
    for number in range(60)
]


def update_features(photos, database):
    """Make the feature cache hold these photos, and return its counts, sums and scatter matrix."""
    cache = FeatureCache(database)
    wanted = {(example_id, product) for example_id, product, _ in photos}
    cached = cache.labels()
    if cached - wanted:
        cache.remove([example_id for example_id, _ in cached - wanted])
    new = [(example_id, product, views) for example_id, product, views in photos if (example_id, product) not in cached]
    if new:
        cache.add(new)
    sums = {code: total.tobytes() for code, total in cache.moments.sums.items()}
    return cache.moments.photos, sums, cache.moments.scatter.tobytes()


def update_index(photos, database):
    """Make the photo index hold these photos, and return the results of a search under each label."""
    index = PhotoIndex(database)
    wanted = {name: PhotoCodes({int(label): views.tobytes()[:8]}, views.tobytes()) for name, label, views in photos}
    indexed = index.numbers()
    if gone := [number for name, number in indexed.items() if name not in wanted]:
        index.remove(gone)
    if new := {name: codes for name, codes in wanted.items() if name not in indexed}:
        index.add(new)
    _, _, query_views = PHOTOS[0]
    query = PhotoCodes(dict.fromkeys(range(PRODUCT_COUNT), bytes(8)), query_views.tobytes())
    return [sorted(index.search(label, query, 100)) for label in range(PRODUCT_COUNT)]


def damage_database(file, seed):
    """Damage the file in each usual way for the first seeds, and at a random place for the rest."""
    rng = random.Random(seed)
    content = file.read_bytes()
    used_offsets = [offset for offset, byte in enumerate(content) if byte]
    if seed < len(DAMAGE):
        list(DAMAGE.values())[seed](file)
    elif seed % 3 == 0:
        flip_bit(file, rng.choice(used_offsets))
    elif seed % 3 == 1:  # a page's header, or its list of rows
        flip_bit(file, rng.randrange(0, len(content), PAGE_BYTES) + rng.randrange(24))
    else:
        overwrite(file, rng.choice([bytes(64), b"\xff" * 64, rng.randbytes(64)]), rng.choice(used_offsets))


@pytest.mark.parametrize("update", [update_features, update_index])
def test_no_damage_to_a_cache_changes_a_result(update, tmp_path):
    intact = tmp_path / "intact.sqlite"
    open_or_rebuild(intact, partial(update, PHOTOS[:50]))
    remove_ten_and_add_ten = partial(update, PHOTOS[10:])
    expected = open_or_rebuild(tmp_path / "expected.sqlite", remove_ten_and_add_ten)
    for seed in range(40):
        file = shutil.copyfile(intact, tmp_path / "cache.sqlite")
        damage_database(file, seed)
        assert open_or_rebuild(file, remove_ten_and_add_ten) == expected, seed


def write_features_of_release_0_4_0(file):
    """Write a feature cache without checksums, and return its moments."""
    moments = Moments()
    moments.add([(product, views) for _, product, views in PHOTOS])
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.executescript("""
            CREATE TABLE photos (
                example TEXT NOT NULL, product TEXT NOT NULL, views BLOB NOT NULL, PRIMARY KEY (example, product));
            CREATE TABLE sums (
                product TEXT NOT NULL, photos INTEGER NOT NULL, sum BLOB NOT NULL, PRIMARY KEY (product));
            CREATE TABLE scatter (matrix BLOB NOT NULL);
        """)
        connection.executemany("INSERT INTO photos VALUES (?, ?, ?)", PHOTOS)
        connection.executemany("INSERT INTO sums VALUES (?, 20, ?)", moments.sums.items())
        connection.execute("INSERT INTO scatter VALUES (?)", [moments.scatter])
    return moments


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_features_of_release_0_4_0_are_kept_if_they_are_intact(tmp_path, is_damaged):
    file = tmp_path / "features.sqlite"
    moments = write_features_of_release_0_4_0(file)
    if is_damaged:
        _, _, views = PHOTOS[7]
        flip_bit(file, file.read_bytes().index(views.tobytes()))
    example_ids = {example_id for example_id, _, _ in PHOTOS}

    cached = open_or_rebuild(file, lambda database: FeatureCache(database).views(example_ids))
    assert cached.keys() == (set() if is_damaged else example_ids)
    _, _, scatter = open_or_rebuild(file, partial(update_features, PHOTOS))
    assert scatter == moments.scatter.tobytes()
