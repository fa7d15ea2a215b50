"""The binary codes of a store's photos, in a table for each label. They lie in blocks, which a search reads whole."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from kiosk.storage.database import Database

BLOCK = 2**15  # codes
_NUMBER = np.dtype("<u4")

_metadata = sa.MetaData()
_photos = sa.Table(
    "photos",
    _metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
)
_blocks = sa.Table(
    "blocks",
    _metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("label", sa.Integer, nullable=False, index=True),
    sa.Column("photos", sa.LargeBinary, nullable=False),
    sa.Column("codes", sa.LargeBinary, nullable=False),
)


class PhotoCodes:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, durable=False)
        try:
            with self._database.write() as connection:
                _metadata.create_all(connection)
        except BaseException:
            self.close()
            raise

    def numbers(self) -> dict[str, int]:
        """Of each photo, by its name."""
        with self._database.read() as connection:
            return dict(connection.execute(sa.select(_photos.c.name, _photos.c.number)).all())

    def add(self, coded: Mapping[str, Mapping[int, bytes]]) -> None:
        """Each photo's code for each label. Photos that another process has added meanwhile are passed over."""
        tables = defaultdict(list)
        with self._database.write() as connection:
            adding = _photos.insert().prefix_with("OR IGNORE").returning(_photos.c.name, _photos.c.number)
            for name, number in connection.execute(adding, [{"name": name} for name in coded]).all():
                for label, code in coded[name].items():
                    tables[label].append((number, code))
            for label, rows in tables.items():
                numbers, codes = np.array([each[0] for each in rows], _NUMBER).tobytes(), b"".join(c for _, c in rows)
                has_room = _blocks.c.label == label, sa.func.length(_blocks.c.photos) < BLOCK * _NUMBER.itemsize
                if last := connection.execute(sa.select(_blocks).where(*has_room).limit(1)).first():
                    connection.execute(_blocks.delete().where(_blocks.c.id == last.id))
                    numbers, codes = last.photos + numbers, last.codes + codes
                connection.execute(_blocks.insert(), {"label": label, "photos": numbers, "codes": codes})

    def remove(self, numbers: Collection[int]) -> None:
        gone = np.fromiter(numbers, _NUMBER)
        with self._database.write() as connection:
            connection.execute(
                _photos.delete().where(_photos.c.number == sa.bindparam("n")), [{"n": n} for n in numbers]
            )
            for block in connection.execute(sa.select(_blocks)).all():
                photos, this = np.frombuffer(block.photos, _NUMBER), _blocks.c.id == block.id
                if not (stay := ~np.isin(photos, gone)).any():
                    connection.execute(_blocks.delete().where(this))
                elif not stay.all():
                    codes = np.frombuffer(block.codes, np.uint8).reshape(len(photos), -1)[stay].tobytes()
                    connection.execute(_blocks.update().where(this), {"photos": photos[stay].tobytes(), "codes": codes})

    def nearest(self, label: int, code: bytes, count: int) -> list[tuple[str, int]]:
        """Names and Hamming distances."""
        from faiss import knn_hamming

        query, found = np.frombuffer(code, np.uint8)[None], list[tuple[int, int]]()
        with self._database.read() as connection:
            blocks = sa.select(_blocks.c.photos, _blocks.c.codes).where(_blocks.c.label == label)
            for photos, packed in connection.execute(blocks):
                codes = np.frombuffer(packed, np.uint8).reshape(-1, len(code))
                (distances,), (places,) = knn_hamming(query, codes, min(count, len(codes)))
                found += zip(distances.tolist(), np.frombuffer(photos, _NUMBER)[places].tolist(), strict=True)
            best = sorted(found, key=lambda each: (each[0], -each[1]))[:count]
            named = sa.select(_photos.c.number, _photos.c.name).where(_photos.c.number.in_([n for _, n in best]))
            names = dict(connection.execute(named).all())
        return [(names[number], distance) for distance, number in best]

    def close(self) -> None:
        self._database.close()
