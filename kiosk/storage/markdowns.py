"""The markdowns that staff have set."""

from collections.abc import Sequence
from datetime import date, datetime

from kiosk.selling.markdowns import Markdown
from kiosk.storage.changes import Edit, apply_edits
from kiosk.storage.double_read import read_table
from kiosk.storage.schema import markdowns
from kiosk.storage.store import Store


def read_markdowns(store: Store, now: datetime | None = None) -> list[Markdown]:
    """Those that hold, or will."""
    local = store.local(now or store.now())
    with store.database.read() as connection:
        found = [Markdown(**row._asdict()) for row in read_table(connection, markdowns)]
    found.sort(key=lambda markdown: (markdown.day or date.min, markdown.starts))
    return [markdown for markdown in found if not markdown.is_over(local)]


def holding_markdowns(store: Store, now: datetime) -> list[Markdown]:
    """Return those that hold now. While the hour is unknown, only one that is for all day and every day does."""
    holding = [markdown for markdown in read_markdowns(store, now) if markdown.holds(store.local(now))]
    if holding and store.clock.read().is_hour_unknown:
        return [markdown for markdown in holding if markdown.day is None and markdown.starts == markdown.ends]
    return holding


def edit_markdowns(store: Store, author: str, added: Sequence[Markdown] = (), ended: Sequence[Markdown] = ()) -> None:
    edits = [Edit(each.id, None, vars(each)) for each in added] + [Edit(each.id, vars(each), None) for each in ended]
    with store.database.write() as connection:
        apply_edits(store, connection, markdowns, edits, author)
