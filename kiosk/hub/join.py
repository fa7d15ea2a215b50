"""Joins a store to a hub, and removes a member.

A store that joins gets a login of its own. In its initial sync it takes the hub's catalog, and offers the hub the rows
that are new there. That is one transaction, so a join that is refused changes nothing.
"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from kiosk.catalog.cells import clean_text
from kiosk.errors import UserError
from kiosk.hub.admin import create_login, revoke_login
from kiosk.hub.audit import clear_baseline
from kiosk.hub.change_sync import SyncProblems, log_hub_changes, read_hub_changes
from kiosk.hub.connection import Hub, with_login
from kiosk.hub.members import Member, read_members
from kiosk.hub.merge import IS_SHARED, LOCAL_ONLY, UNCONFIRMED, ChangeRow, RowId, Values, merge
from kiosk.selling.product import Product
from kiosk.settings.file import (
    edit_settings_file,
    edit_settings_text,
    new_settings_text,
    read_branch_settings,
    write_settings,
)
from kiosk.storage.catalog import price_key, save_products, select_products
from kiosk.storage.changes import Edit, log_edits
from kiosk.storage.double_read import read_table
from kiosk.storage.ledger_queries import read_tally_values
from kiosk.storage.photos import SHARED_SOURCES
from kiosk.storage.schema import changes, examples, identity, markdowns, model_choices, prices, products
from kiosk.storage.store import Store
from kiosk.storage.user_files import refuse_store_path

AUTHOR = "joining"  # in the change log
LOG_BATCH_SIZE = 1000
MAX_LISTED_DIFFERENCES = 10


@dataclass(frozen=True)
class JoinResult:
    """The member that a store has become, and how many of its products were new to the hub."""

    member: Member
    offered: int


def join_hub(
    store: Store,
    owner_url: str,
    name: str,
    branch: str | None = None,
    is_office: bool = False,
    keeps_prices: bool | None = None,
) -> JoinResult:
    """Make a store a member of a hub. The owner's password is used for that, and is not saved.

    Where the store's catalog differs from the hub's, `keeps_prices` must say whose prices hold in its branch.
    """
    if store.is_demo:
        raise UserError("A demo store's sales are made up, so it cannot join a hub.")
    with store.lock_kiosk(), closing(Hub(owner_url)) as hub:
        members = _fetch_members(hub)
        member = _make_member(store, members, name, branch, is_office)
        if keeps_prices and not member.branch:
            raise UserError("Only a branch has prices of its own. Name it with --branch.")
        sends_for = read_tally_values(store.database, "scale")
        with hub.autocommit() as connection:
            hub_log = read_hub_changes(connection)

        with _initial_sync(store, hub_log, member, bool(keeps_prices)) as outcome:
            if outcome.differences and keeps_prices is None:
                raise UserError(_describe_differences(outcome.differences))
            with hub.write() as connection:
                for other in members:
                    if other.role and other.id != member.id and _is_same_name(other.name, member.name):
                        revoke_login(connection, other)  # it never got as far as a first sync
                user, password = create_login(connection, member, sends_for)
            own_url = with_login(owner_url, user, password)
            with closing(Hub(own_url)) as as_member:
                as_member.check_revision()  # the new login must work before the store commits to it

        own_prices = store.settings.hub.own_prices if keeps_prices is None else keeps_prices
        edits = {"hub": {"url": own_url, "office": is_office, "own_prices": own_prices}}
        store.settings, text = edit_settings_file(store.paths.settings, edits)
        write_settings(store.paths.settings, text)
        if store.is_copy:
            store.mark_original()  # last, as until now the settings held the original's login
    return JoinResult(member, outcome.offered)


def create_store_from_hub(folder: Path, owner_url: str, name: str, branch: str | None, is_office: bool) -> None:
    """Create a store with the language, currency, unit and label of a member, if possible a scale of its branch."""
    with closing(Hub(owner_url)) as hub:
        members = _fetch_members(hub)
    if not members:
        raise UserError(f"There is no store in {folder}. Make the hub's first with `greengrocer init`.")
    if not (branch or is_office):
        branches = _format_names(_branches(members))
        raise UserError(f"Say with --branch where this scale stands. The hub has: {branches}.")

    same_branch = [member for member in members if _is_same_name(member.branch, branch or "")]
    template = min(same_branch or members, key=lambda member: member.is_office)  # a scale comes before an office
    settings = template.settings
    if not (branch and same_branch):
        settings["store"]["name"] = branch or name  # another shop's name must not be printed on its labels
    refuse_store_path(folder)
    _settings, text = edit_settings_text(new_settings_text("eu", ""), settings)
    Store.create(folder, text).close()


def remove_member(owner_url: str, name: str) -> Member:
    """End the login of the member with this name, and return the member."""
    with closing(Hub(owner_url)) as hub:
        hub.check_revision()
        with hub.write() as connection:
            members = [member for member in read_members(connection) if member.role]
            for member in members:
                if _is_same_name(member.name, name):
                    revoke_login(connection, member)
                    return member
    names = _format_names(member.name for member in members)
    raise UserError(f'The hub has no "{name}". It has: {names}.')


def find_branch(members: Iterable[Member], name: str) -> str:
    """Return a branch's name as the hub spells it. Raise UserError if it has no such branch."""
    branches = _branches(members)
    for branch in branches:
        if _is_same_name(branch, name):
            return branch
    raise UserError(f'The hub has no branch "{name}". It has: {_format_names(branches)}.')


