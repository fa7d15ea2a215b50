"""Read and edit a store's products, prices and markdowns.

A price is a row that is either for every branch or for one, and may start at a later moment. Of a product's rows that
hold at a moment, the branch's own come before those for all, and then the last one written counts. Markdowns are rules
that are applied on top, in `read_selling_products`.

In the table `prices`, the column `store` names the branch. It is `Store.branch_id` for this store's own prices.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.markdowns import Markdown, apply_markdowns, can_mark_down
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.changes import Edit, Row, apply_edits, changes_fingerprint, log_edits
from kiosk.storage.double_read import AnySelect, TableSource, read_table, read_twice
from kiosk.storage.edit_queue import (
    EditBatch,
    ProductEdit,
    apply_batch,
    read_between_edits,
    read_catalog_version,
    save_unless_outdated,
)
from kiosk.storage.schema import markdowns, prices, products
from kiosk.storage.store import Store

# Takes the present products, and returns those to add or change.
ProductEditor = Callable[[list[Product]], Sequence[Product]]

# Each column of the table is a field of Product with the same name.
_PRODUCT_COLUMNS = products.columns.keys()
_get_column_values = attrgetter(*_PRODUCT_COLUMNS)


@dataclass(frozen=True)
class ScheduledPrice:
    """A price that has not begun yet."""

    starts: datetime
    amount: Decimal
    per: Per


# Reading products


def read_products(store: Store, now: datetime | None = None, branch: str | None = None) -> list[Product]:
    """Return every product, on sale or not, in the order of their codes, with this store's or that branch's prices."""
    with read_between_edits(store) as connection:
        return select_products(store, connection, now or store.now(), branch)


def read_selling_products(store: Store, now: datetime | None = None) -> list[Product]:
    """Return the products as shoppers get them, with markdowns applied."""
    now = now or store.now()
    with read_between_edits(store) as connection:
        listed = _select_at_lowest_prices(store, connection, now)
    return apply_markdowns(store.settings.rules, listed, read_active_markdowns(store, now))


def read_selling_product(store: Store, code: str, now: datetime) -> Product | None:
    """Return one product as shoppers get it. This never waits for a large edit to be finished."""
    with store.database.read() as connection:
        matches = _select_at_lowest_prices(store, connection, now, code)
    matches = apply_markdowns(store.settings.rules, matches, read_active_markdowns(store, now))
    return matches[0] if matches else None


def _select_at_lowest_prices(
    store: Store, connection: sa.Connection, now: datetime, code: str | None = None
) -> list[Product]:
    """Return the products, each at the lowest price that may hold. Only after an unconfirmed gap are there several."""
    listed = select_products(store, connection, now, code=code)
    gap = store.clock.read().unconfirmed_gap
    if not gap:
        return listed
    starts = sa.select(prices.c.starts).where(prices.c.starts > now - gap, prices.c.starts <= now).distinct()
    if code is not None:
        starts = starts.where(prices.c.product == code)
    for start in connection.scalars(starts).all():
        before = select_products(store, connection, start - timedelta(microseconds=1), code=code)
        earlier = {product.code: product for product in before}
        listed = [_cheaper(product, earlier.get(product.code, product)) for product in listed]
    return listed


def _cheaper(product: Product, earlier: Product) -> Product:
    """Return the product at the lower of two prices. It is not sold if one is by weight and one by the piece."""
    if earlier.per.unit != product.per.unit:
        return replace(product, sold_out=True)
    if earlier.price / earlier.per.size < product.price / product.per.size:
        return replace(product, price=earlier.price, per=earlier.per)
    return product


def read_product_names(store: Store) -> dict[str, tuple[str, str]]:
    """Return each product's name and second name, by its code."""
    query = sa.select(products.c.code, products.c.name, products.c.second_name)
    with store.database.read() as connection:
        return {code: (name, second_name) for code, name, second_name in connection.execute(query)}


