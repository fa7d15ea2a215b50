"""init and pin."""

import sys
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, open_store, print_json


class RegionChoice(StrEnum):
    CN = "cn"
    EU = "eu"
    US = "us"


class RoleChoice(StrEnum):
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
    from kiosk.files import refuse_store_path
    from kiosk.settings.file import SETTINGS_FILE, new_settings_text, store_folder
    from kiosk.storage.store import Store

    refuse_store_path(store_folder(folder))
    while region is None:
        asking = sys.stdin.isatty() and not as_json
        answer = typer.prompt("Region (cn, eu or us)", "eu", err=True) if asking else "eu"
        region = RegionChoice.__members__.get(answer.strip().upper())
    with closing(Store.create(store_folder(folder), new_settings_text(region, name))) as store:
        if as_json:
            print_json({"store": store.folder, "region": region, "currency": store.settings.store.currency})
            return
        print(f"Made a store in {store.folder}, with prices in {store.settings.store.currency}.")
        print("`greengrocer run` sets it up on the screen. Or, by hand:")
        print(f"  1. Name the scale, printer and camera in {store.folder / SETTINGS_FILE}")
        for number, command in enumerate(("catalog import FILE", "pin", "doctor", "run"), 2):
            print(f"  {number}. greengrocer {command}" + (f" --store {folder}" if folder else ""))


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

    with open_store(folder) as store:
        roles = {pins.FIRST_MANAGER: pins.Role.MANAGER} | {each.name: each.role for each in pins.read_people(store)}
        person = pins.Person(name.strip() or pins.FIRST_MANAGER, pins.Role(role or roles.get(name, "staff")))
        if sys.stdin.isatty():
            typed = typer.prompt("New PIN (4 to 12 digits)", hide_input=True, confirmation_prompt=True, err=True)
        else:
            typed = sys.stdin.readline()
        pins.set_pin(store, parse_pin(typed), person)
    if as_json:
        print_json({"pin_set": True, **vars(person)})
    else:
        print(f"The PIN of {person.name} is set.")
