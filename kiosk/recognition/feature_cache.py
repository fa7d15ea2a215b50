"""The cache of each example's descriptors and of their running sums. If it is deleted, the photos fill it again."""

import math
import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing

import numpy as np

from kiosk.recognition.cache_database import (
    CacheDatabase,
    DamagedCacheError,
    fetch_verified,
    row_checksum,
    with_checksum,
)
from models.classifier.descriptors import VIEWS_PER_PHOTO, Descriptors, Moments

ExampleLabel = tuple[str, str]  # an example's id and its product's code

PHOTOS_PER_COMMIT = 250  # when they must be embedded
ROWS_PER_COMMIT = 2500  # when they are only copied or deleted
UPGRADE_BATCH_SIZE = 1000  # photos

_TABLES = {
    "photos": (
        "example TEXT NOT NULL, product TEXT NOT NULL, views BLOB NOT NULL, checksum INTEGER, "
        "PRIMARY KEY (example, product)"
    ),
    "sums": "product TEXT NOT NULL PRIMARY KEY, photos INTEGER NOT NULL, sum BLOB NOT NULL, checksum INTEGER",
    "scatter": "matrix BLOB NOT NULL, checksum INTEGER",  # one row
}
_PHOTO_COLUMNS = "example, product, views, checksum"


class FeatureCache:
    """The descriptors of a store's photos, and their `moments`. Any method may raise DamagedCacheError.

    Photos and sums change in one transaction, so a job that is killed can go on where it was.
    """

    def __init__(self, database: CacheDatabase, views_per_photo: int = VIEWS_PER_PHOTO) -> None:
        self._database = database
        with database.write() as connection:
            for table, columns in _TABLES.items():
                connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            if ("checksum",) not in connection.execute("SELECT name FROM pragma_table_info('photos')").fetchall():
                _add_checksums(connection)
            self.moments = _load_moments(connection, views_per_photo)

    def labels(self) -> set[ExampleLabel]:
        """Return the photos that are cached. A damaged key names no wanted photo, so `remove` finds it."""
        with self._database.read() as connection:
            labels = set(connection.execute("SELECT example, product FROM photos").fetchall())
        if Counter(product for _, product in labels) != self.moments.photos:
            raise DamagedCacheError("its photos and its sums differ")
        return labels

    def add(self, photos: Sequence[tuple[str, str, Descriptors]]) -> None:
        """Add photos, each given as its example's id, its product's code and its views."""
        rows = [with_checksum(example_id, product, views.tobytes()) for example_id, product, views in photos]
        with self._database.write() as connection:
            connection.executemany(f"INSERT INTO photos ({_PHOTO_COLUMNS}) VALUES (?, ?, ?, ?)", rows)
            self.moments.add([(product, views) for _, product, views in photos])
            _save_moments(connection, self.moments, {product for _, product, _ in photos})

    def remove(self, example_ids: Collection[str]) -> None:
        """Remove photos that `labels` has listed."""
        deletion = f"DELETE FROM photos WHERE example = ? RETURNING {_PHOTO_COLUMNS}"
        removed = []
        with self._database.write() as connection:
            for example_id in set(example_ids):
                rows = fetch_verified(connection, deletion, example_id)
                if {row_id for row_id, _, _ in rows} != {example_id}:
                    raise DamagedCacheError("its index lists a photo that it does not have")
                removed += [(product, _unpack_views(views, self.moments)) for _, product, views in rows]
            self.moments.remove(removed)
            _save_moments(connection, self.moments, {product for product, _ in removed})

    def views(self, example_ids: Collection[str]) -> dict[str, tuple[str, Descriptors]]:
        """Return the product and the views of each of these examples that is cached."""
        query = f"SELECT {_PHOTO_COLUMNS} FROM photos WHERE example = ?"
        found = {}
        with self._database.read() as connection:
            for wanted_id in sorted(set(example_ids)):
                for example_id, product, views in fetch_verified(connection, query, wanted_id):
                    found[example_id] = product, _unpack_views(views, self.moments)
        return found

    def find_typical_example(self, product: str, example_ids: Collection[str]) -> str | None:
        """Return the example that is most like all of the product's photos. A blurred or mislabelled one is not."""
        similarities = {}
        for example_id, (code, views) in self.views(example_ids).items():
            if code == product:
                whole_view = views[0]
                similarities[example_id] = whole_view @ self.moments.sums[product]
        return max(similarities, key=similarities.__getitem__, default=None)


def _unpack_views(views: bytes, moments: Moments) -> Descriptors:
    return np.frombuffer(views, np.int8).reshape(moments.views_per_photo, -1)


def _load_moments(connection: sqlite3.Connection, views_per_photo: int) -> Moments:
    moments = Moments(views_per_photo)
    for product, photos, total in fetch_verified(connection, "SELECT product, photos, sum, checksum FROM sums"):
        moments.photos[product] = photos
        moments.sums[product] = np.frombuffer(total, np.int64)
    rows = connection.execute("SELECT matrix, checksum FROM scatter LIMIT 1").fetchall()
    if not rows:
        if moments.photos:
            raise DamagedCacheError("its scatter matrix is missing")
        return moments
    matrix, checksum = rows[0]
    if checksum != _scatter_checksum(matrix, moments):
        raise DamagedCacheError("its scatter matrix is wrong")
    values = np.frombuffer(matrix, np.int64)
    moments.scatter = values.reshape(math.isqrt(len(values)), -1).copy()
    return moments


def _save_moments(connection: sqlite3.Connection, moments: Moments, changed_products: set[str]) -> None:
    for product in changed_products:
        connection.execute("DELETE FROM sums WHERE product = ?", [product])
        if product in moments.photos:
            row = with_checksum(product, moments.photos[product], moments.sums[product].tobytes())
            connection.execute("INSERT INTO sums (product, photos, sum, checksum) VALUES (?, ?, ?, ?)", row)
    connection.execute("DELETE FROM scatter")
    if moments.scatter is not None:
        matrix = moments.scatter.data
        checksum = _scatter_checksum(matrix, moments)
        connection.execute("INSERT INTO scatter (matrix, checksum) VALUES (?, ?)", [matrix, checksum])


def _scatter_checksum(matrix: object, moments: Moments) -> int:
    """Return the checksum of the matrix and of the counts of photos, so that a lost row of sums shows too."""
    return row_checksum(matrix, sorted(moments.photos.items()))


def _add_checksums(connection: sqlite3.Connection) -> None:
    """Upgrade a cache of release 0.4.0, so that no photo is embedded again. Its sums show whether it is intact."""
    for table in _TABLES:
        connection.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
    moments = Moments()
    checksums = []
    with closing(connection.execute("SELECT rowid, example, product, views FROM photos")) as cursor:
        while batch := cursor.fetchmany(UPGRADE_BATCH_SIZE):
            try:
                moments.add([(product, _unpack_views(views, moments)) for _, _, product, views in batch])
            except (TypeError, ValueError):
                raise DamagedCacheError("a photo's views have the wrong size") from None
            checksums += [(row_checksum(*values), row_id) for row_id, *values in batch]
    stored_sums = dict(connection.execute("SELECT product, sum FROM sums").fetchall())
    if stored_sums != {product: total.tobytes() for product, total in moments.sums.items()}:
        raise DamagedCacheError("its photos and its sums differ")
    connection.executemany("UPDATE photos SET checksum = ? WHERE rowid = ?", checksums)
    _save_moments(connection, moments, set(moments.photos))
