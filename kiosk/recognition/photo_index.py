"""The file that photo search looks in, and the search's two stages.

The hash codes of each label lie in large blocks. The first stage reads each block, and compares every code. Each
photo's descriptor has a row of its own, and the second stage reads only those of the first stage's candidates.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiosk.recognition.cache_database import (
    CacheDatabase,
    DamagedCacheError,
    fetch_verified,
    row_checksum,
    verify_row,
    with_checksum,
)
from models.classifier.descriptors import FEATURE_VERSION
from models.heads.hashing import PhotoCodes, descriptor_similarities

INDEX_VERSION = 2  # raise it when the tables or the `PhotoCodes` change; an index is then made again
MIN_CANDIDATES = 300
CODES_PER_BLOCK = 2**15
_PHOTO_NUMBER = np.dtype("<u4")

_TABLES = {
    "photos": "number INTEGER NOT NULL PRIMARY KEY, name TEXT NOT NULL UNIQUE, checksum INTEGER NOT NULL",
    "descriptors": "number INTEGER NOT NULL PRIMARY KEY, descriptor BLOB NOT NULL, checksum INTEGER NOT NULL",
    "blocks": (
        "id INTEGER NOT NULL PRIMARY KEY, label INTEGER NOT NULL, photos BLOB NOT NULL, codes BLOB NOT NULL, "
        "checksum INTEGER NOT NULL"
    ),
    "contents": "checksum INTEGER NOT NULL",  # one row, which shows if a block is lost, mislabelled or out of date
}
_SELECT_PHOTOS = "SELECT number, name, checksum FROM photos"
_SELECT_DESCRIPTORS = "SELECT number, descriptor, checksum FROM descriptors"
_SELECT_BLOCKS = "SELECT id, label, photos, codes, checksum FROM blocks"


class Match(NamedTuple):
    """A photo that a search of the index found."""

    name: str
    distance: int  # of the codes, in bits
    similarity: float  # of the descriptors


class PhotoIndex:
    """The hash codes and descriptors of named photos. Any method may raise DamagedCacheError."""

    def __init__(self, database: CacheDatabase) -> None:
        self._database = database
        with database.write() as connection:
            for table, columns in _TABLES.items():
                connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            (stored_checksum,) = connection.execute("SELECT coalesce(max(checksum), 0) FROM contents").fetchone()
            if stored_checksum != _contents_checksum(connection):
                raise DamagedCacheError("its list of blocks is wrong")

    def numbers(self) -> dict[str, int]:
        """Return each photo's number, by its name."""
        with self._database.read() as connection:
            return {name: number for number, name in fetch_verified(connection, _SELECT_PHOTOS)}

    def add(self, codes_by_photo: Mapping[str, PhotoCodes]) -> None:
        """Add each photo's codes and descriptor. Photos that another process has added meanwhile are skipped."""
        numbers_by_label = defaultdict(list)
        codes_by_label = defaultdict(list)
        with self._database.write() as connection:
            newest = fetch_verified(connection, f"{_SELECT_PHOTOS} ORDER BY number DESC LIMIT 1")
            number = max((number for number, _ in newest), default=0)
            for name, codes in codes_by_photo.items():
                if connection.execute("SELECT 1 FROM photos WHERE name = ?", [name]).fetchall():
                    continue
                number += 1
                row = with_checksum(number, name)
                connection.execute("INSERT INTO photos (number, name, checksum) VALUES (?, ?, ?)", row)
                row = with_checksum(number, codes.descriptor)
                connection.execute("INSERT INTO descriptors (number, descriptor, checksum) VALUES (?, ?, ?)", row)
                for label, code in codes.by_label.items():
                    numbers_by_label[label].append(number)
                    codes_by_label[label].append(code)
            for label, numbers in numbers_by_label.items():
                packed_numbers = np.array(numbers, _PHOTO_NUMBER).tobytes()
                _append_codes(connection, label, packed_numbers, b"".join(codes_by_label[label]))
            _save_contents_checksum(connection)

    def remove(self, numbers: Collection[int]) -> None:
        """Remove the photos with these numbers, with their codes and descriptors."""
        removed = np.fromiter(numbers, _PHOTO_NUMBER)
        with self._database.write() as connection:
            for table in ("photos", "descriptors"):
                connection.executemany(f"DELETE FROM {table} WHERE number = ?", [(number,) for number in numbers])
            for block_id, label, packed_numbers, packed_codes in fetch_verified(connection, _SELECT_BLOCKS):
                photos = np.frombuffer(packed_numbers, _PHOTO_NUMBER)
                keep = ~np.isin(photos, removed)
                if keep.all():
                    continue
                connection.execute("DELETE FROM blocks WHERE id = ?", [block_id])
                if keep.any():
                    codes = np.frombuffer(packed_codes, np.uint8).reshape(len(photos), -1)
                    _insert_block(connection, label, photos[keep].tobytes(), codes[keep].tobytes())
            _save_contents_checksum(connection)

    def search(self, label: int, query: PhotoCodes, count: int) -> list[Match]:
        """Return the `count` photos most like the query, of those whose codes for this label are nearest to its own.

        The most similar comes first. Of equally similar ones the nearest does, and then the newest.
        """
        with self._database.read() as connection:
            candidates = _nearest_codes(connection, label, query.by_label[label], max(count, MIN_CANDIDATES))
            descriptors = [_read_value(connection, _SELECT_DESCRIPTORS, number) for number, _ in candidates]
            similarities = descriptor_similarities(label, query.descriptor, descriptors)
            matches = []
            for row in np.argsort(-similarities, kind="stable")[:count]:
                number, distance = candidates[row]
                name = _read_value(connection, _SELECT_PHOTOS, number)
                matches.append(Match(name, distance, float(similarities[row])))
            return matches


