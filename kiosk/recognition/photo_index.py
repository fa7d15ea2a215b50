"""The photo index: the binary codes of a store's photos, searched by Hamming distance.

A photo has one code for each label that it is likely to show. The codes of a label lie in large blocks, which a search
reads whole and compares exhaustively.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import closing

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

CODES_PER_BLOCK = 2**15  # codes
_PHOTO_NUMBER = np.dtype("<u4")

_TABLES = {
    "photos": "number INTEGER NOT NULL PRIMARY KEY, name TEXT NOT NULL UNIQUE, checksum INTEGER NOT NULL",
    "blocks": (
        "id INTEGER NOT NULL PRIMARY KEY, label INTEGER NOT NULL, photos BLOB NOT NULL, codes BLOB NOT NULL, "
        "checksum INTEGER NOT NULL"
    ),
    "contents": "checksum INTEGER NOT NULL",  # one row, which shows if a block is lost or has another label
}
_SELECT_PHOTOS = "SELECT number, name, checksum FROM photos"
_SELECT_BLOCKS = "SELECT id, label, photos, codes, checksum FROM blocks"


class PhotoIndex:
    """The codes of named photos, by label. Any method may raise DamagedCacheError."""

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

    def add(self, codes_by_photo: Mapping[str, Mapping[int, bytes]]) -> None:
        """Add each photo's code for each label. Photos that another process has added meanwhile are skipped."""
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
                for label, code in codes.items():
                    numbers_by_label[label].append(number)
                    codes_by_label[label].append(code)
            for label, numbers in numbers_by_label.items():
                packed_numbers = np.array(numbers, _PHOTO_NUMBER).tobytes()
                _append_codes(connection, label, packed_numbers, b"".join(codes_by_label[label]))
            _save_contents_checksum(connection)

    def remove(self, numbers: Collection[int]) -> None:
        """Remove the photos with these numbers, and their codes."""
        removed = np.fromiter(numbers, _PHOTO_NUMBER)
        with self._database.write() as connection:
            connection.executemany("DELETE FROM photos WHERE number = ?", [(number,) for number in numbers])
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

    def nearest(self, label: int, code: bytes, count: int) -> list[tuple[str, int]]:
        """Return the names and Hamming distances of the `count` nearest photos: nearest first, then newest first."""
        candidates: list[tuple[int, int]] = []  # photo number and distance
        with self._database.read() as connection:
            with closing(connection.execute(f"{_SELECT_BLOCKS} WHERE label = ?", [label])) as blocks:
                for _, _, packed_numbers, packed_codes in map(verify_row, blocks):
                    distances = _hamming_distances(code, packed_codes)
                    best = _smallest_indices(distances, count)
                    numbers = np.frombuffer(packed_numbers, _PHOTO_NUMBER)
                    candidates += zip(numbers[best].tolist(), distances[best].tolist(), strict=True)
            candidates.sort(key=lambda candidate: (candidate[1], -candidate[0]))
            return [(_read_name(connection, number), distance) for number, distance in candidates[:count]]


def _hamming_distances(code: bytes, packed_codes: bytes) -> NDArray[np.uint16]:
    """Return in how many bits `code` differs from each of the codes of its length in `packed_codes`."""
    word = np.dtype(np.uint64 if len(code) % 8 == 0 else np.uint8)
    query = np.frombuffer(code, word)
    codes = np.frombuffer(packed_codes, word).reshape(-1, len(query))
    distances = np.zeros(len(codes), np.uint16)
    for column, query_word in zip(codes.T, query, strict=True):  # faster than summing along the short axis
        distances += np.bitwise_count(column ^ query_word)
    return distances


def _smallest_indices(values: NDArray[np.uint16], count: int) -> NDArray[np.intp]:
    """Return the indices of the `count` smallest values. Of equal values, the earliest are taken."""
    last = min(count, len(values)) - 1
    cutoff = np.partition(values, last)[last]
    indices = np.flatnonzero(values <= cutoff)
    return indices[np.argsort(values[indices], kind="stable")[:count]]


def _read_name(connection: sqlite3.Connection, number: int) -> str:
    names: dict[int, str] = dict(fetch_verified(connection, f"{_SELECT_PHOTOS} WHERE number = ?", number))
    if number not in names:
        raise DamagedCacheError("a code belongs to no photo")
    return names[number]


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
    return row_checksum(*connection.execute("SELECT id, label, length(photos) FROM blocks").fetchall())


def _save_contents_checksum(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM contents")
    connection.execute("INSERT INTO contents (checksum) VALUES (?)", [_contents_checksum(connection)])
