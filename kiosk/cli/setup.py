"""The commands that get a store ready to sell: `init`, `pin`, `doctor` and `clock`."""

import sys
from contextlib import closing, suppress
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import AUTHOR, JsonOption, StoreOption, format_count, open_store, print_json
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.storage.store import Store


VERDICT_WIDTH = 9
CHECK_NAME_WIDTH = 10


class RegionChoice(StrEnum):
    """The values of --region, which are the keys of `regions.INIT_REGIONS`."""

    CN = "cn"
    EU = "eu"
    US = "us"


class RoleChoice(StrEnum):
    """The values of --role. They repeat `pins.Role`, whose module is too slow to import for --help."""

    STAFF = "staff"
    MANAGER = "manager"


def init(
    region: Annotated[
        RegionChoice | None, typer.Option(case_sensitive=False, help="Sets currency, units and barcode. Default: eu.")
    ] = None,
    name: Annotated[str, typer.Option(help="The shop's name, as printed on labels.")] = "Greengrocer",
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a store with an empty catalog."""
    from kiosk.settings.file import new_settings_text, store_folder
    from kiosk.storage.store import Store
    from kiosk.storage.user_files import refuse_store_path

    refuse_store_path(store_folder(folder))
    if region is None:
        region = _ask_region() if sys.stdin.isatty() and not as_json else RegionChoice.EU
    with closing(Store.create(store_folder(folder), new_settings_text(region, name))) as store:
        if as_json:
            print_json({"store": store.folder, "region": region, "currency": store.settings.store.currency})
            return
        print(f"Made a store in {store.folder}, with prices in {store.settings.store.currency}.")
        print("`greengrocer run` sets it up on the screen. Or, by hand:")
        print(f"  1. Name the scale, printer and camera in {store.paths.settings}")
        store_option = f" --store {folder}" if folder else ""
        for number, command in enumerate(("catalog import FILE", "pin", "doctor", "run"), start=2):
            print(f"  {number}. greengrocer {command}{store_option}")


def _ask_region() -> RegionChoice:
    while True:
        answer = typer.prompt("Region (cn, eu or us)", "eu", err=True)
        with suppress(ValueError):
            return RegionChoice(answer.strip().lower())


def pin(
    name: Annotated[str, typer.Option(help="Whose PIN it is. A new name is a new person.")] = "manager",
    role: Annotated[
        RoleChoice | None, typer.Option(help="Default: the one they have; for a new person, staff.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set or reset a PIN, which also lifts a lock-out. Without a terminal, it is read from standard input."""
    from kiosk.staff.parsing import parse_pin
    from kiosk.storage import pins

    name = name.strip() or pins.FIRST_MANAGER
    with open_store(folder) as store:
        roles = {pins.FIRST_MANAGER: pins.Role.MANAGER} | {known.name: known.role for known in pins.read_people(store)}
        new_role = pins.Role(role) if role else roles.get(name, pins.Role.STAFF)
        person = pins.Person(name, new_role)
        if sys.stdin.isatty():
            typed = typer.prompt("New PIN (4 to 12 digits)", hide_input=True, confirmation_prompt=True, err=True)
        else:
            typed = sys.stdin.readline()
        pins.set_pin(store, parse_pin(typed), person)
    if as_json:
        print_json({"pin_set": True, "name": person.name, "role": person.role})
    else:
        print(f"The PIN of {person.name} is set.")


def doctor(
    test_label: Annotated[bool, typer.Option("--test-label", help="Also print a label. No sale is recorded.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the settings, each device, the model, the database, the disk, the clock, backups, the hub and alerts."""
    from kiosk.settings.file import store_folder
    from kiosk.setup.doctor import run_checks
    from kiosk.setup.findings import Verdict

    failures = []
    for name, finding in run_checks(store_folder(folder), test_label):
        has_failed = finding.verdict is Verdict.FAILED
        if has_failed:
            failures.append(name)
        if as_json:
            print_json({"check": name, "ok": not has_failed, **vars(finding)})
        else:
            verdict = finding.verdict.upper() if has_failed else finding.verdict
            text = "\n".join(filter(None, (finding.detail, finding.advice)))
            indented = text.replace("\n", "\n" + " " * (VERDICT_WIDTH + CHECK_NAME_WIDTH))
            print(f"{verdict:{VERDICT_WIDTH}}{name:{CHECK_NAME_WIDTH}}{indented}")
        sys.stdout.flush()
    if failures:
        raise UserError(f"{format_count(len(failures), 'check')} failed: {', '.join(failures)}.")


def clock(
    time: Annotated[
        str | None,
        typer.Option("--set", metavar="TIME", help='Local time, as in "2030-01-31 08:30"; or "pc".'),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also if that is before the last sale, or over a day ahead.")
    ] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set the store's time. The PC's own clock is left as it is."""
    from kiosk.setup.clock import pc_time
    from kiosk.storage.clock import ClockStatus

    with open_store(folder) as store:
        if time is not None:
            _set_time(store, time, force)
        state = store.clock.read()
        local = store.local(state.time)
        pc = pc_time(store)
    if as_json:
        times = {"time": local.isoformat(), "pc_time": pc.isoformat()}
        print_json(times | {"status": state.status, "unconfirmed_days": state.unconfirmed_gap.days})
        return
    print(f"The store's time is {local:%Y-%m-%d %H:%M}.")
    if state.status is not ClockStatus.OK:
        print(f"The PC's clock says {pc:%Y-%m-%d %H:%M}.")
    if state.status is ClockStatus.WRONG:
        print("Correct that clock, or say what the time is with --set.")
    elif state.unconfirmed_gap:
        print(f"The store was not used for {state.unconfirmed_gap.days} days. If the time is right, add `--set pc`.")


def _set_time(store: "Store", typed: str, force: bool) -> None:
    """Set the time that was typed. Without `force`, refuse one that is probably a mistake."""
    from kiosk.setup.clock import check_year, find_later_sale, is_far_ahead, pc_time, set_time

    time = None
    if typed.lower() != "pc":
        try:
            time = datetime.strptime(typed, "%Y-%m-%d %H:%M").replace(tzinfo=store.settings.store.time_zone)
        except ValueError:
            raise UserError(f'"{typed}" is not a time such as "2030-01-31 08:30".') from None
    wanted = time or pc_time(store)
    check_year(wanted)
    if not force and is_far_ahead(store, wanted):
        raise UserError(
            f"{typed} is over a day ahead of both the store's time and the PC's clock. If it is right, add --force."
        )
    last_sale = find_later_sale(store, wanted)
    if not force and last_sale:
        raise UserError(
            f"The last sale is dated {store.local(last_sale):%Y-%m-%d %H:%M}, which is later. "
            "If that date is wrong, add --force."
        )
    set_time(store, time, AUTHOR)
