"""The two stages of a search in the photo index."""

from contextlib import closing

import numpy as np
import pytest

from kiosk.recognition import photo_index
from kiosk.recognition.cache_database import CacheDatabase
from kiosk.recognition.photo_index import PhotoIndex
from models.heads.hashing import FEATURE_BYTES, SEMANTIC_WEIGHT, WHOLE_PHOTO, PhotoCodes


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(photo_index, "CODES_PER_BLOCK", 50)
    monkeypatch.setattr(photo_index, "MIN_CANDIDATES", 3)
    with closing(CacheDatabase(tmp_path / "codes.sqlite")) as database:
        yield PhotoIndex(database)


def photo(code, features=(1, 0), label=0):
    """Return the codes of a photo with one label, whose features begin with these and go on with zeros."""
    return PhotoCodes({label: code}, bytes(features).ljust(FEATURE_BYTES, b"\0"))


def names(matches):
    return [match.name for match in matches]


@pytest.mark.parametrize("code_bytes", [3, 8, 40])
def test_the_candidates_are_exact_after_additions_and_removals(index, code_bytes):
    codes = np.random.default_rng(0).integers(0, 256, (300, code_bytes), np.uint8)
    starts = [*range(0, 300, 20), 0]  # the first photos are added twice
    for start in starts:
        numbers = range(start, start + 20)
        index.add({str(number): photo(codes[number].tobytes(), label=number % 2) for number in numbers})
    index.remove([number for name, number in index.numbers().items() if int(name) < 120])

    query = photo(codes[0].tobytes())
    distances = {str(number): int(np.unpackbits(codes[number] ^ codes[0]).sum()) for number in range(120, 300, 2)}
    assert {match.name: match.distance for match in index.search(0, query, 1000)} == distances
    assert [match.distance for match in index.search(0, query, 5)] == sorted(distances.values())[:5]
    assert index.search(7, photo(codes[0].tobytes(), label=7), 5) == []


def test_codes_choose_the_candidates_and_descriptors_order_them(index):
    index.add(
        {
            "nearest": photo(b"\x00", (0, 5)),
            "near": photo(b"\x01", (3, 4)),
            "last candidate": photo(b"\x03", (4, 3)),
            "far": photo(b"\xff", (5, 0)),
        }
    )
    query = photo(b"\x00", (1, 0))
    assert index.search(0, query, 2) == [("last candidate", 2, 0.8), ("near", 1, 0.6)]
    assert names(index.search(0, query, 4)) == ["far", "last candidate", "near", "nearest"]


def test_of_equal_photos_the_newest_are_found(index):
    for start in range(0, 120, 20):
        index.add({str(number): photo(b"\x01") for number in range(start, start + 20)})
    assert names(index.search(0, photo(b"\x00"), 2)) == ["119", "118"]


def test_a_removed_photos_descriptor_is_not_given_to_the_next(index):
    index.add({"removed": photo(b"\x00", (1, 0))})
    index.remove(index.numbers().values())
    index.add({"next": photo(b"\x00", (0, 1))})
    assert index.search(0, photo(b"\x00", (1, 0)), 5) == [("next", 0, 0)]


def test_the_semantic_code_counts_only_for_the_whole_photo(index):
    def trained_photo(features, semantic_code):
        return PhotoCodes({0: b"\x00", WHOLE_PHOTO: b"\x00"}, photo(b"", features).descriptor + semantic_code)

    index.add({"same look": trained_photo((1, 0), b"\x00"), "same goods": trained_photo((4, 3), b"\xf0")})
    query = trained_photo((1, 0), b"\xf0")
    assert names(index.search(0, query, 2)) == ["same look", "same goods"]
    same_goods, same_look = index.search(WHOLE_PHOTO, query, 2)
    assert same_goods.similarity == pytest.approx(0.8 * (1 - SEMANTIC_WEIGHT) + SEMANTIC_WEIGHT)
    assert same_look.similarity == pytest.approx(1 - SEMANTIC_WEIGHT)
