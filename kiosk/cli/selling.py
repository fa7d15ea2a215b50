"""The commands `run`, `office` and `label`."""

import gc
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, note, open_store, print_json
from kiosk.errors import UserError, describe_error

if TYPE_CHECKING:
    from kiosk.screens.application import ExitAction
    from kiosk.screens.window import KioskWindow
    from kiosk.storage.pins import Person
    from kiosk.storage.store import Store


def run(
    windowed: Annotated[bool, typer.Option("--windowed", help="In a window, not on the whole screen.")] = False,
    folder: StoreOption = None,
) -> None:
    """Start the kiosk on the store's own devices. A store that cannot sell yet starts with its set-up."""
    gc.set_threshold(0)  # no collection during the start; `tune_for_ui_latency` sets the thresholds again
    try:
        _run_kiosk(folder, windowed)
    except (UserError, OSError) as error:
        from kiosk.screens.application import has_display

        if os.environ.get("NOTIFY_SOCKET") and has_display():  # under systemd, nobody sees standard error
            from kiosk.screens.window import show_failure

            show_failure(describe_error(error))
        raise


def _run_kiosk(folder: Path | None, windowed: bool) -> None:
    """Go back and forth between selling and the set-up until the program is told to quit.

    Each has a function of its own, so that nothing of one window is still referred to while the next is shown.
    """
    from kiosk.screens.application import ExitAction, has_display
    from kiosk.setup.installer import find_blockers

    with open_store(folder) as store:
        needs_setup = has_display() and not store.is_demo and find_blockers(store)
        action = ExitAction.SET_UP if needs_setup else ExitAction.SELL
        manager = None
        while action is not ExitAction.QUIT:
            if action is ExitAction.SET_UP:
                action = _run_setup(store, manager, windowed)
            else:
                action, manager = _run_selling(store, windowed)


def _run_setup(store: "Store", manager: "Person | None", windowed: bool) -> "ExitAction":
    from kiosk.app import running_office

    with store.lock_kiosk(), running_office(store, start_setup=True, person=manager) as window:
        return _show_until_closed(window, windowed)


def _run_selling(store: "Store", windowed: bool) -> "tuple[ExitAction, Person | None]":
    """Sell until the window is left. Also return who was logged in then, so that the set-up needs no second PIN."""
    from kiosk.app import open_devices, running_kiosk

    devices = open_devices(store)
    _require_display()
    if devices.camera is None:
        note("No camera is set, so shoppers will choose from the list.")
    with running_kiosk(store, devices) as kiosk:
        action = _show_until_closed(kiosk.window, windowed, kiosk.is_alive)
        return action, kiosk.window.staff.session.person


def _show_until_closed(
    window: "KioskWindow", windowed: bool, is_alive: Callable[[], bool] = lambda: True
) -> "ExitAction":
    from kiosk.screens.application import run_until_closed

    if windowed:
        window.show()
    else:
        window.show_locked_full_screen()
    action = run_until_closed(is_alive)
    window.hide()
    window.deleteLater()
    return action


def office(folder: StoreOption = None) -> None:
    """Open the staff screens in a window, beside a running kiosk or without one."""
    from kiosk.app import running_office
    from kiosk.screens.application import run_until_closed

    with open_store(folder) as store:
        _require_display()
        with running_office(store) as window:
            window.show()
            run_until_closed()


def _require_display() -> None:
    from kiosk.screens.application import has_display

    if not has_display() and not os.environ.get("QT_QPA_PLATFORM"):
        raise UserError("There is no display. Start this in a graphical session, or set DISPLAY.")


def label(
    product: Annotated[str, typer.Option(metavar="CODE", help="The product's code or name.")],
    out: Annotated[Path, typer.Option(metavar="FILE.png", help="Where to save the label.")],
    weight: Annotated[str | None, typer.Option(help="What the scale shows, such as 1.236kg, 500g or 2.75lb.")] = None,
    count: Annotated[int | None, typer.Option(help="How many, for goods sold by the piece. Default: 1.")] = None,
    tare: Annotated[
        str | None, typer.Option(help="A bag's or container's weight, in place of the product's tare.")
    ] = None,
    barcode: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Another layout, such as 02IIIIIPPPPPC, or a preset.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw a sample label. No sale is recorded."""
    from kiosk.catalog.lookup import ProductIndex
    from kiosk.catalog.sellable import find_label_problem
    from kiosk.files import is_png
    from kiosk.i18n import Localizer
    from kiosk.labels.layout import draw_label
    from kiosk.labels.sample import sample_quote
    from kiosk.storage.catalog import read_products
    from kiosk.storage.user_files import save_user_file

    with open_store(folder) as store:
        chosen = ProductIndex(read_products(store)).find(product)
        today = store.today()
    if out.suffix.lower() != ".png":
        raise UserError(f"{out} does not end in .png.")
    settings = store.settings
    quote = sample_quote(settings, chosen, weight, count, tare, barcode)
    if problem := find_label_problem(settings, chosen):
        raise UserError(f"With these settings, {problem}.")
    localizer = Localizer(settings, settings.store.language)
    with save_user_file(out, is_png) as temp_file:
        image = draw_label(localizer, chosen, quote, today)
        image.save(temp_file, "PNG", dpi=(settings.label.dpi, settings.label.dpi))
    if as_json:
        print_json({"code": chosen.code, **vars(quote), "file": out})
    else:
        calculation = localizer.calculation(chosen, quote)
        print(f"{calculation} = {localizer.money(quote.total)}, barcode {quote.barcode}, in {out}")
