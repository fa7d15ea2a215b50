import random
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from kiosk.recognition.cache_database import open_or_rebuild
from kiosk.recognition.feature_cache import FeatureCache
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.from_sales import learn_from_sales
from kiosk.recognition.photo_index import PhotoIndex
from kiosk.recognition.photo_search import find_similar
from kiosk.recognition.teaching import forget, teach
from kiosk.storage.ledger.entries import record_sale
from kiosk.storage.photos import (
    Example,
    ExampleSource,
    best_photos_file,
    example_photo,
    find_best_photos,
    read_examples,
    remove_examples,
)
from kiosk.storage.sale_photos import sale_photos
from kiosk.storage.schema import examples
from models.classifier.descriptors import VIEWS_PER_PHOTO, Moments
from models.errors import ModelError
from models.heads.hashing import PhotoHasher
from models.recogniser import Recogniser
from testkit.damage import DAMAGE, flip_bit, overwrite
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, PRODUCTS
from testkit.sales import make_sale, sell


class RememberingBackbone:
    """The real network, which need not run twice on one picture."""

    results = {}  # noqa: RUF012

    def __init__(self, backbone):
        self.version = backbone.version
        self.calls = 0
        self._backbone = backbone

    def embed(self, pixels):
        self.calls += 1
        key = hash(pixels.tobytes())
        if key not in self.results:
            self.results[key] = self._backbone.embed(pixels)
        return self.results[key]


@pytest.fixture
def fitter(store, backbone, tmp_path):
    fitter = Fitter(store, RememberingBackbone(backbone))
    save_scenes(tmp_path / "photos/Apples", "apple", range(3))
    teach(fitter, label_photos(tmp_path / "photos", PRODUCTS), "test")
    return fitter


def answer(fitter):
    return Recogniser(fitter.backbone, fitter.update_classifier()).recognise(scene("tomato"))


def cache_file(fitter, name):
    (file,) = fitter.store.folder.glob(f"cache/*/{name}")
    return file


def test_a_damaged_classifier_is_fitted_again(fitter):
    before = answer(fitter)
    for name in "0xFF", "one bit", "cut":
        DAMAGE[name](cache_file(fitter, "classifier.safetensors"))
        assert answer(fitter) == before, name


def test_damaged_features_are_embedded_again(fitter):
    before = answer(fitter)
    features = cache_file(fitter, "features.sqlite")
    with closing(sqlite3.connect(features)) as connection:
        (total,) = connection.execute("SELECT sum FROM sums").fetchone()
    flip_bit(features, features.read_bytes().index(total[-800:]) + 1)
    cache_file(fitter, "classifier.safetensors").unlink()
    assert answer(fitter) == before


def test_the_best_photos_are_chosen_again(fitter):
    before = best_photos_file(fitter.store).read_bytes()
    flip_bit(best_photos_file(fitter.store))
    fitter.update_classifier()
    assert best_photos_file(fitter.store).read_bytes() == before


def test_a_damaged_photo_index_is_made_again(fitter, tmp_path):
    (query,) = save_scenes(tmp_path / "query", "apple", [9])
    coder = PhotoHasher(fitter.backbone)
    before = find_similar(fitter.store, coder, query)
    (index,) = fitter.store.folder.glob("photos/codes-*.sqlite")
    with closing(sqlite3.connect(index)) as connection:
        (codes,) = connection.execute("SELECT codes FROM blocks").fetchone()
    flip_bit(index, index.read_bytes().index(codes))
    assert find_similar(fitter.store, coder, query) == before


RANDOM = np.random.default_rng(0)
VIEWS_OF = {f"{number:064x}": RANDOM.integers(-99, 99, (VIEWS_PER_PHOTO, 32), np.int8) for number in range(60)}
PHOTOS = [(example, str(number % 3), views) for number, (example, views) in enumerate(VIEWS_OF.items())]


def features_of(photos):
    def work(database):
        cache = FeatureCache(database)
        wanted = {photo[:2] for photo in photos}
        cached = cache.labels()
        if cached - wanted:
            cache.remove([example for example, _ in cached - wanted])
        if new := [photo for photo in photos if photo[:2] not in cached]:
            cache.add(new)
        sums = {code: total.tobytes() for code, total in cache.moments.sums.items()}
        return cache.moments.photos, sums, cache.moments.scatter.tobytes()

    return work