def _fetch_members(hub: Hub) -> list[Member]:
    hub.check_revision()
    with hub.read() as connection:
        return read_members(connection)


def _make_member(store: Store, members: list[Member], name: str, branch: str | None, is_office: bool) -> Member:
    """Return the member that the store would become. Raise UserError if it does not fit in with the others."""
    _check_currency_and_unit(store, members)
    previous = next((member for member in members if member.id == store.scale_id), None)
    if branch is None:
        branch = _default_branch(store, previous, is_office)
    try:
        name = clean_text(name)
        branch = clean_text(branch)
    except ValueError as error:
        raise UserError(f"{error}.") from None
    if not name or not (branch or is_office):
        raise UserError("A scale needs a name and a branch.")

    scale_id = store.scale_id
    if previous and not _is_same_name(previous.name, name):
        scale_id = str(uuid.uuid4())  # a copy that joins under a name of its own is another scale from now on
    for other in members:
        if other.role and other.synced and other.id != scale_id and _is_same_name(other.name, name):
            raise UserError(
                f'The hub has a "{name}" already. Choose another name, or run `greengrocer hub remove` first.'
            )
    return Member(
        id=scale_id,
        name=name,
        branch=next((other.branch for other in members if _is_same_name(other.branch, branch)), branch),
        currency=store.settings.store.currency,
        unit=store.settings.scale.unit,
        is_office=is_office,
        settings=read_branch_settings(store.paths.settings),
    )


def _check_currency_and_unit(store: Store, members: list[Member]) -> None:
    currency = store.settings.store.currency
    unit = store.settings.scale.unit
    for other in members:
        if other.currency != currency or other.unit != unit:
            raise UserError(
                f"This hub's scales sell in {other.currency} and {other.unit}, "
                f"and this store in {currency} and {unit}. A hub has one currency and one unit."
            )


def _default_branch(store: Store, previous: Member | None, is_office: bool) -> str:
    if previous and previous.branch:
        return previous.branch
    return "" if is_office else store.settings.store.name


def _branches(members: Iterable[Member]) -> set[str]:
    return {member.branch for member in members if member.branch}


def _is_same_name(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)) or "none"


def _describe_differences(differences: Sequence[str]) -> str:
    lines = ["This store's catalog differs from the hub's."]
    lines += [f"  {difference}" for difference in differences[:MAX_LISTED_DIFFERENCES]]
    if len(differences) > MAX_LISTED_DIFFERENCES:
        lines.append(f"  and {len(differences) - MAX_LISTED_DIFFERENCES} more")
    lines.append(
        "Nothing was changed. Add `--prices hub` to take the hub's names and prices, "
        "or `--prices own` to take its names and keep these prices for this branch."
    )
    return "\n".join(lines)


# The initial sync


@dataclass(frozen=True)
class _SyncOutcome:
    offered: int = 0  # products that are new to the hub
    differences: tuple[str, ...] = ()  # products whose name or price the hub has changed


@contextmanager
def _initial_sync(
    store: Store, hub_log: Sequence[ChangeRow], member: Member, keeps_prices: bool
) -> Iterator[_SyncOutcome]:
    """Give the store its new identity and the hub's catalog. All that is rolled back if the block raises."""
    problems = SyncProblems()
    # A copy with edits of its own joins like a new store, so that they do not change the chain's prices unasked.
    is_new = store.count_edits_of_copy() > 0 or not _has_synced_with(store, hub_log)
    try:
        with store.database.write() as connection:
            now = store.now()
            before = _read_products_by_number(store, connection, now)
            if is_new:
                # Its past stays in its own log. What the hub lacks is offered below.
                connection.execute(changes.update(), {"place": LOCAL_ONLY, "agreed": None})
            else:
                # The hub's whole log is read below, and confirms what it has.
                connection.execute(changes.update().where(changes.c.place > LOCAL_ONLY), {"place": UNCONFIRMED})
            connection.execute(identity.update(), {"scale": member.id, "store": member.branch, "name": member.name})
            store.branch_id = member.branch
            clear_baseline(connection)

            shared_rows = _merge_hub_log(connection, store, hub_log, problems)
            own_codes = {product.code for product in before.values()}
            problems.duplicates = {duplicate for duplicate in problems.duplicates if duplicate.code in own_codes}
            after = _read_products_by_number(store, connection, now)

            outcome = _SyncOutcome()
            if is_new:
                offered = _offer_own_rows(connection, store, shared_rows, now, member.is_office)
                outcome = _SyncOutcome(offered, tuple(_find_differences(before, after)))
            if keeps_prices:
                _keep_own_prices(connection, store, before, after)
            yield outcome
    finally:
        store.read_identity()
    problems.raise_alerts(store)