def catalog_fingerprint(store: Store) -> str:
    """Return a text that differs after an edit, and when a price or a markdown begins or ends."""
    clock = store.clock.read()
    now = clock.time
    with store.database.read() as connection:
        started = connection.scalar(sa.select(sa.func.count()).where(prices.c.starts <= now))
        if clock.unconfirmed_gap:
            surely_started = connection.scalar(sa.select(sa.func.count()).where(prices.c.starts <= clock.earliest_time))
        else:
            surely_started = started
        ended = connection.scalar(sa.select(sa.func.count()).where(prices.c.ends <= now))
    edits = changes_fingerprint(store, products.name, prices.name)
    return f"{edits} {started} {surely_started} {ended} {read_active_markdowns(store, now)}"


def select_products(
    store: Store, connection: sa.Connection, now: datetime, branch: str | None = None, code: str | None = None
) -> list[Product]:
    """Return the products, or the one with this code, as `read_products` does, in the caller's transaction."""
    make_query = partial(_products_query, now=now, branch=store.branch_id if branch is None else branch, code=code)
    as_money = store.settings.rules.as_money
    store_currency = store.settings.store.currency
    selected = []
    for *values, amount, per, currency in read_twice(connection, make_query):
        if currency != store_currency:
            raise _wrong_currency_error(currency, store_currency)
        fields = dict(zip(_PRODUCT_COLUMNS, values, strict=True))
        fields["tare_grams"] = Decimal(fields["tare_grams"])
        selected.append(Product(price=as_money(amount), per=Per(per), **fields))
    return sorted(selected, key=lambda product: int(product.code))


def _products_query(source: TableSource, now: datetime, branch: str, code: str | None) -> AnySelect:
    """Select each product's columns, and then the amount, unit and currency of its price."""
    product = source(products)
    price = source(prices)

    def select_from_last_price(column: str, scope: object) -> sa.ScalarSelect[Any]:
        """Select from the product's last price that holds now, for one branch or, if `scope` is null, for all."""
        candidate = source(prices)
        return (
            sa.select(candidate.c[column])
            .where(
                candidate.c.product == product.c.code,
                candidate.c.store.is_not_distinct_from(scope),
                sa.or_(candidate.c.starts.is_(None), candidate.c.starts <= now),
                sa.or_(candidate.c.ends.is_(None), candidate.c.ends > now),
            )
            .order_by(candidate.c.id.desc())
            .limit(1)
            .correlate(product)
            .scalar_subquery()
        )

    # The column `store` of the branch's own price is the branch. If it has no such price, this is null.
    branch_if_own_price = select_from_last_price("store", branch)
    # With product and branch, either index finds the row without passing over the old prices.
    is_current = sa.and_(
        price.c.product == product.c.code,
        price.c.store.is_not_distinct_from(branch_if_own_price),
        price.c.id == select_from_last_price("id", branch_if_own_price),
    )
    query = sa.select(product, price.c.amount, price.c.per, price.c.currency).order_by(product.c.code)
    if code is not None:
        query = query.where(product.c.code == code)
    return query.join_from(product, price, is_current)


def _wrong_currency_error(stored: str, configured: str) -> UserError:
    return UserError(
        _(
            "This store's prices are in {stored}, but its settings say {configured}. "
            "Set the currency back, or make a new store.",
            stored=stored,
            configured=configured,
        )
    )


# Editing products


def edit_products(
    store: Store, edit: ProductEditor, author: str, starts: datetime | None = None, branch: str | None = None
) -> None:
    """Save what `edit` returns for the present products: all of it, or nothing.

    `edit` runs outside the write lock, so that no sale waits for it. It is called again if the catalog was edited
    meanwhile. With `starts`, it is given the prices of that moment, and its prices hold from then. With `branch`, they
    are that branch's own. Otherwise they are for every branch, unless this one has a price of its own for the product
    or sets all its own prices.
    """
    is_saved = False
    while not is_saved:
        with read_between_edits(store) as connection:
            version = read_catalog_version(connection)
            batch = _plan_edits(store, connection, edit, author, starts=starts, branch=branch)
        is_saved = save_unless_outdated(store, batch, version)
    end_unusable_markdowns(store)