def nearest_of(photos):
    def work(database):
        index = PhotoIndex(database)
        wanted = {name: {int(label): views.tobytes()[:8]} for name, label, views in photos}
        known = index.numbers()
        if gone := [number for name, number in known.items() if name not in wanted]:
            index.remove(gone)
        if new := {name: codes for name, codes in wanted.items() if name not in known}:
            index.add(new)
        return [sorted(index.nearest(label, bytes(8), 100)) for label in range(3)]

    return work


@pytest.mark.parametrize("work_on", [features_of, nearest_of])
def test_no_damage_to_a_cache_database_changes_a_result(work_on, tmp_path):
    sound = tmp_path / "sound.sqlite"
    file = tmp_path / "cache.sqlite"
    open_or_rebuild(sound, work_on(PHOTOS[:50]))
    expected = open_or_rebuild(tmp_path / "expected.sqlite", work_on(PHOTOS[10:]))
    content = sound.read_bytes()
    used = [offset for offset, byte in enumerate(content) if byte]
    for seed in range(40):
        chance = random.Random(seed)
        shutil.copyfile(sound, file)
        if seed < len(DAMAGE):
            list(DAMAGE.values())[seed](file)
        elif seed % 3 == 0:
            flip_bit(file, chance.choice(used))
        elif seed % 3 == 1:  # a page's header, or its list of rows
            flip_bit(file, chance.randrange(0, len(content), 4096) + chance.randrange(24))
        else:
            overwrite(file, chance.choice([bytes(64), b"\xff" * 64, chance.randbytes(64)]), chance.choice(used))
        assert open_or_rebuild(file, work_on(PHOTOS[10:])) == expected, seed


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_features_of_release_0_4_0_are_kept_if_they_are_sound(tmp_path, is_damaged):
    moments = Moments()
    moments.add([photo[1:] for photo in PHOTOS])
    file = tmp_path / "features.sqlite"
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
    if is_damaged:
        flip_bit(file, file.read_bytes().index(PHOTOS[7][2].tobytes()))
    kept = open_or_rebuild(file, lambda database: FeatureCache(database).views(VIEWS_OF))
    assert kept.keys() == (set() if is_damaged else VIEWS_OF.keys())
    assert open_or_rebuild(file, features_of(PHOTOS))[2] == moments.scatter.tobytes()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_result_that_is_not_a_number_is_never_handed_out(fitter):
    classifier = fitter.update_classifier()
    broken = replace(classifier, centre=classifier.centre * np.nan)
    with pytest.raises(ModelError, match="not a number"):
        Recogniser(fitter.backbone, broken).recognise(scene("apple"))


def test_a_damaged_example_is_left_out_until_it_is_put_back_or_taught_again(fitter, tmp_path):
    store = fitter.store
    before = answer(fitter)
    best = find_best_photos(store)[APPLE.code]
    other = next(file for example in read_examples(store) if (file := example_photo(store, example.id)) != best)
    sound = other.read_bytes()
    flip_bit(best)
    other.unlink()
    assert find_best_photos(store)[APPLE.code] not in (best, other)
    shutil.rmtree(store.folder / "cache")
    assert fitter.update_classifier().photos.sum() == 1
    other.write_bytes(sound)
    assert fitter.update_classifier().photos.sum() == 2
    assert teach(fitter, label_photos(tmp_path / "photos", PRODUCTS), "test").added == 1
    assert answer(fitter) == before

    other.unlink()
    assert forget(store, [str(other)], "test") == 1


def test_a_damaged_sale_photo_is_not_learned_and_later_ones_are(store, backbone):
    sell(store, APPLE, scene("apple", 1))
    flip_bit(*sale_photos(store))
    later = sell(store, APPLE, scene("apple", 2))
    learn_from_sales(Fitter(store, RememberingBackbone(backbone)))
    assert [example.batch for example in read_examples(store)] == [later]


def test_a_sale_does_not_wait_while_many_photos_are_forgotten(store):
    now = datetime.now(UTC)
    many = [Example(f"{number:064x}", APPLE.code, ExampleSource.TAUGHT, "batch", now) for number in range(12_000)]
    with store.database.write() as connection:
        connection.execute(examples.insert(), [vars(example) for example in many])
    forgetting = threading.Thread(target=remove_examples, args=(store, many, "test"))
    forgetting.start()
    waits = []
    while forgetting.is_alive():
        started = time.monotonic()
        record_sale(store, make_sale(BANANA), now)
        waits.append(time.monotonic() - started)
        time.sleep(0.05)
    assert max(waits) < 0.3
    assert read_examples(store) == []
