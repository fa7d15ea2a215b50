"""hub init, join, status and remove; and sync."""

import os
import sys
from contextlib import closing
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
    from kiosk.storage.store import Store

commands = command_group("Many scales, and their PostgreSQL database.")

OwnerUrl = Annotated[
    str,
    typer.Argument(
        metavar="URL", help="postgresql://OWNER@HOST/DATABASE. The password is asked for, or taken from $PGPASSWORD."
    ),
]


class Prices(StrEnum):
    HUB = "hub"
    OWN = "own"


@commands.command()
def init(
    url: OwnerUrl,
    recount: Annotated[bool, typer.Option("--recount", help="Also work its totals out anew.")] = False,
    no_dump: Annotated[
        bool, typer.Option("--no-dump", help="Upgrade without a dump, as you have just made one.")
    ] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set up a hub, or upgrade it after dumping it into this folder. It needs no store, and can be run again."""
    from kiosk.hub.admin import set_up_hub
    from kiosk.hub.connection import hub_address

    url = _with_password(url)
    dump = set_up_hub(url, recount, None if no_dump else Path())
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
    prices: Annotated[Prices | None, typer.Option(help="Whose prices hold here, where they differ.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Join this store to a hub, and sync it. Stop its kiosk first. An empty folder gets a store like the others."""
    from kiosk.hub import join as joining
    from kiosk.settings.file import store_folder
    from kiosk.storage.store import is_missing_or_empty

    url = _with_password(url)
    if is_missing_or_empty(store_folder(folder)):
        joining.create_store_from_hub(store_folder(folder), url, name, branch, office)
    with open_store(folder) as store:
        joined = joining.join_hub(store, url, name, branch, office, prices is Prices.OWN if prices else None)
        member = joined.member
        note(f'Joined as "{member.name}" of {member.branch or "the head office"}.')
        if joined.offered:
            note(f"{format_count(joined.offered, 'product')} that the hub lacked will reach every scale.")
        _sync(store, as_json, pauses=False, name=member.name, branch=member.branch)


@commands.command()
def status(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show each scale's last sync, faults and calls."""
    from kiosk.hub.monitor import HubMonitor
    from kiosk.reports.alert_text import describe_member

    with open_store(folder) as store, closing(open_hub(store)) as hub:
        members = HubMonitor(store, hub).refresh()
    if not as_json:
        rows = [
            (
                each.name,
                each.branch or "head office",
                f"{store.local(each.synced):%Y-%m-%d %H:%M:%S}" if each.synced else "never",
                "; ".join(describe_member(each, in_detail=True)),
            )
            for each in members
        ]
        print_table(("Name", "Branch", "Last sync", ""), rows)
    for each in members if as_json else ():
        about = {"name": each.name, "branch": each.branch, "id": each.id, "office": each.is_office}
        state = {"synced": each.synced and each.synced.isoformat(), "clock_ahead": each.clock_ahead}
        alerts = [
            {"kind": alert.kind, "time": alert.time.isoformat(), "detail": alert.detail, "subject": alert.subject}
            for alert in each.alerts
        ]
        print_json(about | state | {"faults": [fault.lower() for fault in each.faults or ()], "alerts": alerts})


@commands.command()
def remove(
    url: OwnerUrl,
    name: Annotated[str, typer.Option(help="As `hub status` shows it.")],
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """End a machine's login, as when it is stolen or replaced. Its sales stay."""
    from kiosk.hub import join as joining

    member = joining.remove_member(_with_password(url), name)
    if as_json:
        print_json({"name": member.name, "removed": True})
    else:
        print(f'"{member.name}" can no longer use the hub. Its sales stay.')


def sync(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Sync with the hub now. A running kiosk or office does so by itself."""
    with open_store(folder) as store:
        _sync(store, as_json)


def open_hub(store: "Store") -> "Hub":
    from kiosk.hub.connection import Hub

    if store.is_copy and store.settings.hub.url:
        raise UserError(
            f'This store is a copy of "{store.scale_name}", so it does not use the hub. `greengrocer hub join` under '
            "that name makes it the replacement, and under a new name a scale of its own."
        )
    if not store.hub_url:
        raise UserError("This store has no hub. `greengrocer hub join` joins it to one.")
    return Hub(store.hub_url)


def _sync(store: "Store", as_json: bool, pauses: bool = True, **more: str) -> None:
    from kiosk.hub.sync import sync_all

    with closing(open_hub(store)) as hub:
        moved = sync_all(store, hub, note, pauses)
    if as_json:
        print_json(more | vars(moved))
    else:
        entries = f"{moved.entries_sent:,} ledger {'entry' if moved.entries_sent == 1 else 'entries'}"
        print(
            f"Sent {entries}, {format_count(moved.changes_sent, 'change')} and {format_count(moved.files_sent, 'file')}."
        )
        print(
            f"Received {format_count(moved.changes_received, 'change')} and {format_count(moved.files_received, 'file')}."
        )


def _with_password(url: str) -> str:
    from kiosk.hub.connection import connection_options, with_login
    from kiosk.settings.hub_url import check_hub_url

    try:
        options = connection_options(url := check_hub_url(url))
    except ValueError as error:
        raise UserError(f"That is not a URL that can be used: {error}.") from None
    if "password" in options or "PGPASSWORD" in os.environ or "user" not in options or not sys.stdin.isatty():
        return url
    typed = typer.prompt(f"Password of {options['user']}", "", hide_input=True, show_default=False, err=True)
    return with_login(url, options["user"], typed)
