"""Times each command on a small and a large store, and a sale through the real screen and drivers."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.cli_store import PROGRAM, CliStore, link_photos
from benchmarks.data import many_products
from benchmarks.harness import data_parser, describe_machine, median_and_p95
from kiosk.app import running_kiosk, running_office
from kiosk.demo.goods import load_drawn_goods
from kiosk.demo.simulation import Simulation
from kiosk.recognition.folders import find_photos
from kiosk.screens.application import tune_for_ui_latency
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.view import Stage
from kiosk.storage.ledger import record_sale
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store
from testkit.clerk import Clerk
from testkit.postgres import Postgres
from testkit.products import APPLE
from testkit.sales import make_sale

SALES = 34


def write_label_notes(shop: CliStore, size: int) -> Path:
    """Write a price list that gives every product an origin and a label note."""
    rows = (f"{number},Region {number % 40},Class I. Lot {number}" for number in range(1, size + 1))
    file = shop.folder / "notes.csv"
    file.write_text("\n".join(["code,origin,label note", *rows]))
    return file


def time_commands(shop: CliStore, size: int, photos: list[Path]) -> Iterator[tuple[str, str]]:
    """Yield the title and the time of each row, in a store of `size` products."""

    def seconds(*arguments: object, runs: int = 3) -> str:
        return f"{median(shop.measure(*arguments)[0] for _ in range(runs)):.2f} s"

    yield "`init`", seconds("init", runs=1)
    yield "`--help`", seconds("--help")
    yield "`catalog import`", seconds("catalog", "import", shop.write_price_list(many_products(size)), runs=1)
    yield (
        "`catalog import`, each with an origin and its own label note",
        seconds("catalog", "import", write_label_notes(shop, size), runs=1),
    )
    yield "`catalog export`, xlsx", seconds("catalog", "export", shop.folder / "export.xlsx")
    yield "`catalog import` of that", seconds("catalog", "import", shop.folder / "export.xlsx")
    yield "`catalog list`", seconds("catalog", "list")
    yield "`label`", seconds("label", "--product", "1", "--weight", "1kg", "--out", shop.folder / "label.png")
    yield "`recognize`, one photo", seconds("recognize", photos[0])
    yield f"`recognize`, {len(photos)} photos", seconds("recognize", *photos, runs=1)
    yield from time_sales(shop)
    yield "`catalog price`", seconds("catalog", "price", "1", "1.23", "--accept-leaps", runs=1)
    yield "`teach`, five photos", seconds("teach", link_photos(shop.folder / "lesson", {"1": photos[:5]}), runs=1)
    yield "`similar`", seconds("similar", photos[0])
    yield "`forget`", seconds("forget", "1", runs=1)
    yield "`model list`", seconds("model", "list")
    for command in "report", "list", "verify":
        yield f"`sales {command}`, {SALES} sales", seconds("sales", command)
    backup = shop.folder.with_suffix(".zip")
    yield "`backup`", seconds("backup", backup)
    yield "`restore`", f"{CliStore(shop.folder.with_suffix('.new')).measure('restore', backup)[0]:.2f} s"
    yield from time_staff_pages(shop)
    with closing(Postgres(is_durable=True)) as server:
        url = server.new_url()
        yield "`hub init`", seconds("hub", "init", url, runs=1)
        yield "`hub join`, the first scale", seconds("hub", "join", url, "--name", "One", runs=1)
        second = CliStore(shop.folder.with_suffix(".second"))
        yield (
            "`hub join`, the second",
            f"{second.measure('hub', 'join', url, '--name', 'Two', '--branch', 'B')[0]:.2f} s",
        )
        dearer = [replace(product, price=product.price + 1) for product in many_products(size)]
        yield (
            "`catalog import` of all new prices, sent to the hub",
            seconds("catalog", "import", shop.write_price_list(dearer), "--accept-leaps", runs=1),
        )
        yield "`sync` of those to the second", f"{second.measure('sync')[0]:.2f} s"
    yield "The longest that recording a sale waits during an import of ten times as many", longest_wait(shop, 10 * size)


def longest_wait(beside: CliStore, size: int) -> str:
    """Record sales during an import of `size` products, and return the longest that one took."""
    shop = CliStore.create(beside.folder.with_suffix(".busy"), [APPLE])
    command = [PROGRAM, "catalog", "import", shop.write_price_list(many_products(size)), "--accept-leaps"]
    command += ["--store", shop.folder]
    waits = []
    with closing(Store(shop.folder)) as store, subprocess.Popen(command, stdout=subprocess.DEVNULL) as importing:
        while importing.poll() is None:
            start = time.perf_counter()
            record_sale(store, make_sale(APPLE), store.now())
            waits.append(time.perf_counter() - start)
            time.sleep(0.03)
    if importing.returncode:
        sys.exit("The import failed.")
    return f"{max(waits):.2f} s"


def time_staff_pages(shop: CliStore) -> Iterator[tuple[str, str]]:
    """Time each staff page from the tap until it is first painted."""
    with closing(Store(shop.folder)) as store, running_office(store) as window:
        set_pin(store, "1234")
        window.staff.end()
        window.show()
        clerk = Clerk(window)
        times = {}
        clerk.keys("1234")
        menu = "Prices and products", "Teach", "Markdowns", "Doubtful sales", "Price lists", "Training", "Change log"
        for entry in "Done", *menu, "Sales", "Backups", "People":
            start = time.perf_counter()
            clerk.press(entry)
            window.repaint()
            times[entry] = time.perf_counter() - start
            clerk.home()
        window.hide()
    yield "Staff: logging in", f"{times.pop('Done'):.2f} s"
    yield "Staff: the slowest page of the menu", f"{max(times.values()):.2f} s, {max(times, key=times.get)}"


def time_sales(shop: CliStore) -> Iterator[tuple[str, str]]:
    """Time the kiosk's start, and sales through the real screen and drivers."""
    to_receipt = []
    with closing(Store(shop.folder)) as store, closing(Simulation(store, fast=True)) as bench:
        start = time.perf_counter()
        with running_kiosk(store, bench.devices) as kiosk:
            kiosk.window.show()
            robot = ShopperRobot(kiosk.screen)
            robot.wait(lambda _: kiosk.inference.recogniser)
            yield "Kiosk ready to recognise, after Python's imports", f"{time.perf_counter() - start:.2f} s"
            tune_for_ui_latency()
            for goods in (load_drawn_goods() * 2)[:SALES]:
                robot.wait(lambda view: view.steady and view.weight == 0 and view.stage is not Stage.STOPPED)
                bench.put(goods)
                robot.wait(lambda view: view.steady and view.weight)
                if robot.wait(lambda view: view.recognised_at_rest).stage is Stage.MIXED:
                    print("A load was taken for mixed goods", file=sys.stderr)
                    robot.tap(kiosk.screen.mixed.go_on)
                    robot.wait(lambda view: view.stage is Stage.CHOOSING)
                tile = kiosk.screen.suggestions.tiles[0]
                if tile.kind:
                    robot.tap(tile)
                    tile = kiosk.screen.kind.scroller.cells[0]
                robot.until(tile.accepts_touch)
                start = time.perf_counter()
                robot.tap(tile)
                robot.wait(lambda view: view.receipt)
                to_receipt.append(time.perf_counter() - start)
                bench.clear()
            kiosk.window.close()
    yield "Tap to printed, recorded and shown: median / p95", median_and_p95(to_receipt)


def main() -> None:
    photos = find_photos(data_parser(__doc__).parse_args().data / "grocery/val")
    with tempfile.TemporaryDirectory() as scratch:
        small = dict(time_commands(CliStore(Path(scratch, "small")), 50, photos))
        large = dict(time_commands(CliStore(Path(scratch, "large")), 5_000, photos))
    print(f"{describe_machine()}\n| | 50 products | 5,000 products |\n|---|---|---|")
    for title in small:
        print(f"| {title} | {small[title]} | {large[title]} |")


if __name__ == "__main__":
    main()