def save_products(
    store: Store, connection: sa.Connection, edit: ProductEditor, author: str, branch: str | None
) -> None:
    """Save what `edit` returns, as `edit_products` does, in the caller's transaction."""
    apply_batch(store, connection, _plan_edits(store, connection, edit, author, starts=None, branch=branch))


def _plan_edits(
    store: Store,
    connection: sa.Connection,
    edit: ProductEditor,
    author: str,
    starts: datetime | None,
    branch: str | None,
) -> EditBatch:
    """Call `edit`, and return the rows that must change for its products to be the stored ones."""
    moment = starts or store.now()
    if branch is None and store.settings.hub.own_prices:
        branch = store.branch_id
    present = select_products(store, connection, moment, branch)
    present_by_code = {product.code: product for product in present}
    own_price_codes = _select_own_price_codes(store, connection, moment)

    def make_price_edit(product: Product, scope: str | None) -> Edit:
        row = {
            "product": product.code,
            "amount": product.price,
            "per": product.per.value,
            "currency": store.settings.store.currency,
            "starts": starts,
            "store": scope,
        }
        return Edit(price_key(product.code, scope), before=None, after=row)

    edits = []
    for new in edit(present):
        old = present_by_code.get(new.code)
        if old is None:
            # A new product's price is for all, as every branch needs one.
            addition = Edit(new.code, before=None, after=_product_row(new))
            edits.append(ProductEdit(addition, make_price_edit(new, scope=None)))
            continue
        product_edit = None
        price_edit = None
        if _get_column_values(old) != _get_column_values(new):
            product_edit = Edit(new.code, before=_product_row(old), after=_product_row(new))
        if old.price != new.price or old.per != new.per:
            default_scope = store.branch_id if new.code in own_price_codes else None
            price_edit = make_price_edit(new, scope=branch or default_scope)
        if product_edit or price_edit:
            edits.append(ProductEdit(product_edit, price_edit))
    return EditBatch(author, moment, edits)


def _product_row(product: Product) -> Row:
    row = dict(zip(_PRODUCT_COLUMNS, _get_column_values(product), strict=True))
    row["tare_grams"] = f"{product.tare_grams.normalize():f}"
    return row


# A branch's own prices


def price_key(code: str, branch: str | None) -> str:
    """Return the key under which the change log holds a product's price for one branch, or for all."""
    return f"{code}@{branch}" if branch else code


def parse_price_key(key: str) -> tuple[str, str | None]:
    """Return the product code and the branch of a `price_key`."""
    code, _separator, branch = key.partition("@")
    return code, branch or None


def products_with_own_price(store: Store, branch: str) -> set[str]:
    """Return the codes of the products for which a branch has a price of its own."""
    with store.database.read() as connection:
        return set(connection.scalars(sa.select(prices.c.product).where(prices.c.store == branch)))


def branches_with_own_price(store: Store, code: str) -> list[str]:
    query = sa.select(prices.c.store).where(prices.c.product == code, prices.c.store.is_not(None)).distinct()
    with store.database.read() as connection:
        return sorted(connection.scalars(query))


def drop_own_price(store: Store, code: str, branch: str, author: str) -> None:
    """Delete a branch's own prices of a product, so that the price for all branches holds there again."""
    edit = Edit(price_key(code, branch), before={"product": code, "store": branch}, after=None)
    with store.database.write() as connection:
        deletion = connection.execute(prices.delete().where(prices.c.product == code, prices.c.store == branch))
        if deletion.rowcount:
            log_edits(store, connection, prices, [edit], author)


def _select_own_price_codes(store: Store, connection: sa.Connection, moment: datetime) -> set[str]:
    """Return the codes of the products whose price of this store's own has begun by `moment`."""
    has_begun = sa.or_(prices.c.starts.is_(None), prices.c.starts <= moment)
    return set(connection.scalars(sa.select(prices.c.product).where(prices.c.store == store.branch_id, has_begun)))


