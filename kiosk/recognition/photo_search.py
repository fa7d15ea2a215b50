"""Finds the taught photos and past weighings that hold the same goods as a given photo.

A `PhotoHasher` gives each stored photo its hash codes, and the `PhotoIndex` keeps them under the photo's path within
the store's folder of photos. The kiosk fills the index while it is idle, and a search first adds what is missing.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kiosk.recognition.cache_database import (
    CacheDatabase,
    DamagedCacheError,
    fetch_verified,
    has_room_for_cache,
    open_or_rebuild,
    row_checksum,
    verify_row,
    with_checksum,
)
from kiosk.recognition.live_model import product_codes_for_heads
from kiosk.recognition.progress import Progress, batched, no_progress
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger_queries import find_sale
from kiosk.storage.photos import Example, find_example, read_examples
from kiosk.storage.store import Store
from models.backbone import parallel_map
from models.errors import PhotoError
from models.heads.hashing import WHOLE_PHOTO, HashCodes, PhotoHasher
from models.images import load_photo
from models.training_record import LabelGroup

Result = TypeVar("Result")

DEFAULT_COUNT = 8
INDEX_BATCH_SIZE = 50  # photos a commit, during a search


@dataclass(frozen=True)
class SimilarPhoto:
    """A stored photo that a search found."""

    photo: Path
    distance: int  # in bits
    code: str  # of the product that it was taught or sold as
    name: str
    time: datetime
    sale: str | None  # the sale's id
    is_flagged: bool
    is_mismatch: bool  # whether that product does not belong to its group's label
    example: Example | None


@dataclass(frozen=True)
class SimilarGroup:
    """The photos that were found for one of the goods in a photo, the nearest first."""

    label: str | None  # None for the photo as a whole
    matches: list[SimilarPhoto]


def find_similar(
    store: Store, hasher: PhotoHasher, photo: Path, count: int = DEFAULT_COUNT, progress: Progress = no_progress
) -> list[SimilarGroup]:
    """Return a group for each kind of goods in the photo, and one for the whole photo unless it shows just one kind."""
    products = read_products(store)
    query = _make_query(store, hasher, photo, products)
    # A sale that was learned has its photo twice, and so may the photo that is searched for.
    candidate_count = 2 * (count + 1)

    def search(index: "PhotoIndex") -> dict[int, list[tuple[str, int]]]:
        missing = _prune_index(store, index)
        for batch in batched(progress(iter(missing), len(missing)), INDEX_BATCH_SIZE):
            _add_photos(store, hasher, batch, index)
        return {number: index.nearest(number, code, candidate_count) for number, code in query.items()}

    names = {product.code: product.name for product in products}
    groups = []
    for number, nearest in _with_index(store, hasher, search).items():
        label = None if number == WHOLE_PHOTO else hasher.labels[number]
        matches = []
        for name, distance in nearest:
            match = _describe_match(store, store.paths.photos / name, distance, label, names)
            if match and match.photo != photo.absolute():
                matches.append(match)
        groups.append(SimilarGroup(label.name if label else None, _drop_duplicates(matches)[:count]))
    return groups


def _make_query(store: Store, hasher: PhotoHasher, photo: Path, products: list[Product]) -> HashCodes:
    """Return the photo's codes for the labels that this store sells, and for the whole photo if that adds anything."""
    known = product_codes_for_heads(store, hasher.backbone.version, products)
    query = _hash_photo(hasher, photo)
    whole_code = query.pop(WHOLE_PHOTO)
    query = {number: code for number, code in query.items() if known.intersection(hasher.labels[number].codes)}
    if len(query) != 1:
        query[WHOLE_PHOTO] = whole_code
    return query


def _describe_match(
    store: Store, photo: Path, distance: int, label: LabelGroup | None, names: dict[str, str]
) -> SimilarPhoto | None:
    """Look up the example or the sale whose id is the photo's name. Return None if there is neither."""
    example = find_example(store, photo.stem)
    sale = find_sale(store, example.batch if example else photo.stem)
    origin = example or sale
    if not origin:
        return None
    return SimilarPhoto(
        photo=photo,
        distance=distance,
        code=origin.product,
        name=names[origin.product],
        time=origin.time,
        sale=sale.id if sale else None,
        is_flagged=bool(sale and sale.is_flagged),
        is_mismatch=label is not None and origin.product not in label.codes,
        example=example,
    )


def _drop_duplicates(matches: list[SimilarPhoto]) -> list[SimilarPhoto]:
    """Return the matches, the nearest first. Of a sale's photo and the example made from it, the example is kept."""
    examples_last = sorted(matches, key=lambda match: match.example is not None)
    unique = {match.sale or match.photo: match for match in examples_last}
    return sorted(unique.values(), key=lambda match: match.distance)


# Keeping the index up to date


def index_photos(store: Store, hasher: PhotoHasher, batch_size: int) -> Iterator[None]:
    """Bring the index up to date, and yield after each batch of photos. The file is closed in between."""
    if not has_room_for_cache(store.paths.photo_index(hasher.key)):
        return
    missing = _with_index(store, hasher, partial(_prune_index, store))
    for batch in batched(missing, batch_size):
        _with_index(store, hasher, partial(_add_photos, store, hasher, batch))
        yield


def _prune_index(store: Store, index: "PhotoIndex") -> list[str]:
    """Remove the photos that are gone from the index. Return the names that it lacks, the latest sales first."""
    files = store.paths.find_sale_photos()
    files += [store.paths.example_photo(example.id) for example in read_examples(store)]
    prefix = f"{store.paths.photos}{os.sep}"
    wanted = {str(file).removeprefix(prefix) for file in files}  # much faster than Path.relative_to
    indexed = index.numbers()
    gone = [number for name, number in indexed.items() if name not in wanted]
    if gone:
        index.remove(gone)
    return sorted(wanted - indexed.keys(), reverse=True)


def _add_photos(store: Store, hasher: PhotoHasher, names: list[str], index: "PhotoIndex") -> None:
    """Index these photos. One that cannot be read is left out, and so is tried again the next time."""

    def try_to_hash(name: str) -> HashCodes | None:
        try:
            return _hash_photo(hasher, store.paths.photos / name)
        except PhotoError:
            return None

    results = zip(names, parallel_map(try_to_hash, names), strict=True)
    codes_by_photo = {name: codes for name, codes in results if codes}
    if codes_by_photo:
        index.add(codes_by_photo)


def _hash_photo(hasher: PhotoHasher, photo: Path) -> HashCodes:
    return hasher.compute_codes(hasher.backbone.embed(load_photo(photo)))


def _with_index(store: Store, hasher: PhotoHasher, work: Callable[["PhotoIndex"], Result]) -> Result:
    """Call `work` with the photo index of this model, and delete those of other models."""
    path = store.paths.photo_index(hasher.key)
    any_index = store.paths.photo_index("*")
    for file in any_index.parent.glob(f"{any_index.name}*"):  # with SQLite's logs
        if not file.name.startswith(path.name):
            file.unlink(missing_ok=True)
    return open_or_rebuild(path, lambda database: work(PhotoIndex(database)))


# The index's file. The codes of each label lie in large blocks. A search reads each block, and compares every code.

CODES_PER_BLOCK = 2**15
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
    """The hash codes of named photos, searched by Hamming distance. Any method may raise DamagedCacheError."""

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
