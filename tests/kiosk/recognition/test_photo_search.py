"""Photo search in a store that has not trained."""

import sqlite3
from contextlib import closing

import pytest

from kiosk.recognition.cache_database import row_checksum
from kiosk.recognition.photo_search import find_similar, index_photos
from kiosk.recognition.teaching import forget
from models.heads.hashing import PhotoHasher
from testkit.damage import flip_bit
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, CARROT
from testkit.sales import sell
from testkit.training import draw_photos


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
    similarities = [match["similarity"] for match in matches]
    assert 1 > similarities[0] > similarities[1] > similarities[2] > 0
    assert all(0 < match["distance"] < 128 for match in matches)
    assert greengrocer.json("similar", sale_id, "--store", store.folder)[0]["code"] == APPLE.code
    assert "not a picture" in greengrocer.refusal("similar", store.paths.settings, "--store", store.folder)


def test_forgotten_photos_are_no_longer_found(store, fitter, sale_id, query):
    hasher = PhotoHasher(fitter.backbone)
    find_similar(store, hasher, query)
    forget(store, [APPLE.code], "test")
    (group,) = find_similar(store, hasher, query)
    assert [match.sale for match in group.matches] == [sale_id, None, None, None, None]


@pytest.mark.parametrize("select", ["SELECT codes FROM blocks", "SELECT descriptor FROM descriptors"])
def test_a_damaged_index_is_made_again(store, taught_fitter, query, select):
    hasher = PhotoHasher(taught_fitter.backbone)
    before = find_similar(store, hasher, query)
    file = store.paths.photo_index(hasher.key)
    with closing(sqlite3.connect(file)) as connection:
        (value,) = connection.execute(f"{select} LIMIT 1").fetchone()
    flip_bit(file, file.read_bytes().index(value))
    assert find_similar(store, hasher, query) == before
    file.write_bytes(b"not a database" * 100)
    assert find_similar(store, hasher, query) == before


def test_an_index_without_descriptors_is_made_again(store, taught_fitter, query):
    hasher = PhotoHasher(taught_fitter.backbone)
    before = find_similar(store, hasher, query)
    with closing(sqlite3.connect(store.paths.photo_index(hasher.key))) as connection, connection:
        connection.execute("DROP TABLE descriptors")
        blocks = connection.execute("SELECT id, label, length(photos) FROM blocks").fetchall()
        connection.execute("UPDATE contents SET checksum = ?", [row_checksum(*blocks)])
    assert list(index_photos(store, hasher, batch_size=1000)) == [None]  # while idle, and not only in a search
    assert find_similar(store, hasher, query) == before
