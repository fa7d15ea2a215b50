"""The one way to edit catalog and examples. Its table is the audit log, the signal to refresh and the outbox."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from kiosk.storage.database import to_json
from kiosk.storage.schema import changes
from kiosk.storage.store import Store

Row = Mapping[str, object]


# One statement that unpacks a JSON list takes half the time of one with parameters for each row.
_LOG = sa.text(
    """
    INSERT INTO changes (uuid, key, before, after, time, author, subject, place)
    SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
        json_extract(value, '$[3]'), :time, :author, :subject, :place
    FROM json_each(:rows)
    """
).bindparams(sa.bindparam("time", type_=changes.c.time.type))


@dataclass(frozen=True)
class Edit:
    """No `before` adds a row, no `after` removes it."""

    key: str
    before: Row | None
    after: Row | None


def apply_edits(store: Store, connection: sa.Connection, table: sa.Table, edits: Sequence[Edit], author: str) -> None:
    (primary_key,) = table.primary_key
    keyed = primary_key == sa.bindparam("_key")
    for statement, rows in (
        (table.delete().where(keyed), [{"_key": edit.key} for edit in edits if not edit.after]),
        (table.update().where(keyed), [{"_key": e.key, **e.after} for e in edits if e.after and e.before]),
        (table.insert(), [dict(edit.after) for edit in edits if edit.after and not edit.before]),
    ):
        if rows:
            connection.execute(statement, rows)
    log_edits(store, connection, table, edits, author)


def log_edits(
    store: Store,
    connection: sa.Connection,
    table: sa.Table,
    edits: Sequence[Edit],
    author: str,
    place: int | None = None,
) -> None:
    if not edits:
        return
    # Ids that ascend are much quicker to index than random ones. 90 random bits remain.
    prefix = str(uuid.uuid4())[:-8]
    rows = [(f"{prefix}{number:08x}", edit.key, edit.before, edit.after) for number, edit in enumerate(edits)]
    common = {"time": store.now(), "author": author, "subject": table.name, "place": place}
    connection.execute(_LOG, {"rows": to_json(rows), **common})


def changes_fingerprint(store: Store, *subjects: str) -> str:
    """A stamp that differs after every edit of these tables, even across a restored copy. Empty before any."""
    with store.database.read() as connection:
        newest = sa.select(changes.c.uuid).order_by(changes.c.id.desc()).limit(1)
        return "".join(connection.scalar(newest.where(changes.c.subject == each)) or "" for each in subjects)


@dataclass(frozen=True)
class LoggedEdit(Edit):
    time: datetime
    author: str
    subject: str


def read_recent_changes(store: Store, limit: int) -> list[LoggedEdit]:
    """Of all but examples; newest first."""
    columns = (changes.c[name] for name in ("key", "before", "after", "time", "author", "subject"))
    query = (
        sa.select(*columns)
        .where(changes.c.subject != "examples", changes.c.key != "")
        .order_by(changes.c.id.desc())
        .limit(limit)
    )
    with store.database.read() as connection:
        return [LoggedEdit(*row) for row in connection.execute(query)]
