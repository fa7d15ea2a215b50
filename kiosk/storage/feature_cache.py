"""Each example's descriptors and their running sums. It can be deleted: the photos fill it again."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from kiosk.storage.database import Database
from models.classifier.moments import Descriptors, Moments
from models.classifier.views import VIEWS

_metadata = sa.MetaData()
_photos = sa.Table(
    "photos",
    _metadata,
    sa.Column("example", sa.Text, primary_key=True),
    sa.Column("product", sa.Text, primary_key=True),
    sa.Column("views", sa.LargeBinary, nullable=False),
)
_sums = sa.Table(
    "sums",
    _metadata,
    sa.Column("product", sa.Text, primary_key=True),
    sa.Column("photos", sa.Integer, nullable=False),
    sa.Column("sum", sa.LargeBinary, nullable=False),
)
_scatter = sa.Table("scatter", _metadata, sa.Column("matrix", sa.LargeBinary, nullable=False))


def _unpacked(views: bytes) -> Descriptors:
    return np.frombuffer(views, np.int8).reshape(VIEWS, -1)


class FeatureCache:
    """Photos and sums change in one transaction, so a job that is killed can go on where it was."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, durable=False)
        self.moments = Moments()
        try:
            with self._database.write() as connection:
                _metadata.create_all(connection)
                for product, photos, total in connection.execute(sa.select(_sums)):
                    self.moments.photos[product] = photos
                    self.moments.sums[product] = np.frombuffer(total, np.int64)
                if matrix := connection.scalar(sa.select(_scatter)):
                    flat = np.frombuffer(matrix, np.int64)
                    self.moments.scatter = flat.reshape(round(len(flat) ** 0.5), -1).copy()
        except BaseException:
            self.close()
            raise

    def labels(self) -> set[tuple[str, str]]:
        """Example and product."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(_photos.c.example, _photos.c.product))
            return {(example, product) for example, product in rows}

    def add(self, photos: Sequence[tuple[str, str, Descriptors]]) -> None:
        """Each is an example, its product and its views."""
        with self._database.write() as connection:
            rows = [{"example": each, "product": code, "views": views.tobytes()} for each, code, views in photos]
            connection.execute(_photos.insert(), rows)
            self._fold(connection, [(code, views) for _, code, views in photos], 1)

    def remove(self, example_ids: Collection[str]) -> None:
        removal = _photos.delete().where(_photos.c.example.in_(example_ids))
        with self._database.write() as connection:
            rows = connection.execute(removal.returning(_photos.c.product, _photos.c.views)).all()
            photos = [(code, _unpacked(views)) for code, views in rows]
            self._fold(connection, photos, -1)

    def views(self, example_ids: Collection[str]) -> dict[str, tuple[str, Descriptors]]:
        """The product and views of those that it has."""
        wanted = _photos.c.example.in_(sa.bindparam("ids", list(example_ids), literal_execute=True))  # however many
        with self._database.read() as connection:
            rows = connection.execute(sa.select(_photos).where(wanted))
            return {example: (code, _unpacked(views)) for example, code, views in rows}

    def most_typical(self, product: str, example_ids: Collection[str]) -> str | None:
        """The one most like all of the product's photos. A blurred, bagged or mislabelled one is not."""
        photos = self.views(example_ids).items()
        likeness = {each: views[0] @ self.moments.sums[code] for each, (code, views) in photos if code == product}
        return max(likeness, key=lambda example: likeness[example], default=None)

    def close(self) -> None:
        self._database.close()

    def _fold(self, connection: sa.Connection, photos: Sequence[tuple[str, Descriptors]], sign: int) -> None:
        moments = self.moments
        moments.add(photos, sign)
        touched = {code for code, _ in photos}
        connection.execute(_sums.delete().where(_sums.c.product.in_(touched)))
        for code in touched & moments.photos.keys():
            row = {"product": code, "photos": moments.photos[code], "sum": moments.sums[code].tobytes()}
            connection.execute(_sums.insert(), row)
        if moments.scatter is not None:
            connection.execute(_scatter.delete())
            connection.execute(_scatter.insert(), {"matrix": moments.scatter.data})
