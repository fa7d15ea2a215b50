"""The markdowns that staff have set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.selling.markdowns import Markdown, apply_markdowns, can_mark_down
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.changes import Edit, Row, apply_edits, changes_fingerprint, log_edits
from kiosk.storage.double_read import TableSource, read_table, read_twice
from kiosk.storage.edit_queue import (
    Batch,
    ProductEdit,
    apply_batch,
    catalog_version,
    read_between_edits,
    save_unless_outdated,
)
from kiosk.storage.schema import markdowns, prices, products
from kiosk.storage.store import Store


def read_markdowns(store: Store, now: datetime | None = None) -> list[Markdown]:
    """Those that hold, or will."""
    local = store.local(now or store.now())
    with store.database.read() as connection:
        found = [Markdown(**row._asdict()) for row in read_table(connection, markdowns)]
    found.sort(key=lambda markdown: (markdown.day or date.min, markdown.starts))
    return [markdown for markdown in found if not markdown.is_over(local)]


def read_active_markdowns(store: Store, now: datetime) -> list[Markdown]:
    """Return those that hold now. While the hour is unknown, only one that is for all day and every day does."""
    holding = [markdown for markdown in read_markdowns(store, now) if markdown.is_active(store.local(now))]
    if holding and store.clock.read().is_hour_unknown:
        return [markdown for markdown in holding if markdown.day is None and markdown.starts == markdown.ends]
    return holding


def edit_markdowns(store: Store, author: str, added: Sequence[Markdown] = (), ended: Sequence[Markdown] = ()) -> None:
    edits = [Edit(each.id, None, vars(each)) for each in added] + [Edit(each.id, vars(each), None) for each in ended]
    with store.database.write() as connection:
        apply_edits(store, connection, markdowns, edits, author)


# JOINED from kiosk/storage/catalog.py:
# Products and their prices.


Editor = Callable[[list[Product]], Sequence[Product]]

_COLUMNS = products.columns.keys()
_stored = attrgetter(*_COLUMNS)


def read_products(store: Store, now: datetime | None = None, branch: str | None = None) -> list[Product]:
    """Every product, on sale or not, in the order of their codes. The prices are this store's, or that branch's."""
    with read_between_edits(store) as connection:
        return select_products(store, connection, now or store.now(), branch)


def read_product_names(store: Store) -> dict[str, tuple[str, str]]:
    with store.database.read() as connection:
        return {
            code: (name, second)
            for code, name, second in connection.execute(sa.select(*products.c["code", "name", "second_name"]))
        }


def read_selling_products(store: Store, now: datetime | None = None) -> list[Product]:
    """As shoppers get them, with markdowns."""
    now = now or store.now()
    return apply_markdowns(store.settings.rules, read_products(store, now), read_active_markdowns(store, now))


def read_selling_product(store: Store, code: str, now: datetime) -> Product | None:
    """Return one product as shoppers get it. This never waits for a large edit to be finished."""
    with store.database.read() as connection:
        found = select_products(store, connection, now, code=code)
    return next(iter(apply_markdowns(store.settings.rules, found, read_active_markdowns(store, now))), None)


def catalog_fingerprint(store: Store) -> str:
    """Differs after an edit, and when a price's or a markdown's period begins or ends."""
    now = store.now()
    with store.database.read() as connection:
        passed = [sa.select(sa.func.count()).where(edge <= now) for edge in (prices.c.starts, prices.c.ends)]
        boundaries = [connection.scalar(query) for query in passed]
    return f"{changes_fingerprint(store, products.name, prices.name)} {boundaries} {read_active_markdowns(store, now)}"


def edit_products(
    store: Store, edit: Editor, author: str, starts: datetime | None = None, branch: str | None = None
) -> None:
    """Save what `edit` returns for the present products: all of it, or nothing.

    `edit` runs outside the write lock, so that no sale waits for it. It is called again if the catalog was edited
    meanwhile. With `starts`, it is given the prices of that moment, and its prices hold from then. With `branch`, they
    are that branch's own. Else they are for every store, unless this one has a price of its own or sets its own prices.
    """
    while True:
        with read_between_edits(store) as connection:
            stamp = catalog_version(connection)
            batch = _plan(store, connection, edit, author, starts, branch)
        if save_unless_outdated(store, batch, stamp):
            break
    end_unusable_markdowns(store)


def save_products(store: Store, connection: sa.Connection, edit: Editor, author: str, branch: str | None) -> None:
    """Do as `edit_products`, within a transaction that the caller holds."""
    apply_batch(store, connection, _plan(store, connection, edit, author, None, branch))


def end_unusable_markdowns(store: Store) -> None:
    """End each markdown that its product can no longer take, and tell staff, since its sign may still stand."""
    rules, now = store.settings.rules, store.now()
    for markdown in read_markdowns(store, now):
        if markdown.product is None:
            continue
        with store.database.read() as connection:
            found = select_products(store, connection, now, code=markdown.product)
        for product in found:
            # An office prints no labels, and its barcode may not be that of the scales.
            if not markdown.fits(product) or not (store.settings.hub.office or can_mark_down(rules, product)):
                raise_alert(store, AlertKind.MARKDOWN_UNUSABLE, f"{product.code} {product.name}", product.code)
                edit_markdowns(store, "the product changed", ended=[markdown])


def _plan(
    store: Store, connection: sa.Connection, edit: Editor, author: str, starts: datetime | None, branch: str | None
) -> Batch:
    currency = store.settings.store.currency
    moment = starts or store.now()
    if branch is None and store.settings.hub.own_prices:
        branch = store.id
    present = select_products(store, connection, moment, branch)
    own = _with_own_price(store, connection, moment)
    by_code = {product.code: product for product in present}
    edits = []
    for new in edit(present):
        old = by_code.get(new.code)
        product_edit = price_edit = None
        if old is None or _stored(old) != _stored(new):
            product_edit = Edit(new.code, _row(old) if old else None, _row(new))
        if old is None or (old.price, old.per) != (new.price, new.per):
            # A new product's price is for all, as every store needs one.
            where = None if old is None else branch or (store.id if new.code in own else None)
            row = {"product": new.code, "amount": new.price, "per": new.per.value, "currency": currency}
            price_edit = Edit(price_key(new.code, where), None, row | {"starts": starts, "store": where})
        if product_edit or price_edit:
            edits.append(ProductEdit(product_edit, price_edit))
    return Batch(author, moment, edits)


def price_key(code: str, branch: str | None) -> str:
    """In the log of changes."""
    return f"{code}@{branch}" if branch else code


def parse_price_key(key: str) -> tuple[str, str | None]:
    code, _, branch = key.partition("@")
    return code, branch or None


def products_with_own_price(store: Store, branch: str) -> set[str]:
    """The products for which a branch does not follow the chain."""
    with store.database.read() as connection:
        return set(connection.scalars(sa.select(prices.c.product).where(prices.c.store == branch)))


def branches_with_own_price(store: Store, code: str) -> list[str]:
    query = sa.select(prices.c.store).where(prices.c.product == code, prices.c.store.is_not(None)).distinct()
    with store.database.read() as connection:
        return sorted(connection.scalars(query))


def drop_own_price(store: Store, code: str, branch: str, author: str) -> None:
    with store.database.write() as connection:
        if connection.execute(prices.delete().where(prices.c.product == code, prices.c.store == branch)).rowcount:
            log_edits(
                store,
                connection,
                prices,
                [Edit(price_key(code, branch), {"product": code, "store": branch}, None)],
                author,
            )


@dataclass(frozen=True)
class ScheduledPrice:
    starts: datetime
    amount: Decimal
    per: Per


def read_scheduled_prices(store: Store) -> dict[str, ScheduledPrice]:
    """Each product's next one."""
    now = store.now()

    def make_query(source: TableSource) -> sa.Select[*tuple[Any, ...]]:
        price = source(prices)
        return sa.select(price).where(price.c.starts > now).order_by(price.c.starts.desc(), price.c.id)

    with store.database.read() as connection:
        rows = read_twice(connection, make_query)
        own = _with_own_price(store, connection, now)
    return {
        row.product: ScheduledPrice(row.starts, store.settings.rules.as_money(row.amount), Per(row.per))
        for row in rows
        if row.store == store.id or (row.store is None and row.product not in own)
    }


