"""Joins a store to a hub, and takes one out."""

import uuid
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from kiosk.catalog import cells
from kiosk.chain.address import with_login
from kiosk.errors import UserError
from kiosk.files import refuse_store_path
from kiosk.selling.product import Product
from kiosk.settings_file import (
    SETTINGS_FILE,
    changed_settings,
    edited_settings,
    first_settings,
    regional_settings,
    write_settings,
)
from kiosk.storage.hub.admin import dismiss, enrol
from kiosk.storage.hub.adoption import Adoption, adopting
from kiosk.storage.hub.connection import Hub
from kiosk.storage.hub.members import Member, read_members
from kiosk.storage.ledger.tallies import ever_seen
from kiosk.storage.store import Store

MOST_NAMED = 10


@dataclass(frozen=True)
class Joined:
    member: Member
    offered: int


def join(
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
    with store.as_only_kiosk(), closing(Hub(owner_url)) as hub:
        hub.check_format()
        with hub.read() as connection:
            members = read_members(connection)
        member = _as_member(store, members, name, branch, is_office)
        if keeps_prices and not member.branch:
            raise UserError("Only a branch has prices of its own. Name it with --branch.")
        sends_for = ever_seen(store.database, "scale")
        with hub.each_at_once() as reading, adopting(store, reading, member, bool(keeps_prices)) as adoption:
            if (differences := _differences(adoption) if adoption.is_first else []) and keeps_prices is None:
                raise UserError(_refusal(differences))
            with hub.write() as connection:
                for other in members:
                    if other.id != member.id and _is_same(other.name, member.name) and other.role:
                        dismiss(connection, other)  # it never got as far as a first sync
                url = with_login(owner_url, *enrol(connection, member, sends_for))
            with closing(Hub(url)) as own:
                own.check_format()
        own_prices = store.settings.hub.own_prices if keeps_prices is None else keeps_prices
        store.settings, text = changed_settings(
            file, {"hub": {"url": url, "office": is_office, "own_prices": own_prices}}
        )
        write_settings(file, text)
        if store.is_copy:
            store.mark_original()  # last, as until now the settings held the original's login
    return Joined(member, adoption.offered)


def make_store_like_the_hubs(folder: Path, owner_url: str, name: str, branch: str | None, is_office: bool) -> None:
    """With the language, currency, unit and label of a scale that has joined; of this branch, if it has one."""
    with closing(Hub(owner_url)) as hub:
        hub.check_format()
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
    Store.create(folder, edited_settings(first_settings("eu", ""), settings)[1]).close()


def remove(owner_url: str, name: str) -> Member:
    with closing(Hub(owner_url)) as hub:
        hub.check_format()
        with hub.write() as connection:
            members = [each for each in read_members(connection) if each.role]
            if not (member := next((each for each in members if _is_same(each.name, name)), None)):
                raise UserError(f'The hub has no "{name}". It has: {_listed(each.name for each in members)}.')
            dismiss(connection, member)
    return member


def branch_named(members: Iterable[Member], name: str) -> str:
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
        name, branch = cells.text(name), cells.text(branch)
    except ValueError as error:
        raise UserError(f"{error}.") from None
    if not name or not (branch or is_office):
        raise UserError("A scale needs a name and a branch.")
    # A copy of another scale's folder, which joins under a name of its own, is another scale from now on.
    scale = str(uuid.uuid4()) if known and not _is_same(known.name, name) else store.scale_id
    if any(_is_same(each.name, name) and each.id != scale and each.role and each.synced for each in members):
        raise UserError(f'The hub has a "{name}" already. Choose another name, or run `greengrocer hub remove` first.')
    branch = next((each.branch for each in members if _is_same(each.branch, branch)), branch)
    return Member(scale, name, branch, currency, unit, is_office, regional_settings(store.folder / SETTINGS_FILE))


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
