"""demo."""

from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, format_count, note, print_json, show_progress

if TYPE_CHECKING:
    from collections.abc import Iterator

    from kiosk.demo.shoppers import Visit
    from kiosk.i18n import Localizer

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
    from kiosk.demo.store import open_demo_store, photographed_goods, teach_drawings
    from kiosk.demo.window import DemoWindow
    from kiosk.i18n import Localizer
    from kiosk.recognition.fitting import Fitter
    from kiosk.recognition.from_sales import learn_from_sales
    from kiosk.screens.application import has_display, run_until_closed
    from kiosk.settings.file import store_folder

    has_samples = shoppers is None
    if shoppers is None and not has_display():
        note("There is no display, so a few shoppers are played offscreen.")
        shoppers = SHOPPERS_WITHOUT_DISPLAY
    with closing(open_demo_store(store_folder(folder, "demo"))) as store:
        note(f"The demo store is in {store.folder}")
        stock = photographed_goods(store, photos) if photos else load_drawn_goods()
        if has_samples:
            add_sample_sales(store)
        fitter = Fitter.for_live_model(store, threads=1)
        teach_drawings(fitter, show_progress)
        fitter.update_classifier(show_progress)
        with (
            closing(Simulation(store, fast=shoppers is not None)) as bench,
            running_kiosk(store, bench.devices, "en") as kiosk,
        ):
            window = DemoWindow(kiosk.window, bench, stock if photos else [*stock, MIXED_GOODS])
            if has_display():
                window.fit_display()
            window.show()
            if shoppers is None:
                run_until_closed()
                return
            pictures = store.folder / "screenshots"
            visits = play_shoppers(kiosk, bench, stock, shoppers, pictures)
            _report_visits(visits, Localizer(store.settings, "en"), pictures, as_json)
        if store.settings.camera.learn_from_sales:
            learn_from_sales(fitter, wait=timedelta(0))  # with the kiosk closed, no void can follow


def _report_visits(visits: "Iterator[Visit]", localizer: "Localizer", pictures: Path, as_json: bool) -> None:
    sales = []
    total = localizer.settings.rules.as_money(Decimal(0))
    for number, visit in enumerate(visits, 1):
        product, quote = visit.sale.product, visit.sale.quote
        total += quote.total
        offered = [each.code for each in visit.offered]
        sales.append({"goods": visit.goods, "offered": offered, "code": product.code, **vars(quote)})
        if not as_json:
            print(f"Shopper {number} put down {visit.goods}")
            print(f"  offered: {', '.join(localizer.names(each)[0] for each in visit.offered)}")
            working = f"{localizer.calculation(product, quote)} = {localizer.money(quote.total)}"
            print(f"  charged: {localizer.names(product)[0]}, {working}")
    if as_json:
        print_json({"labels": len(sales), "total": total, "screenshots": pictures, "shoppers": sales})
    else:
        print(
            f"{format_count(len(sales), 'label')} for {localizer.money(total)}. Screenshots and labels are in {pictures}"
        )