def cancel_scheduled_price(store: Store, code: str, starts: datetime, author: str) -> None:
    """The last that was set for this moment."""
    query = sa.select(prices).where(prices.c.product == code, prices.c.starts == starts, _is_for(prices, store.id))
    with store.database.write() as connection:
        if row := connection.execute(query.order_by(prices.c.store.is_(None), prices.c.id.desc())).first():
            connection.execute(prices.delete().where(prices.c.id == row.id))
            log_edits(store, connection, prices, [Edit(price_key(code, row.store), row._asdict(), None)], author)


def _is_for(rows: sa.FromClause, branch: str) -> sa.ColumnElement[bool]:
    return sa.or_(rows.c.store.is_(None), rows.c.store == branch)


def _with_own_price(store: Store, connection: sa.Connection, moment: datetime) -> set[str]:
    has_begun = sa.or_(prices.c.starts.is_(None), prices.c.starts <= moment)
    return set(connection.scalars(sa.select(prices.c.product).where(prices.c.store == store.id, has_begun)))


def _row(product: Product) -> Row:
    row = dict(zip(_COLUMNS, _stored(product), strict=True))
    row["tare_grams"] = f"{product.tare_grams.normalize():f}"
    return row


def select_products(
    store: Store, connection: sa.Connection, now: datetime, branch: str | None = None, code: str | None = None
) -> list[Product]:
    def make_query(source: TableSource) -> sa.Select[*tuple[Any, ...]]:
        product = source(products)
        price = source(prices)

        def latest(column: str, scope: object) -> sa.ScalarSelect[Any]:
            """Select from the product's last price that holds now, for one store or, if `scope` is null, for all."""
            holding = source(prices)
            return (
                sa.select(holding.c[column])
                .where(
                    holding.c.product == product.c.code,
                    holding.c.store.is_not_distinct_from(scope),
                    sa.or_(holding.c.starts.is_(None), holding.c.starts <= now),
                    sa.or_(holding.c.ends.is_(None), holding.c.ends > now),
                )
                .order_by(holding.c.id.desc())
                .limit(1)
                .correlate(product)
                .scalar_subquery()
            )

        scope = latest("store", store.id if branch is None else branch)  # null without a price of the store's own
        # With product and store, either index finds the row without passing over the old prices.
        is_current = sa.and_(
            price.c.product == product.c.code,
            price.c.store.is_not_distinct_from(scope),
            price.c.id == latest("id", scope),
        )
        query = sa.select(product, price.c.amount, price.c.per, price.c.currency).order_by(product.c.code)
        if code is not None:
            query = query.where(product.c.code == code)
        return query.join_from(product, price, is_current)

    rows = read_twice(connection, make_query)
    currency = store.settings.store.currency
    if other := next((row.currency for row in rows if row.currency != currency), None):
        raise UserError(
            f"This store's prices are in {other}, but its settings say {currency}. "
            "Set the currency back, or make a new store."
        )
    as_money = store.settings.rules.as_money
    found = []
    for *values, amount, per, _ in rows:
        fields = dict(zip(_COLUMNS, values, strict=True))
        fields["tare_grams"] = Decimal(fields["tare_grams"])
        found.append(Product(price=as_money(amount), per=Per(per), **fields))
    return sorted(found, key=lambda product: int(product.code))
