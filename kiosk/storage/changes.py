"""The change log, through which every edit of the catalog, the examples and the live model goes.

The table `changes` has three uses. Staff read it as an audit log, other processes poll it to learn that they must
refresh, and a hub is sent the rows that it lacks.
"""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from kiosk.storage.database import to_json
from kiosk.storage.schema import changes, examples
from kiosk.storage.store import Store

Row = Mapping[str, object]

ADDITION_KEY = "addition"  # in the row of a change that goes to a hub; see `hub/merge.py`

_COUNTER_DIGITS = 8  # at the end of a change's UUID

# One statement that unpacks a JSON list takes half the time of one with parameters for each row.
_INSERT_CHANGES = sa.text(
    """
    INSERT INTO changes (uuid, key, before, after, time, author, subject, place)
    SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
        json_extract(value, '$[3]'), :time, :author, :subject, :place
    FROM json_each(:rows)
    """
).bindparams(sa.bindparam("time", type_=changes.c.time.type))


@dataclass(frozen=True)
class Edit:
    """A change to one row of a table. Without `before` it adds the row, and without `after` it removes it."""

    key: str
    before: Row | None
    after: Row | None


@dataclass(frozen=True)
class LoggedEdit(Edit):
    """An edit as the change log holds it."""

    time: datetime
    author: str
    subject: str  # the table's name


def apply_edits(store: Store, connection: sa.Connection, table: sa.Table, edits: Sequence[Edit], author: str) -> None:
    """Make the edits and log them, in the caller's transaction."""
    removed = [{"_key": edit.key} for edit in edits if not edit.after]
    updated = [{"_key": edit.key, **edit.after} for edit in edits if edit.after and edit.before]
    added = [dict(edit.after) for edit in edits if edit.after and not edit.before]

    (primary_key,) = table.primary_key
    has_key = primary_key == sa.bindparam("_key")
    if removed:
        connection.execute(table.delete().where(has_key), removed)
    if updated:
        connection.execute(table.update().where(has_key), updated)
    if added:
        connection.execute(table.insert(), added)
    log_edits(store, connection, table, edits, author)


def log_edits(
    store: Store,
    connection: sa.Connection,
    table: sa.Table,
    edits: Sequence[Edit],
    author: str,
    place: int | None = None,
) -> None:
    """Log edits that the caller makes itself. They are sent to the hub unless they are given a `place`."""
    if not edits:
        return
    # Ids that ascend are much quicker to index than random ones. 90 random bits remain.
    prefix = str(uuid.uuid4())[:-_COUNTER_DIGITS]
    rows = [
        (f"{prefix}{number:0{_COUNTER_DIGITS}x}", edit.key, edit.before, edit.after)
        for number, edit in enumerate(edits)
    ]
    values = {"rows": to_json(rows), "time": store.now(), "author": author, "subject": table.name, "place": place}
    connection.execute(_INSERT_CHANGES, values)


def changes_fingerprint(store: Store, *table_names: str) -> str:
    """Return a text that differs after every edit of these tables, even across a restore. It is empty before any."""
    newest = sa.select(changes.c.uuid).order_by(changes.c.id.desc()).limit(1)
    with store.database.read() as connection:
        return "".join(connection.scalar(newest.where(changes.c.subject == name)) or "" for name in table_names)


def read_recent_changes(store: Store, limit: int) -> list[LoggedEdit]:
    """Return the latest edits of everything but examples, newest first."""
    is_edit = changes.c.key != ""  # a hub's sync also logs refusals and signals to refresh, which have no key
    query = (
        sa.select(*changes.c["key", "before", "after", "time", "author", "subject"])
        .where(changes.c.subject != examples.name, is_edit)
        .order_by(changes.c.id.desc())
        .limit(limit)
    )
    with store.database.read() as connection:
        rows = connection.execute(query).all()
    for row in rows:
        (row.after or row.before or {}).pop(ADDITION_KEY, None)
    return [LoggedEdit(**row._asdict()) for row in rows]
