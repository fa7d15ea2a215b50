"""The markdowns that staff have set."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from kiosk.selling.markdowns import Markdown
from kiosk.storage.changes import Edit, apply_edits
from kiosk.storage.schema import markdowns
from kiosk.storage.store import Store


def read_markdowns(store: Store, now: datetime | None = None) -> list[Markdown]:
    """Those that hold, or will."""
    local = store.local(now or store.now())
    with store.database.read() as connection:
        rows = connection.execute(sa.select(markdowns).order_by(markdowns.c.day, markdowns.c.starts)).mappings()
        return [each for each in (Markdown(**row) for row in rows) if not each.is_over(local)]


def holding_markdowns(store: Store, now: datetime) -> list[Markdown]:
    return [each for each in read_markdowns(store, now) if each.holds(store.local(now))]


def edit_markdowns(store: Store, author: str, added: Sequence[Markdown] = (), ended: Sequence[Markdown] = ()) -> None:
    edits = [Edit(each.id, None, vars(each)) for each in added] + [Edit(each.id, vars(each), None) for each in ended]
    with store.database.write() as connection:
        apply_edits(store, connection, markdowns, edits, author)
