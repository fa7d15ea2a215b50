"""A store takes on a hub's catalog, and offers what the hub has never heard of."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from kiosk.selling.product import Product
from kiosk.storage.catalog import price_key, products_at, save_products
from kiosk.storage.changes import Edit, log_edits
from kiosk.storage.examples import SHARED_SOURCES
from kiosk.storage.hub.change_log import changes_after, follows, take_changes
from kiosk.storage.hub.members import Member
from kiosk.storage.hub.merging import SHARED, STAYS_HERE, merge
from kiosk.storage.schema import changes, examples, identity, markdowns, model_choices, prices, products
from kiosk.storage.store import Store

AUTHOR = "joining"


@dataclass(frozen=True)
class Adoption:
    before: dict[str, Product]
    after: dict[str, Product]
    offered: int  # products that are new to the hub
    is_first: bool  # for this store, at this hub


@contextmanager
def adopting(store: Store, hub: sa.Connection, member: Member, keeps_prices: bool) -> Iterator[Adoption]:
    """Nothing is changed if the block raises."""
    try:
        with store.database.write() as connection:
            now = store.now()
            before = {each.code: each for each in products_at(store, connection, now)}
            has_synced = connection.scalar(sa.select(changes.c.id).where(changes.c.place > STAYS_HERE).limit(1))
            if is_first := not (has_synced and follows(connection, hub)):
                # Its past stays in its own log, and is no news to the chain.
                connection.execute(changes.update(), {"place": STAYS_HERE, "agreed": None})
            connection.execute(identity.update(), {"scale": member.id, "store": member.branch, "name": member.name})
            store.id = member.branch
            last = 0
            while rows := changes_after(hub, last):
                take_changes(connection, rows)
                last = rows[-1].id
            shared = sa.select(changes.c.subject, changes.c.key).where(SHARED).distinct()
            known = {(subject, key) for subject, key in connection.execute(shared)}
            merge(connection, store, known)
            offered = _offer(store, connection, known, now) if is_first else 0
            after = {each.code: each for each in products_at(store, connection, now)}
            if keeps_prices:
                own = [replace(after[code], price=each.price, per=each.per) for code, each in before.items()]
                save_products(store, connection, lambda _: own, AUTHOR, branch=member.branch)
            yield Adoption(before, after, offered, is_first)
    finally:
        store.read_identity()


def _offer(store: Store, connection: sa.Connection, known: set[tuple[str, str]], now: datetime) -> int:
    def rows(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> list[dict[str, Any]]:
        query = sa.select(table).where(*conditions).order_by(*table.primary_key)
        return [dict(row) for row in connection.execute(query).mappings()]

    def offer(table: sa.Table, edits: list[Edit]) -> int:
        log_edits(
            store, connection, table, new := [each for each in edits if (table.name, each.key) not in known], AUTHOR
        )
        return len(new)

    offered = offer(products, [Edit(row["code"], None, row) for row in rows(products)])
    holding, coming = {}, []
    for row in rows(prices):
        key = price_key(row["product"], row["store"])
        if row["starts"] and row["starts"] > now:
            coming.append(Edit(key, None, row))
        else:
            holding[key] = Edit(key, None, row | {"starts": None})
    offer(prices, [*holding.values(), *coming])
    offer(markdowns, [Edit(row["id"], None, row) for row in rows(markdowns)])
    offer(examples, [Edit(row["id"], None, row) for row in rows(examples, examples.c.source.in_(SHARED_SOURCES))])
    if chosen := [] if any(subject == model_choices.name for subject, _ in known) else rows(model_choices):
        offer(model_choices, [Edit(row["version"], None, {"version": row["version"]}) for row in chosen])
        # Else the other scales would count the photos that its model was trained on, and that it has since forgotten.
        forgotten = changes.c.subject == examples.name, changes.c.key.not_in(sa.select(examples.c.id))
        removals = connection.execute(sa.select(changes.c.key, changes.c.before).where(*forgotten))
        offer(examples, list({key: Edit(key, row, None) for key, row in removals if row}.values()))
    return offered
