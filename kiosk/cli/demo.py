"""The `demo` command."""

from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, format_count, note, open_second_network, print_json, show_progress

if TYPE_CHECKING:
    from collections.abc import Iterator

    from kiosk.demo.shoppers import Purchase
    from kiosk.i18n import Localizer
    from kiosk.selling.view import Suggestion

SHOPPERS_WITHOUT_DISPLAY = 5


def demo(
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use these photos as the goods; a subfolder names its product.")
    ] = None,
    shoppers: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Play N shoppers through the screens, then exit.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Try the kiosk on simulated devices, in a demo store."""
    from kiosk.app import running_kiosk
    from kiosk.demo.goods import MIXED_GOODS, load_drawn_goods
    from kiosk.demo.sample_sales import add_sample_sales
    from kiosk.demo.shoppers import play_shoppers
    from kiosk.demo.simulation import Simulation
    from kiosk.demo.store import open_demo_store, stock_photographed_goods, teach_drawings
    from kiosk.demo.window import DemoWindow
    from kiosk.i18n import Localizer
    from kiosk.recognition.fitting import Fitter
    from kiosk.recognition.from_sales import learn_from_sales
    from kiosk.screens.application import has_display, run_until_closed
    from kiosk.settings.file import store_folder

    wants_sample_sales = shoppers is None
    if shoppers is None and not has_display():
        note("There is no display, so a few shoppers are played offscreen.")
        shoppers = SHOPPERS_WITHOUT_DISPLAY
    with closing(open_demo_store(store_folder(folder, "demo"))) as store:
        note(f"The demo store is in {store.folder}")
        stock = stock_photographed_goods(store, photos) if photos else load_drawn_goods()
        if wants_sample_sales:
            add_sample_sales(store)
        fitter = Fitter.for_live_model(store, threads=1)
        teach_drawings(fitter, show_progress)
        fitter.update_classifier(show_progress)
        with (
            closing(Simulation(store, fast=shoppers is not None)) as simulation,
            running_kiosk(store, simulation.devices, language="en") as kiosk,
        ):
            window = DemoWindow(kiosk, simulation, stock if photos else [*stock, MIXED_GOODS])
            if has_display():
                window.fit_display()
            window.show()
            if shoppers is None:
                run_until_closed()
                return
            picture_folder = store.paths.screenshots
            purchases = play_shoppers(kiosk, simulation, stock, shoppers, picture_folder)
            _report_purchases(purchases, Localizer(store.settings, "en"), picture_folder, as_json)
        if store.settings.camera.learn_from_sales:
            fitter.second = open_second_network(store)
            learn_from_sales(fitter, wait=timedelta(0))  # with the kiosk closed, no void can follow


def _report_purchases(
    purchases: "Iterator[Purchase]", localizer: "Localizer", picture_folder: Path, as_json: bool
) -> None:
    """Print each purchase as it is made, and then the total. JSON is one object, printed at the end."""
    rows = []
    total = localizer.settings.rules.as_money(Decimal(0))
    for number, purchase in enumerate(purchases, 1):
        product = purchase.sale.product
        quote = purchase.sale.quote
        total += quote.total
        row = {"goods": purchase.goods_name, "offered": purchase.sale.offered, "tiles": purchase.sale.tiles}
        rows.append({**row, "code": product.code, **vars(quote)})
        if not as_json:
            _print_purchase(number, purchase, localizer)
    if as_json:
        print_json({"labels": len(rows), "total": total, "screenshots": picture_folder, "shoppers": rows})
    else:
        labels = format_count(len(rows), "label")
        print(f"{labels} for {localizer.money(total)}. Screenshots and labels are in {picture_folder}")


def _print_purchase(number: int, purchase: "Purchase", localizer: "Localizer") -> None:
    product = purchase.sale.product
    quote = purchase.sale.quote
    offered = [_describe_tile(suggestion, localizer) for suggestion in purchase.suggestions]
    name, _second_name = localizer.names(product)
    print(f"Shopper {number} put down {purchase.goods_name}")
    print(f"  offered: {', '.join(offered)}")
    print(f"  charged: {name}, {localizer.calculation(product, quote)} = {localizer.money(quote.total)}")


def _describe_tile(suggestion: "Suggestion", localizer: "Localizer") -> str:
    name, _second_name = localizer.names(suggestion.product)
    other_count = len(suggestion.products) - 1
    return f"{name} and {other_count} more" if other_count else name
