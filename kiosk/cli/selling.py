"""run, office and label."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, note, open_store, print_json
from kiosk.errors import UserError, describe_error

if TYPE_CHECKING:
    from kiosk.screens.window import KioskWindow
    from kiosk.storage.pins import Person
    from kiosk.storage.store import Store


def run(
    windowed: Annotated[bool, typer.Option("--windowed", help="In a window, not on the whole screen.")] = False,
    folder: StoreOption = None,
) -> None:
    """Start the kiosk on the store's own devices. A store that cannot sell yet starts with its set-up."""
    try:
        _run(windowed, folder)
    except (UserError, OSError) as error:
        from kiosk.screens.application import has_display
        from kiosk.screens.failure import show_failure

        if os.environ.get("NOTIFY_SOCKET") and has_display():  # under systemd, nobody sees standard error
            show_failure(describe_error(error))
        raise


def _run(windowed: bool, folder: Path | None) -> None:
    from kiosk.app import open_devices, running_kiosk, running_office
    from kiosk.screens.application import ExitAction, has_display, run_until_closed
    from kiosk.setup.installer import find_blockers

    def show(window: "KioskWindow", is_alive: Callable[[], bool] = lambda: True) -> ExitAction:
        if windowed:
            window.show()
        else:
            window.show_locked_full_screen()
        ending = run_until_closed(is_alive)
        window.hide()
        window.deleteLater()
        return ending

    # These are functions, so that nothing of one window is still referred to while the next is shown.
    def set_up(store: "Store", manager: "Person | None") -> ExitAction:
        with store.lock_kiosk(), running_office(store, True, manager) as window:
            return show(window)

    def sell(store: "Store") -> "tuple[ExitAction, Person | None]":
        devices = open_devices(store)
        _require_display()
        if devices.camera is None:
            note("No camera is set, so shoppers will choose from the list.")
        with running_kiosk(store, devices) as kiosk:
            return show(kiosk.window, kiosk.is_alive), kiosk.window.staff.office.person

    with open_store(folder) as store:
        manager = None
        wanted = ExitAction.SET_UP if has_display() and not store.is_demo and find_blockers(store) else ExitAction.SELL
        while wanted is not ExitAction.QUIT:
            if wanted is ExitAction.SET_UP:
                wanted = set_up(store, manager)
            else:
                wanted, manager = sell(store)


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
    from kiosk.files import is_png, save_user_file
    from kiosk.i18n import Localizer
    from kiosk.labels.layout import draw_label
    from kiosk.labels.sample import sample_quote
    from kiosk.storage.catalog import read_products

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
    with save_user_file(out, is_png) as draft:
        draw_label(localizer, chosen, quote, today).save(draft, "PNG", dpi=(settings.label.dpi,) * 2)
    if as_json:
        print_json({"code": chosen.code, **vars(quote), "file": out})
    else:
        print(
            f"{localizer.calculation(chosen, quote)} = {localizer.money(quote.total)}, barcode {quote.barcode}, in {out}"
        )
