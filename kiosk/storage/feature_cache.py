"""Each example's descriptors and their running sums. It can be deleted: the photos fill it again."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import sqlalchemy as sa

from kiosk.storage.cache_database import Blob, CacheDatabase, DamagedCache, checked, row_checksum
from models.classifier.moments import Descriptors, Moments
from models.classifier.views import VIEWS

Label = tuple[str, str]  # example and product

UPGRADE_BATCH = 1000  # photos

_metadata = sa.MetaData()
_photos = sa.Table(
    "photos",
    _metadata,
    sa.Column("example", sa.Text, primary_key=True),
    sa.Column("product", sa.Text, primary_key=True),
    sa.Column("views", Blob, nullable=False),
    sa.Column("checksum", sa.Integer),
)
_sums = sa.Table(
    "sums",
    _metadata,
    sa.Column("product", sa.Text, primary_key=True),
    sa.Column("photos", sa.Integer, nullable=False),
    sa.Column("sum", Blob, nullable=False),
    sa.Column("checksum", sa.Integer),
)
_scatter = sa.Table("scatter", _metadata, sa.Column("matrix", Blob, nullable=False), sa.Column("checksum", sa.Integer))


class FeatureCache:
    """The descriptors of photos, and their `moments`. Any method may raise DamagedCache.

    Photos and sums change in one transaction, so a job that is killed can go on where it was.
    """

    def __init__(self, database: CacheDatabase) -> None:
        self._database = database
        self.moments = Moments()
        with database.write() as connection:
            _metadata.create_all(connection)
            columns = connection.exec_driver_sql("SELECT name FROM pragma_table_info('photos')").scalars().all()
            if "checksum" not in columns:
                _add_checksums(connection)
            for product, photos, total in map(checked, connection.execute(sa.select(_sums))):
                self.moments.photos[product] = photos
                self.moments.sums[product] = np.frombuffer(total, np.int64)
            scatter = connection.execute(sa.select(_scatter)).first()
        if scatter or self.moments.photos:
            if not scatter or scatter.checksum != _scatter_checksum(scatter.matrix, self.moments):
                raise DamagedCache("its scatter matrix is wrong")
            flat = np.frombuffer(scatter.matrix, np.int64)
            self.moments.scatter = flat.reshape(round(len(flat) ** 0.5), -1).copy()

    def labels(self) -> set[Label]:
        """Return the photos that it has. A damaged key names none that is wanted, and so is found by `remove`."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(_photos.c.example, _photos.c.product))
            labels = {(example, product) for example, product in rows}
        if Counter(product for _, product in labels) != self.moments.photos:
            raise DamagedCache("its photos and its sums differ")
        return labels

    def add(self, photos: Sequence[tuple[str, str, Descriptors]]) -> None:
        """Add photos, each given as its example, its product and its views."""
        rows = [_row(_photos, example, product, views.tobytes()) for example, product, views in photos]
        with self._database.write() as connection:
            connection.execute(_photos.insert(), rows)
            self._update_moments(connection, [(product, views) for _, product, views in photos], 1)

    def remove(self, example_ids: Collection[str]) -> None:
        """Remove photos that `labels` has listed."""
        is_listed = _photos.c.example.in_(example_ids)
        with self._database.write() as connection:
            rows = [checked(row) for row in connection.execute(_photos.delete().where(is_listed).returning(_photos))]
            if {example for example, _, _ in rows} != set(example_ids):
                raise DamagedCache("its index lists a photo that it does not have")
            self._update_moments(connection, [(product, _unpacked(views)) for _, product, views in rows], -1)

    def views(self, example_ids: Collection[str]) -> dict[str, tuple[str, Descriptors]]:
        """Return the product and views of those that it has."""
        ids = set(example_ids)
        wanted = _photos.c.example.in_(sa.bindparam("ids", list(ids), literal_execute=True))  # however many
        with self._database.read() as connection:
            rows = map(checked, connection.execute(sa.select(_photos).where(wanted)))
            return {example: (product, _unpacked(views)) for example, product, views in rows}

    def most_typical(self, product: str, example_ids: Collection[str]) -> str | None:
        """Return the one most like all of the product's photos. A blurred, bagged or mislabelled one is not."""
        photos = self.views(example_ids).items()
        likeness = {each: views[0] @ self.moments.sums[code] for each, (code, views) in photos if code == product}
        return max(likeness, key=lambda example: likeness[example], default=None)

    def _update_moments(self, connection: sa.Connection, photos: Sequence[tuple[str, Descriptors]], sign: int) -> None:
        self.moments.add(photos, sign)
        _save_moments(connection, self.moments, {product for product, _ in photos})


def _row(table: sa.Table, *values: object) -> dict[str, object]:
    return dict(zip(table.columns.keys(), [*values, row_checksum(*values)], strict=True))


def _unpacked(views: bytes) -> Descriptors:
    return np.frombuffer(views, np.int8).reshape(VIEWS, -1)


def _save_moments(connection: sa.Connection, moments: Moments, products: set[str]) -> None:
    connection.execute(_sums.delete().where(_sums.c.product.in_(products)))
    for product in products & moments.photos.keys():
        total = moments.sums[product].tobytes()
        connection.execute(_sums.insert(), _row(_sums, product, moments.photos[product], total))
    connection.execute(_scatter.delete())
    if moments.scatter is not None:
        matrix = moments.scatter.data
        connection.execute(_scatter.insert(), {"matrix": matrix, "checksum": _scatter_checksum(matrix, moments)})


def _scatter_checksum(matrix: object, moments: Moments) -> int:
    """It covers the counts of photos too, so that a lost row of sums shows."""
    return row_checksum(matrix, sorted(moments.photos.items()))


def _add_checksums(connection: sa.Connection) -> None:
    """Upgrade a cache of release 0.4.0, so that no photo is embedded again. Its sums show whether it is sound."""
    for table in _metadata.tables:
        connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
    moments = Moments()
    checksums = []
    rows = connection.exec_driver_sql("SELECT rowid, example, product, views FROM photos")
    for batch in rows.partitions(UPGRADE_BATCH):
        try:
            moments.add([(row.product, _unpacked(row.views)) for row in batch])
        except (TypeError, ValueError):
            raise DamagedCache("a photo's views have the wrong size") from None
        checksums += [(row_checksum(row.example, row.product, row.views), row.rowid) for row in batch]
    stored_sums = dict(connection.execute(sa.select(_sums.c.product, _sums.c.sum)).all())
    if stored_sums != {product: total.tobytes() for product, total in moments.sums.items()}:
        raise DamagedCache("its photos and its sums differ")
    if checksums:
        connection.exec_driver_sql("UPDATE photos SET checksum = ? WHERE rowid = ?", checksums)
    _save_moments(connection, moments, set(moments.photos))
