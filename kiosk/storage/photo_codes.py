"""The binary codes of a store's photos, in a table for each label. They lie in blocks, which a search reads whole."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import sqlalchemy as sa

from kiosk.storage.cache_database import Blob, CacheDatabase, DamagedCache, checked, row_checksum

BLOCK = 2**15  # codes
_NUMBER = np.dtype("<u4")

_metadata = sa.MetaData()
_photos = sa.Table(
    "photos",
    _metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("checksum", sa.Integer, nullable=False),
)
_blocks = sa.Table(
    "blocks",
    _metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("label", sa.Integer, nullable=False),
    sa.Column("photos", Blob, nullable=False),
    sa.Column("codes", Blob, nullable=False),
    sa.Column("checksum", sa.Integer, nullable=False),
)
# One row, which shows if a block is lost or has another label.
_contents = sa.Table("contents", _metadata, sa.Column("checksum", sa.Integer, nullable=False))


class PhotoCodes:
    """The index for photo search. Any method may raise DamagedCache."""

    def __init__(self, database: CacheDatabase) -> None:
        self._database = database
        with database.write() as connection:
            _metadata.create_all(connection)
            if (connection.scalar(sa.select(_contents)) or 0) != _contents_checksum(connection):
                raise DamagedCache("its list of blocks is wrong")

    def numbers(self) -> dict[str, int]:
        """Return each photo's number, by its name."""
        with self._database.read() as connection:
            return {name: number for number, name in map(checked, connection.execute(sa.select(_photos)))}

    def add(self, coded: Mapping[str, Mapping[int, bytes]]) -> None:
        """Add each photo's code for each label. Photos that another process has added meanwhile are passed over."""
        with self._database.write() as connection:
            known = set(connection.scalars(sa.select(_photos.c.name).where(_photos.c.name.in_(coded))))
            last = connection.execute(sa.select(_photos).order_by(_photos.c.number.desc()).limit(1)).first()
            first_number = checked(last)[0] + 1 if last else 1
            rows = []
            tables = defaultdict(list)
            for number, name in enumerate((name for name in coded if name not in known), first_number):
                rows.append({"number": number, "name": name, "checksum": row_checksum(number, name)})
                for label, code in coded[name].items():
                    tables[label].append((number, code))
            if rows:
                connection.execute(_photos.insert(), rows)
            for label, entries in tables.items():
                numbers = np.array([number for number, _ in entries], _NUMBER).tobytes()
                codes = b"".join(code for _, code in entries)
                has_room = sa.func.length(_blocks.c.photos) < BLOCK * _NUMBER.itemsize
                for block_id, _, old_numbers, old_codes in list(
                    _read_blocks(connection, _blocks.c.label == label, has_room)
                ):
                    connection.execute(_blocks.delete().where(_blocks.c.id == block_id))
                    numbers = old_numbers + numbers
                    codes = old_codes + codes
                _insert_block(connection, label, numbers, codes)
            _save_contents(connection)

    def remove(self, numbers: Collection[int]) -> None:
        gone = np.fromiter(numbers, _NUMBER)
        with self._database.write() as connection:
            removal = _photos.delete().where(_photos.c.number == sa.bindparam("n"))
            connection.execute(removal, [{"n": number} for number in numbers])
            for block_id, label, packed_numbers, packed_codes in list(_read_blocks(connection)):
                photos = np.frombuffer(packed_numbers, _NUMBER)
                stay = ~np.isin(photos, gone)
                if not stay.all():
                    connection.execute(_blocks.delete().where(_blocks.c.id == block_id))
                    if stay.any():
                        codes = np.frombuffer(packed_codes, np.uint8).reshape(len(photos), -1)
                        _insert_block(connection, label, photos[stay].tobytes(), codes[stay].tobytes())
            _save_contents(connection)

    def nearest(self, label: int, code: bytes, count: int) -> list[tuple[str, int]]:
        """Return the names and Hamming distances of the nearest photos."""
        from faiss import knn_hamming

        query = np.frombuffer(code, np.uint8)[None]
        found: list[tuple[int, int]] = []
        with self._database.read() as connection:
            for _, _, photos, packed in _read_blocks(connection, _blocks.c.label == label):
                codes = np.frombuffer(packed, np.uint8).reshape(-1, len(code))
                (distances,), (places,) = knn_hamming(query, codes, min(count, len(codes)))
                found += zip(distances.tolist(), np.frombuffer(photos, _NUMBER)[places].tolist(), strict=True)
            best = sorted(found, key=lambda each: (each[0], -each[1]))[:count]
            named = sa.select(_photos).where(_photos.c.number.in_([number for _, number in best]))
            names = dict(map(checked, connection.execute(named)))
        if any(number not in names for _, number in best):
            raise DamagedCache("a code belongs to no photo")
        return [(names[number], distance) for distance, number in best]


def _read_blocks(connection: sa.Connection, *wanted: sa.ColumnElement[bool]) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Yield each block's id, label, photo numbers and codes."""
    return map(checked, connection.execute(sa.select(_blocks).where(*wanted)))


def _insert_block(connection: sa.Connection, label: int, numbers: bytes, codes: bytes) -> None:
    block_id = (connection.scalar(sa.select(sa.func.max(_blocks.c.id))) or 0) + 1
    row = {"id": block_id, "label": label, "photos": numbers, "codes": codes}
    connection.execute(_blocks.insert(), row | {"checksum": row_checksum(*row.values())})


def _contents_checksum(connection: sa.Connection) -> int:
    blocks = sa.select(_blocks.c.id, _blocks.c.label, sa.func.length(_blocks.c.photos))
    return row_checksum(*map(tuple, connection.execute(blocks)))


def _save_contents(connection: sa.Connection) -> None:
    connection.execute(_contents.delete())
    connection.execute(_contents.insert(), {"checksum": _contents_checksum(connection)})
