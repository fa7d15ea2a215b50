"""A store takes on a hub's catalog, and offers what the hub has never heard of."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from kiosk.selling.product import Product
from kiosk.storage.catalog import price_key, products_at, save_products
from kiosk.storage.changes import Edit, log_edits
from kiosk.storage.examples import SHARED_SOURCES
from kiosk.storage.hub.change_log import Findings, changes_after, log_changes
from kiosk.storage.hub.comparing import forget_start
from kiosk.storage.hub.members import Member
from kiosk.storage.hub.merging import SHARED, STAYS_HERE, UNCONFIRMED, Change, merge
from kiosk.storage.schema import changes, examples, identity, markdowns, model_choices, prices, products
from kiosk.storage.store import Store

AUTHOR = "joining"
TAKEN_AT_ONCE = 1000


@dataclass(frozen=True)
class Adoption:
    before: dict[int, Product]  # by number, as the hub may write a code with other leading zeros
    after: dict[int, Product]
    offered: int  # products that are new to the hub
    is_first: bool  # for this store, at this hub


@contextmanager
def adopting(store: Store, hub: sa.Connection, member: Member, keeps_prices: bool) -> Iterator[Adoption]:
    """Nothing is changed if the block raises."""
    findings = Findings()
    hub_log = changes_after(hub, 0)
    # A copy with trial edits joins like a new store, so that they do not change the chain's prices unasked.
    is_first = store.trial_edits() > 0 or not _has_synced_with(store, hub_log)
    try:
        with store.database.write() as connection:
            now = store.now()
            before = _by_number(store, connection, now)
            if is_first:
                # Its past stays in its own log, and is no news to the chain.
                connection.execute(changes.update(), {"place": STAYS_HERE, "agreed": None})
            else:  # the hub's whole log is read below, and confirms what it has
                connection.execute(changes.update().where(changes.c.place > STAYS_HERE), {"place": UNCONFIRMED})
            connection.execute(identity.update(), {"scale": member.id, "store": member.branch, "name": member.name})
            store.id = member.branch
            forget_start(connection)
            withdrawn: set[tuple[str, str]] = set()
            for start in range(0, len(hub_log), TAKEN_AT_ONCE):
                rows = hub_log[start : start + TAKEN_AT_ONCE]
                withdrawn |= log_changes(connection, store, rows, findings).withdrawn
            shared = sa.select(changes.c.subject, changes.c.key).where(SHARED).distinct()
            known = {(subject, key) for subject, key in connection.execute(shared)}
            duplicates = merge(connection, store, known | withdrawn)
            had_codes = {product.code for product in before.values()}
            findings.duplicates = {found for found in duplicates if found.code in had_codes}
            offered = _offer(store, connection, known, now, member.is_office) if is_first else 0
            after = _by_number(store, connection, now)
            if keeps_prices:
                own = [replace(after[key], price=old.price, per=old.per) for key, old in before.items() if key in after]
                save_products(store, connection, lambda _: own, AUTHOR, branch=member.branch)
            yield Adoption(before, after, offered, is_first)
    finally:
        store.read_identity()
    findings.raise_alerts(store)


def _by_number(store: Store, connection: sa.Connection, now: datetime) -> dict[int, Product]:
    return {int(product.code): product for product in products_at(store, connection, now)}


def _has_synced_with(store: Store, hub_log: Sequence[Change]) -> bool:
    """Whether this hub has the last change that the store took from a hub."""
    taken = sa.select(changes.c.uuid).where(changes.c.place != STAYS_HERE)
    with store.database.read() as connection:
        uuid = connection.scalar(taken.order_by(changes.c.place.desc(), changes.c.id.desc()).limit(1))
    return any(change.uuid == uuid for change in hub_log)


def _offer(store: Store, connection: sa.Connection, known: set[tuple[str, str]], now: datetime, is_office: bool) -> int:
    def rows(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> list[dict[str, Any]]:
        query = sa.select(table).where(*conditions).order_by(*table.primary_key)
        return [dict(row) for row in connection.execute(query).mappings()]

    def offer(table: sa.Table, edits: list[Edit]) -> int:
        log_edits(
            store, connection, table, new := [each for each in edits if (table.name, each.key) not in known], AUTHOR
        )
        return len(new)

    has_price = products.c.code.in_(sa.select(prices.c.product))  # a duplicate has none
    offered = offer(products, [Edit(row["code"], None, row) for row in rows(products, has_price)])
    holding, coming = {}, []
    for row in rows(prices, sa.or_(prices.c.store.is_(None), prices.c.store == store.id, sa.literal(is_office))):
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
