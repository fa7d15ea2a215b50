"""Products and their prices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.selling.markdowns import marked_down
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.storage.changes import Edit, Row, apply_edits, last_change
from kiosk.storage.markdowns import holding_markdowns
from kiosk.storage.schema import prices, products
from kiosk.storage.store import Store

_COLUMNS = products.columns.keys()


def read_products(store: Store, now: datetime | None = None) -> list[Product]:
    """Every product, on sale or not, in the order of their codes."""
    with store.database.read() as connection:
        return _read(store, connection, now or datetime.now(UTC))


def selling_products(store: Store, now: datetime | None = None) -> list[Product]:
    """As shoppers get them, with markdowns."""
    now = now or datetime.now(UTC)
    return marked_down(store.settings.rules, read_products(store, now), holding_markdowns(store, now))


def catalog_stamp(store: Store) -> str:
    """Differs after an edit, and when a price's or a markdown's period begins or ends."""
    now = datetime.now(UTC)
    with store.database.read() as connection:
        passed = [sa.select(sa.func.count()).where(edge <= now) for edge in (prices.c.starts, prices.c.ends)]
        boundaries = [connection.scalar(query) for query in passed]
    return f"{last_change(store, products.name, prices.name)} {boundaries} {holding_markdowns(store, now)}"


def edit_products(
    store: Store, edit: Callable[[list[Product]], Sequence[Product]], author: str, starts: datetime | None = None
) -> None:
    """Saves what `edit` returns for the present products. Nothing else can write in between.

    With `starts`, it is given the prices of that moment, and its prices hold from then.
    """
    currency, moment = store.settings.store.currency, starts or datetime.now(UTC)
    with store.database.write() as connection:
        present = _read(store, connection, moment)
        by_code = {product.code: product for product in present}
        product_edits, price_edits = [], []
        for new in edit(present):
            old = by_code.get(new.code)
            if old is None or _row(old) != _row(new):
                product_edits.append(Edit(new.code, _row(old) if old else None, _row(new)))
            if old is None or (old.price, old.per) != (new.price, new.per):
                row = {"product": new.code, "amount": new.price, "per": new.per.value, "currency": currency}
                price_edits.append(Edit(new.code, None, row | {"starts": starts}))
        apply_edits(connection, products, product_edits, author)
        apply_edits(connection, prices, price_edits, author)
        _keep_last(connection, {edit.key for edit in price_edits}, moment)


@dataclass(frozen=True)
class ComingPrice:
    starts: datetime
    amount: Decimal
    per: Per


def coming_prices(store: Store) -> dict[str, ComingPrice]:
    """Each product's next one."""
    query = sa.select(prices).where(prices.c.starts > datetime.now(UTC)).order_by(prices.c.starts.desc(), prices.c.id)
    with store.database.read() as connection:
        rows = connection.execute(query).all()
    return {
        row.product: ComingPrice(row.starts, store.settings.rules.as_money(row.amount), Per(row.per)) for row in rows
    }


def cancel_coming_price(store: Store, code: str, starts: datetime, author: str) -> None:
    """The last that was set for this moment."""
    query = sa.select(prices).where(prices.c.product == code, prices.c.starts == starts).order_by(prices.c.id.desc())
    with store.database.write() as connection:
        if row := connection.execute(query).mappings().first():
            apply_edits(connection, prices, [Edit(str(row["id"]), dict(row), None)], author)


def _keep_last(connection: sa.Connection, codes: set[str], moment: datetime) -> None:
    """The last row written counts, so those that start later than a new one move behind it."""
    later = sa.select(prices).where(prices.c.starts > moment).order_by(prices.c.id)
    for row in connection.execute(later).mappings().all():
        if row["product"] in codes:
            connection.execute(prices.insert(), {name: row[name] for name in row if name != "id"})
            connection.execute(prices.delete().where(prices.c.id == row["id"]))


def _row(product: Product) -> Row:
    row = {name: getattr(product, name) for name in _COLUMNS}
    return row | {"tare_grams": f"{product.tare_grams.normalize():f}"}


def _read(store: Store, connection: sa.Connection, now: datetime) -> list[Product]:
    holding = prices.alias()
    current = (
        sa.select(holding.c.id)
        .where(
            holding.c.product == products.c.code,
            sa.or_(holding.c.store.is_(None), holding.c.store == store.id),
            sa.or_(holding.c.starts.is_(None), holding.c.starts <= now),
            sa.or_(holding.c.ends.is_(None), holding.c.ends > now),
        )
        .order_by(holding.c.id.desc())
        .limit(1)
        .correlate(products)
        .scalar_subquery()
    )
    query = sa.select(products, prices.c.amount, prices.c.per, prices.c.currency)
    rows = connection.execute(query.join_from(products, prices, prices.c.id == current)).all()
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