# Scheduled prices


def read_scheduled_prices(store: Store) -> dict[str, ScheduledPrice]:
    """Return the next price of each product that has one scheduled in this store, by its code."""
    now = store.now()

    def make_query(source: TableSource) -> AnySelect:
        price = source(prices)
        return sa.select(price).where(price.c.starts > now).order_by(price.c.starts.desc(), price.c.id)

    with store.database.read() as connection:
        rows = read_twice(connection, make_query)
        own_price_codes = _select_own_price_codes(store, connection, now)
    scheduled = {}
    for row in rows:  # the soonest comes last, and replaces the others
        if row.store == store.branch_id or (row.store is None and row.product not in own_price_codes):
            amount = store.settings.rules.as_money(row.amount)
            scheduled[row.product] = ScheduledPrice(row.starts, amount, Per(row.per))
    return scheduled


def cancel_scheduled_price(store: Store, code: str, starts: datetime, author: str) -> None:
    """Delete the price that would begin here at `starts`: this store's own if it has one, and the last one set."""
    is_for_all = prices.c.store.is_(None)
    query = (
        sa.select(prices)
        .where(
            prices.c.product == code, prices.c.starts == starts, sa.or_(is_for_all, prices.c.store == store.branch_id)
        )
        .order_by(is_for_all, prices.c.id.desc())
    )
    with store.database.write() as connection:
        if row := connection.execute(query).first():
            connection.execute(prices.delete().where(prices.c.id == row.id))
            edit = Edit(price_key(code, row.store), before=row._asdict(), after=None)
            log_edits(store, connection, prices, [edit], author)


# Markdowns


def read_markdowns(store: Store, now: datetime | None = None) -> list[Markdown]:
    """Return the markdowns that are active or will be, in the order of their start."""
    local_time = store.local(now or store.now())
    with store.database.read() as connection:
        stored = [Markdown(**row._asdict()) for row in read_table(connection, markdowns)]
    stored.sort(key=lambda markdown: (markdown.day or date.min, markdown.starts))
    return [markdown for markdown in stored if not markdown.is_over(local_time)]


def read_active_markdowns(store: Store, now: datetime) -> list[Markdown]:
    """Return the markdowns that apply now. While the hour is unknown, only those for all day and every day do."""
    active = [markdown for markdown in read_markdowns(store, now) if markdown.is_active(store.local(now))]
    if active and store.clock.read().is_hour_unknown:
        return [markdown for markdown in active if markdown.day is None and markdown.starts == markdown.ends]
    return active


def edit_markdowns(store: Store, author: str, added: Sequence[Markdown] = (), ended: Sequence[Markdown] = ()) -> None:
    """Add and end markdowns in one transaction."""
    edits = [Edit(markdown.id, before=None, after=vars(markdown)) for markdown in added]
    edits += [Edit(markdown.id, before=vars(markdown), after=None) for markdown in ended]
    with store.database.write() as connection:
        apply_edits(store, connection, markdowns, edits, author)


def end_unusable_markdowns(store: Store) -> None:
    """End each markdown that its product can no longer take, and tell staff, since its sign may still stand."""
    now = store.now()
    for markdown in read_markdowns(store, now):
        if markdown.product is None:
            continue
        with store.database.read() as connection:
            matches = select_products(store, connection, now, code=markdown.product)
        for product in matches:
            if not _can_take_markdown(store, product, markdown):
                raise_alert(store, AlertKind.MARKDOWN_UNUSABLE, f"{product.code} {product.name}", product.code)
                edit_markdowns(store, "the product changed", ended=[markdown])


def _can_take_markdown(store: Store, product: Product, markdown: Markdown) -> bool:
    if not markdown.fits(product):
        return False
    # An office prints no labels, and its barcode may not be that of the scales.
    return store.settings.hub.office or can_mark_down(store.settings.rules, product)
