"""The `clock` command."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import AUTHOR, JsonOption, StoreOption, open_store, print_json
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.storage.store import Store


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
        print_json({"time": local.isoformat(), "pc_time": pc.isoformat(), "status": state.status})
        return
    print(f"The store's time is {local:%Y-%m-%d %H:%M}.")
    if state.status is not ClockStatus.OK:
        print(f"The PC's clock says {pc:%Y-%m-%d %H:%M}.")
    if state.status is ClockStatus.WRONG:
        print("Correct that clock, or say what the time is with --set.")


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
