"""A store takes on a hub's catalog, and offers what the hub has never heard of."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from kiosk.catalog import cells
from kiosk.errors import UserError
from kiosk.files import refuse_store_path
from kiosk.hub.admin import dismiss, enrol
from kiosk.hub.change_sync import Findings, changes_after, log_changes
from kiosk.hub.comparing import forget_start
from kiosk.hub.connection import Hub, with_login
from kiosk.hub.members import Member, read_members
from kiosk.hub.merge import SHARED, STAYS_HERE, UNCONFIRMED, Change, merge
from kiosk.selling.product import Product
from kiosk.settings.file import (
    SETTINGS_FILE,
    edit_settings_file,
    edit_settings_text,
    new_settings_text,
    read_branch_settings,
    write_settings,
)
from kiosk.storage.catalog import price_key, save_products, select_products
from kiosk.storage.changes import Edit, log_edits
from kiosk.storage.ledger.queries import read_tally_values
from kiosk.storage.photos import SHARED_SOURCES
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
    is_first = store.count_trial_edits() > 0 or not _has_synced_with(store, hub_log)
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
    return {int(product.code): product for product in select_products(store, connection, now)}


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


# JOINED from kiosk/chain/joining.py:
# Joins a store to a hub, and takes one out.


MOST_NAMED = 10


@dataclass(frozen=True)
class Joined:
    member: Member
    offered: int


def join_hub(
    store: Store,
    owner_url: str,
    name: str,
    branch: str | None = None,
    is_office: bool = False,
    keeps_prices: bool | None = None,
) -> Joined:
    """The owner's password is used, and not kept: the store gets a login of its own.

    Where its catalog differs from the hub's, `keeps_prices` must be given.
    """
    if store.is_demo:
        raise UserError("A demo store's sales are made up, so it cannot join a hub.")
    file = store.folder / SETTINGS_FILE
    with store.lock_kiosk(), closing(Hub(owner_url)) as hub:
        hub.check_revision()
        with hub.read() as connection:
            members = read_members(connection)
        member = _as_member(store, members, name, branch, is_office)
        if keeps_prices and not member.branch:
            raise UserError("Only a branch has prices of its own. Name it with --branch.")
        sends_for = read_tally_values(store.database, "scale")
        with hub.autocommit() as reading, adopting(store, reading, member, bool(keeps_prices)) as adoption:
            if (differences := _differences(adoption) if adoption.is_first else []) and keeps_prices is None:
                raise UserError(_refusal(differences))
            with hub.write() as connection:
                for other in members:
                    if other.id != member.id and _is_same(other.name, member.name) and other.role:
                        dismiss(connection, other)  # it never got as far as a first sync
                url = with_login(owner_url, *enrol(connection, member, sends_for))
            with closing(Hub(url)) as own:
                own.check_revision()
        own_prices = store.settings.hub.own_prices if keeps_prices is None else keeps_prices
        store.settings, text = edit_settings_file(
            file, {"hub": {"url": url, "office": is_office, "own_prices": own_prices}}
        )
        write_settings(file, text)
        if store.is_copy:
            store.mark_original()  # last, as until now the settings held the original's login
    return Joined(member, adoption.offered)


def create_store_from_hub(folder: Path, owner_url: str, name: str, branch: str | None, is_office: bool) -> None:
    """With the language, currency, unit and label of a scale that has joined; of this branch, if it has one."""
    with closing(Hub(owner_url)) as hub:
        hub.check_revision()
        with hub.read() as connection:
            members = read_members(connection)
    if not members:
        raise UserError(f"There is no store in {folder}. Make the hub's first with `greengrocer init`.")
    model = min(members, key=lambda each: (not _is_same(each.branch, branch or ""), each.is_office))
    if not (branch or is_office):
        raise UserError(
            f"Say with --branch where this scale stands. The hub has: {_listed({m.branch for m in members} - {''})}."
        )
    settings = model.settings
    if not (branch and _is_same(model.branch, branch)):
        settings["store"]["name"] = branch or name  # another shop's must not be printed on its labels
    refuse_store_path(folder)
    Store.create(folder, edit_settings_text(new_settings_text("eu", ""), settings)[1]).close()


def remove_member(owner_url: str, name: str) -> Member:
    with closing(Hub(owner_url)) as hub:
        hub.check_revision()
        with hub.write() as connection:
            members = [each for each in read_members(connection) if each.role]
            if not (member := next((each for each in members if _is_same(each.name, name)), None)):
                raise UserError(f'The hub has no "{name}". It has: {_listed(each.name for each in members)}.')
            dismiss(connection, member)
    return member


def find_branch(members: Iterable[Member], name: str) -> str:
    branches = {each.branch for each in members} - {""}
    if not (branch := next((each for each in branches if _is_same(each, name)), None)):
        raise UserError(f'The hub has no branch "{name}". It has: {_listed(branches)}.')
    return branch


def _as_member(store: Store, members: list[Member], name: str, branch: str | None, is_office: bool) -> Member:
    currency, unit = store.settings.store.currency, store.settings.scale.unit
    if other := next((each for each in members if (each.currency, each.unit) != (currency, unit)), None):
        raise UserError(
            f"This hub's scales sell in {other.currency} and {other.unit}, and this store in {currency} and {unit}. "
            "A hub has one currency and one unit."
        )
    known = next((each for each in members if each.id == store.scale_id), None)
    if branch is None:
        branch = known.branch if known and known.branch else "" if is_office else store.settings.store.name
    try:
        name, branch = cells.clean_text(name), cells.clean_text(branch)
    except ValueError as error:
        raise UserError(f"{error}.") from None
    if not name or not (branch or is_office):
        raise UserError("A scale needs a name and a branch.")
    # A copy of another scale's folder, which joins under a name of its own, is another scale from now on.
    scale = str(uuid.uuid4()) if known and not _is_same(known.name, name) else store.scale_id
    if any(_is_same(each.name, name) and each.id != scale and each.role and each.synced for each in members):
        raise UserError(f'The hub has a "{name}" already. Choose another name, or run `greengrocer hub remove` first.')
    branch = next((each.branch for each in members if _is_same(each.branch, branch)), branch)
    return Member(scale, name, branch, currency, unit, is_office, read_branch_settings(store.folder / SETTINGS_FILE))


def _differences(adoption: Adoption) -> list[str]:
    def described(product: Product) -> str:
        return f"{product.name} at {product.price}/{product.per}"

    differences = []
    for number, own in adoption.before.items():
        chains = adoption.after.get(number, own)
        if described(own) != described(chains):
            differences.append(f"{own.code}: {described(own)} here, {described(chains)} at the hub")
    return differences


def _refusal(differences: list[str]) -> str:
    more = [f"and {len(differences) - MOST_NAMED} more"] * (len(differences) > MOST_NAMED)
    return (
        "\n  ".join(["This store's catalog differs from the hub's.", *differences[:MOST_NAMED], *more])
        + "\nNothing was changed. Add `--prices hub` to take the hub's names and prices, "
        + "or `--prices own` to take its names and keep these prices for this branch."
    )


def _is_same(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)) or "none"