def _has_synced_with(store: Store, hub_log: Sequence[ChangeRow]) -> bool:
    """Return whether this hub has the last change that the store took from a hub."""
    query = sa.select(changes.c.uuid).where(changes.c.place != LOCAL_ONLY)
    with store.database.read() as connection:
        last_uuid = connection.scalar(query.order_by(changes.c.place.desc(), changes.c.id.desc()).limit(1))
    return any(change.uuid == last_uuid for change in hub_log)


def _read_products_by_number(store: Store, connection: sa.Connection, now: datetime) -> dict[int, Product]:
    """Return the products by the value of their code, as the hub may write it with other leading zeros."""
    return {int(product.code): product for product in select_products(store, connection, now)}


def _merge_hub_log(
    connection: sa.Connection, store: Store, hub_log: Sequence[ChangeRow], problems: SyncProblems
) -> set[RowId]:
    """Log and merge all of the hub's changes. Return the rows that now have a shared change."""
    withdrawn: set[RowId] = set()
    for start in range(0, len(hub_log), LOG_BATCH_SIZE):
        batch = log_hub_changes(connection, store, hub_log[start : start + LOG_BATCH_SIZE], problems)
        withdrawn |= batch.withdrawn
    query = sa.select(changes.c.subject, changes.c.key).where(IS_SHARED).distinct()
    shared_rows = {(subject, key) for subject, key in connection.execute(query)}
    problems.duplicates.update(merge(connection, store, shared_rows | withdrawn))
    return shared_rows


def _find_differences(before: dict[int, Product], after: dict[int, Product]) -> Iterator[str]:
    def describe(product: Product) -> str:
        return f"{product.name} at {product.price}/{product.per}"

    for number, own in before.items():
        at_hub = after.get(number, own)
        if describe(own) != describe(at_hub):
            yield f"{own.code}: {describe(own)} here, {describe(at_hub)} at the hub"


def _keep_own_prices(
    connection: sa.Connection, store: Store, before: dict[int, Product], after: dict[int, Product]
) -> None:
    """Save the store's earlier prices as its branch's own."""
    repriced = [
        replace(after[number], price=own.price, per=own.per) for number, own in before.items() if number in after
    ]
    save_products(store, connection, lambda _catalog: repriced, AUTHOR, branch=store.branch_id)


def _offer_own_rows(
    connection: sa.Connection, store: Store, shared_rows: set[RowId], now: datetime, is_office: bool
) -> int:
    """Log the rows that the hub lacks as new changes, for the next sync to send. Return how many are products."""

    def offer(table: sa.Table, edits: Iterable[Edit]) -> int:
        new_edits = [edit for edit in edits if (table.name, edit.key) not in shared_rows]
        log_edits(store, connection, table, new_edits, AUTHOR)
        return len(new_edits)

    price_rows = _read_rows(connection, prices)
    priced_codes = {row["product"] for row in price_rows}  # a retired duplicate has no price
    product_rows = [row for row in _read_rows(connection, products) if row["code"] in priced_codes]
    product_count = offer(products, (Edit(row["code"], None, row) for row in product_rows))

    if not is_office:
        price_rows = [row for row in price_rows if row["store"] in (None, store.branch_id)]
    offer(prices, _price_edits(price_rows, now))
    offer(markdowns, (Edit(row["id"], None, row) for row in _read_rows(connection, markdowns)))
    shared_examples = sa.select(examples).where(examples.c.source.in_(SHARED_SOURCES)).order_by(examples.c.id)
    offer(examples, [Edit(row.id, None, row._asdict()) for row in connection.execute(shared_examples)])

    hub_has_model = any(subject == model_choices.name for subject, _key in shared_rows)
    versions = connection.scalars(sa.select(model_choices.c.version).order_by(model_choices.c.id)).all()
    if versions and not hub_has_model:
        offer(model_choices, (Edit(version, None, {"version": version}) for version in versions))
        # Else the other scales would count photos that this model was trained on, and that staff have since removed.
        offer(examples, _example_removals(connection))
    return product_count


def _read_rows(connection: sa.Connection, table: sa.Table) -> list[Values]:
    """Read a table twice, so that a damaged price is not offered to the chain."""
    return [row._asdict() for row in read_table(connection, table)]


def _price_edits(price_rows: list[Values], now: datetime) -> list[Edit]:
    """Return edits that set the present price of each price key, and then the scheduled ones."""
    present = {}
    scheduled = []
    for row in price_rows:
        key = price_key(row["product"], row["store"])
        if row["starts"] and row["starts"] > now:
            scheduled.append(Edit(key, None, row))
        else:
            present[key] = Edit(key, None, row | {"starts": None})
    return [*present.values(), *scheduled]


def _example_removals(connection: sa.Connection) -> list[Edit]:
    """Return an edit that removes each example which this store once had."""
    is_gone = changes.c.key.not_in(sa.select(examples.c.id))
    query = sa.select(changes.c.key, changes.c.before).where(changes.c.subject == examples.name, is_gone)
    removals = {key: Edit(key, row, None) for key, row in connection.execute(query) if row}
    return list(removals.values())
