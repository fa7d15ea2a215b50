"""The Hamming search of the photo index, and photo search in a store that has not trained."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from kiosk.recognition import photo_search
from kiosk.recognition.cache_database import CacheDatabase
from kiosk.recognition.photo_search import PhotoIndex, find_similar
from kiosk.recognition.teaching import forget
from models.heads.hashing import PhotoHasher
from testkit.damage import flip_bit
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, CARROT
from testkit.sales import sell
from testkit.training import draw_photos


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(photo_search, "CODES_PER_BLOCK", 50)
    with closing(CacheDatabase(tmp_path / "codes.sqlite")) as database:
        yield PhotoIndex(database)


@pytest.mark.parametrize("code_bytes", [3, 8, 32])
def test_the_search_is_exact_after_additions_and_removals(index, code_bytes):
    codes = np.random.default_rng(0).integers(0, 256, (300, code_bytes), np.uint8)
    starts = [*range(0, 300, 20), 0]  # the first photos are added twice
    for start in starts:
        index.add({str(number): {number % 2: codes[number].tobytes()} for number in range(start, start + 20)})
    index.remove([number for name, number in index.numbers().items() if int(name) < 120])

    query = codes[0].tobytes()
    distances = {str(number): int(np.unpackbits(codes[number] ^ codes[0]).sum()) for number in range(120, 300, 2)}
    assert dict(index.nearest(0, query, 1000)) == distances
    assert [distance for _, distance in index.nearest(0, query, 5)] == sorted(distances.values())[:5]
    assert index.nearest(7, query, 5) == []


def test_of_equally_near_photos_the_newest_comes_first(index):
    index.add({"old": {0: b"\x01"}, "far": {0: b"\xff"}, "new": {0: b"\x02"}})
    assert index.nearest(0, b"\x00", 3) == [("new", 1), ("old", 1), ("far", 8)]


@pytest.fixture
def query(tmp_path):
    """A photo of apples that no store has."""
    (photo,) = save_scenes(tmp_path / "query", "apple", [9], pieces=3)
    return photo


@pytest.fixture
def sale_id(store, photos, teach_photos):
    """The id of a sale of apples as carrots, in a store that has two photos each of three products."""
    draw_photos(photos, per_product=2)
    teach_photos()
    return sell(store, CARROT, scene("apple", 7, pieces=3))


def test_the_command_finds_taught_photos_and_weighings(store, sale_id, query, greengrocer):
    matches = greengrocer.json("similar", query, "--count=3", "--store", store.folder)
    found = sorted((match["label"], match["sale"]) for match in matches)
    assert found == [("Apples", None), ("Apples", None), ("Carrots", sale_id)]
    assert greengrocer.json("similar", sale_id, "--store", store.folder)[0]["code"] == APPLE.code
    assert "not a picture" in greengrocer.refusal("similar", store.paths.settings, "--store", store.folder)


def test_forgotten_photos_are_no_longer_found(store, fitter, sale_id, query):
    hasher = PhotoHasher(fitter.backbone)
    find_similar(store, hasher, query)
    forget(store, [APPLE.code], "test")
    (group,) = find_similar(store, hasher, query)
    assert [match.sale for match in group.matches] == [sale_id, None, None, None, None]


def test_a_damaged_index_is_made_again(store, taught_fitter, query):
    hasher = PhotoHasher(taught_fitter.backbone)
    before = find_similar(store, hasher, query)
    file = store.paths.photo_index(hasher.key)
    with closing(sqlite3.connect(file)) as connection:
        (codes,) = connection.execute("SELECT codes FROM blocks").fetchone()
    flip_bit(file, file.read_bytes().index(codes))
    assert find_similar(store, hasher, query) == before
    file.write_bytes(b"not a database" * 100)
    assert find_similar(store, hasher, query) == before