def _nearest_codes(connection: sqlite3.Connection, label: int, code: bytes, count: int) -> list[tuple[int, int]]:
    """Return the numbers and Hamming distances of the `count` nearest photos: nearest first, then newest first."""
    numbers = np.empty(0, _PHOTO_NUMBER)
    distances = np.empty(0, np.uint16)
    with closing(connection.execute(f"{_SELECT_BLOCKS} WHERE label = ?", [label])) as blocks:
        for _, _, packed_numbers, packed_codes in map(verify_row, blocks):
            numbers = np.concatenate([numbers, np.frombuffer(packed_numbers, _PHOTO_NUMBER)])
            distances = np.concatenate([distances, _hamming_distances(code, packed_codes)])
            best = _nearest_indices(distances, numbers, count)
            numbers = numbers[best]
            distances = distances[best]
    return list(zip(numbers.tolist(), distances.tolist(), strict=True))


def _hamming_distances(code: bytes, packed_codes: bytes) -> NDArray[np.uint16]:
    """Return in how many bits `code` differs from each of the codes of its length in `packed_codes`."""
    word = np.dtype(np.uint64 if len(code) % 8 == 0 else np.uint8)
    query = np.frombuffer(code, word)
    codes = np.frombuffer(packed_codes, word).reshape(-1, len(query))
    distances = np.zeros(len(codes), np.uint16)
    for column, query_word in zip(codes.T, query, strict=True):  # faster than summing along the short axis
        distances += np.bitwise_count(column ^ query_word)
    return distances


def _nearest_indices(distances: NDArray[np.uint16], numbers: NDArray[np.uint32], count: int) -> NDArray[np.intp]:
    """Return the indices of the `count` smallest distances, in order. Of equal ones, the highest number is first."""
    last = min(count, len(distances)) - 1
    cutoff = np.partition(distances, last)[last]
    indices = np.flatnonzero(distances <= cutoff)
    order = np.lexsort((-numbers[indices].astype(np.int64), distances[indices]))
    return indices[order[:count]]


def _read_value(connection: sqlite3.Connection, select: str, number: int) -> Any:
    """Return a photo's name or descriptor, whichever `select` reads."""
    values = dict(fetch_verified(connection, f"{select} WHERE number = ?", number))
    if number not in values:
        raise DamagedCacheError("a code belongs to no photo")
    return values[number]


def _append_codes(connection: sqlite3.Connection, label: int, numbers: bytes, codes: bytes) -> None:
    """Write new codes as one block, together with those of the label's blocks that are not full."""
    query = f"{_SELECT_BLOCKS} WHERE label = ? AND length(photos) < ?"
    full_length = CODES_PER_BLOCK * _PHOTO_NUMBER.itemsize
    for block_id, _, old_numbers, old_codes in fetch_verified(connection, query, label, full_length):
        connection.execute("DELETE FROM blocks WHERE id = ?", [block_id])
        numbers = old_numbers + numbers
        codes = old_codes + codes
    _insert_block(connection, label, numbers, codes)


def _insert_block(connection: sqlite3.Connection, label: int, numbers: bytes, codes: bytes) -> None:
    (block_id,) = connection.execute("SELECT coalesce(max(id), 0) + 1 FROM blocks").fetchone()
    row = with_checksum(block_id, label, numbers, codes)
    connection.execute("INSERT INTO blocks (id, label, photos, codes, checksum) VALUES (?, ?, ?, ?, ?)", row)


def _contents_checksum(connection: sqlite3.Connection) -> int:
    """Return the checksum of the list of blocks, and of the versions that they were made by. It is 0 without blocks."""
    blocks = connection.execute("SELECT id, label, length(photos) FROM blocks").fetchall()
    return row_checksum(INDEX_VERSION, FEATURE_VERSION, *blocks) if blocks else 0


def _save_contents_checksum(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM contents")
    connection.execute("INSERT INTO contents (checksum) VALUES (?)", [_contents_checksum(connection)])
