"""The `hub` commands (init, join, status and remove), and `sync`."""

import os
import sys
from contextlib import closing
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import (
    JsonOption,
    StoreOption,
    command_group,
    format_count,
    note,
    open_store,
    print_json,
    print_table,
)
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.hub.connection import Hub
    from kiosk.hub.members import Member
    from kiosk.storage.store import Store

commands = command_group("Many scales, and their PostgreSQL database.")

OwnerUrl = Annotated[
    str,
    typer.Argument(
        metavar="URL", help="postgresql://OWNER@HOST/DATABASE. The password is asked for, or taken from $PGPASSWORD."
    ),
]


class WhosePrices(StrEnum):
    """Whose prices hold in a joining store's branch, where they differ."""

    HUB = "hub"
    OWN = "own"


@commands.command()
def init(
    url: OwnerUrl,
    recount: Annotated[bool, typer.Option("--recount", help="Also count its totals again from its ledger.")] = False,
    no_dump: Annotated[
        bool, typer.Option("--no-dump", help="Upgrade without a dump, as you have just made one.")
    ] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set up a hub, or upgrade it after dumping it into this folder. It needs no store, and can be run again."""
    from kiosk.hub.admin import set_up_hub
    from kiosk.hub.connection import hub_address

    url = _complete_url(url)
    dump = set_up_hub(url, recount, dump_folder=None if no_dump else Path())
    if dump:
        note(f"The hub as it was before the upgrade is saved in {dump}.")
    if as_json:
        print_json({"hub": hub_address(url), "dump": dump})
    else:
        print(f"The hub at {hub_address(url)} is ready. On each scale: greengrocer hub join URL --name NAME")


@commands.command()
def join(
    url: OwnerUrl,
    name: Annotated[str, typer.Option(help='This machine\'s own name, such as "High Street 1".')],
    branch: Annotated[str | None, typer.Option(help="The shop that it stands in. Default: the store's name.")] = None,
    office: Annotated[bool, typer.Option("--office", help="Not a scale, but a desk that sees all sales.")] = False,
    prices: Annotated[WhosePrices | None, typer.Option(help="Whose prices hold here, where they differ.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Join this store to a hub, and sync it. Stop its kiosk first. An empty folder gets a store like the others."""
    from kiosk.hub.join import create_store_from_hub, join_hub
    from kiosk.settings.file import store_folder
    from kiosk.storage.store import is_missing_or_empty

    url = _complete_url(url)
    if is_missing_or_empty(store_folder(folder)):
        create_store_from_hub(store_folder(folder), url, name, branch, office)
    with open_store(folder) as store:
        keeps_prices = None if prices is None else prices is WhosePrices.OWN
        joined = join_hub(store, url, name, branch, office, keeps_prices)
        member = joined.member
        note(f'Joined as "{member.name}" of {member.branch or "the head office"}.')
        if joined.offered:
            note(f"{format_count(joined.offered, 'product')} that the hub lacked will reach every scale.")
        # The kiosk is stopped, so no sale waits for these writes.
        _sync_and_print(store, as_json, pauses=False, name=member.name, branch=member.branch)


@commands.command()
def status(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show each scale's last sync, faults and calls."""
    from kiosk.hub.members import HubMonitor, describe_member

    with open_store(folder) as store, closing(open_hub(store)) as hub:
        members = HubMonitor(store, hub).refresh()
    if as_json:
        for member in members:
            print_json(_member_json(member))
        return
    rows = []
    for member in members:
        last_sync = f"{store.local(member.synced):%Y-%m-%d %H:%M:%S}" if member.synced else "never"
        problems = "; ".join(describe_member(member, in_detail=True))
        rows.append((member.name, member.branch or "head office", last_sync, problems))
    print_table(("Name", "Branch", "Last sync", ""), rows)


@commands.command()
def remove(
    url: OwnerUrl,
    name: Annotated[str, typer.Option(help="As `hub status` shows it.")],
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """End a machine's login, as when it is stolen or replaced. Its sales stay."""
    from kiosk.hub.join import remove_member

    member = remove_member(_complete_url(url), name)
    if as_json:
        print_json({"name": member.name, "removed": True})
    else:
        print(f'"{member.name}" can no longer use the hub. Its sales stay.')


def sync(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Sync with the hub now. A running kiosk or office does so by itself."""
    with open_store(folder) as store:
        _sync_and_print(store, as_json)


def open_hub(store: "Store") -> "Hub":
    """Return the store's hub. Raise UserError if it has none, or is a copy."""
    from kiosk.hub.connection import Hub

    if store.is_copy and store.settings.hub.url:
        raise UserError(
            f'This store is a copy of "{store.scale_name}", so it does not use the hub. `greengrocer hub join` under '
            "that name makes it the replacement, and under a new name a scale of its own."
        )
    if not store.hub_url:
        raise UserError("This store has no hub. `greengrocer hub join` joins it to one.")
    return Hub(store.hub_url)


def _sync_and_print(store: "Store", as_json: bool, pauses: bool = True, **more_json: str) -> None:
    from kiosk.hub.sync import sync_all

    with closing(open_hub(store)) as hub:
        totals = sync_all(store, hub, note, pauses)
    if as_json:
        print_json(more_json | asdict(totals))
        return
    entries = "1 ledger entry" if totals.entries_sent == 1 else f"{totals.entries_sent:,} ledger entries"
    sent = f"{format_count(totals.changes_sent, 'change')} and {format_count(totals.files_sent, 'file')}"
    received = f"{format_count(totals.changes_received, 'change')} and {format_count(totals.files_received, 'file')}"
    print(f"Sent {entries}, {sent}.")
    print(f"Received {received}.")


def _member_json(member: "Member") -> dict[str, object]:
    alerts = [
        {"kind": alert.kind, "time": alert.time.isoformat(), "detail": alert.detail, "subject": alert.subject}
        for alert in member.alerts
    ]
    return {
        "name": member.name,
        "branch": member.branch,
        "id": member.id,
        "office": member.is_office,
        "synced": member.synced.isoformat() if member.synced else None,
        "clock_ahead": member.clock_ahead,
        "faults": [fault.lower() for fault in member.faults or ()],
        "alerts": alerts,
    }


def _complete_url(url: str) -> str:
    """Check the owner's URL, and ask for the password if nothing else gives it."""
    from kiosk.hub.connection import connection_options, with_login

    url = url.strip()
    try:
        options = connection_options(url)
    except ValueError as error:
        raise UserError(f"That is not a URL that can be used: {error}.") from None
    has_password = "password" in options or "PGPASSWORD" in os.environ
    if has_password or "user" not in options or not sys.stdin.isatty():
        return url
    password = typer.prompt(f"Password of {options['user']}", "", hide_input=True, show_default=False, err=True)
    return with_login(url, options["user"], password)
