"""Shopper after shopper through the real screens and drivers, while things go wrong around them."""

import random
import subprocess
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal
from itertools import cycle
from pathlib import Path

from kiosk.hub.audit import audit
from kiosk.reports.source import SalesSource
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.widgets.buttons import Touchable
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage
from kiosk.storage.store import Store
from testkit.command import Command
from testkit.photos import save_scenes, scan, scene
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, TOMATO, add_products
from testkit.sales import ledger_rows, review_sales

DRAWN = {APPLE: "apple", BANANA: "banana", CARROT: "carrot", TOMATO: "tomato", AVOCADO: "avocado"}


def usage():
    """Megabytes, threads and file handles."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) // 1024, threading.active_count(), len(list(Path("/proc/self/fd").iterdir()))


class Soak:
    def __init__(self, shop, folder, seed=0):
        self.shop, self.folder, self.chance = shop, folder, random.Random(seed)
        self.prices = {each.code: each.price for each in DRAWN}
        self.scenes = {each: [scene(drawing, seed) for seed in range(6)] for each, drawing in DRAWN.items()}
        self.barcodes, self.takings, self.happened = Counter(), Decimal(0), Counter()
        self.teaching = None
        self.troubles = cycle(
            [
                self.unplug_the_scale,
                self.change_a_price_in_the_office,
                self.run_out_of_paper,
                self.teach,
                self.unplug_the_printer,
                self.change_a_price_at_the_kiosk,
                self.unplug_the_camera,
                self.void_a_label,
                self.run_out_of_paper_in_mid_sale,
                self.review_the_sales,
            ]
        )

    def run(self, shoppers, trouble_every):
        for number in range(1, shoppers + 1):
            self.serve()
            if number % trouble_every == 0:
                (trouble := next(self.troubles))()
                self.happened[trouble.__name__.replace("_", " ")] += 1
            yield number

    def check(self):
        """Every label that came out is in the ledger, and the ledger counts nothing else."""
        store = self.shop.store
        self.finish_teaching()
        rows = ledger_rows(store)
        failed = {row.sale for row in rows if row.outcome == "failed"}
        assert (
            Counter(row.details["barcode"] for row in rows if row.kind == "sale" and row.uuid not in failed)
            == self.barcodes
        )
        assert (review_sales(store).counted.total, audit(SalesSource(store)).breaks) == (self.takings, [])

    def serve(self, then=lambda: None):
        chosen, count, total = self.put_down()
        self.choose(chosen, count)
        self.take_label(chosen, total)
        then()
        self.clear()

    def put_down(self):
        chance, shop = self.chance, self.shop
        chosen, grams, count = chance.choice(list(DRAWN)), chance.randrange(200, 4000), chance.randint(1, 9)
        shop.camera.scene = chance.choice(self.scenes[chosen])
        shop.put(f"{grams / 1000:.3f}")
        amount = count if chosen is AVOCADO else (grams - chosen.tare_grams) / 1000
        return chosen, count, (amount * self.prices[chosen.code]).quantize(Decimal("0.01"), ROUND_HALF_UP)

    def choose(self, chosen, count):
        shop, way = self.shop, self.chance.random()
        if shop.screen.view.stage is Stage.MIXED:
            shop.tap(shop.screen.mixed.go_on)
            shop.wait(lambda view: view.stage is Stage.CHOOSING)
        if way < 0.01:
            shop.go(BarKey.SEARCH)
            shop.type(shop.screen.search.keyboard, chosen.name[:3].lower())
        elif way < 0.02:
            shop.go(BarKey.BROWSE)
        shop.choose(chosen.code, count)

    def take_label(self, chosen, total):
        shop = self.shop
        if shop.wait(lambda view: view.stage in (Stage.DONE, Stage.ASKING)).question:
            shop.tap(shop.screen.question.chosen)
            shop.wait_for_label()
        (draw,), shop.printer.printed = shop.printer.printed, []
        barcode = scan(draw())
        assert barcode[2:12] == f"{chosen.code:0>5}{int(100 * total):05}", (barcode, chosen, total)
        assert shop.screen.receipt.total.text == f"€{total}"
        self.barcodes[barcode] += 1
        self.takings += total
        self.last_total = total

    def clear(self):
        self.shop.put("0.000")
        self.shop.wait(lambda view: not view.is_loaded and view.stage is not Stage.STOPPED)
        Touchable.forget_last_tap()

    def wait_for_fault(self, notice):
        self.shop.wait(lambda view: view.notice is notice and (view.stage is Stage.STOPPED) == bool(notice))

    def unplug_the_scale(self):
        self.shop.scale_cable.close()
        self.wait_for_fault(Notice.SCALE_UNAVAILABLE)
        self.shop.scale_cable.plug_in()
        self.wait_for_fault(None)
        self.clear()

    def unplug_the_printer(self):
        self.shop.printer_cable.close()
        self.wait_for_fault(Notice.PRINTER_UNAVAILABLE)
        self.shop.printer_cable.plug_in()
        self.wait_for_fault(None)

    def run_out_of_paper(self):
        self.shop.printer.fault = "paper_out"
        self.wait_for_fault(Notice.PAPER_OUT)
        self.shop.printer.fault = None
        self.wait_for_fault(None)

    def run_out_of_paper_in_mid_sale(self):
        shop = self.shop
        chosen, count, total = self.put_down()
        shop.printer.fault_at_next_job = "paper_out"
        self.choose(chosen, count)
        self.wait_for_fault(Notice.PAPER_OUT)
        shop.printer.fault = None
        shop.wait(lambda view: view.stage is Stage.CHOOSING)
        shop.screen.go_back()
        self.choose(chosen, count)
        self.take_label(chosen, total)
        self.clear()

    def unplug_the_camera(self):
        def no_picture():
            raise OSError("it gives no picture")

        self.shop.camera.read = no_picture
        self.shop.until(lambda: not self.shop.kiosk.inference._camera.newest())
        self.serve()
        del self.shop.camera.read
        self.shop.until(self.shop.kiosk.inference._camera.newest)

    def void_a_label(self):
        def void():
            self.shop.wait(lambda view: view.can_void)
            self.shop.tap(self.shop.screen.receipt.wrong_item)
            self.shop.wait(lambda view: view.notice is Notice.VOIDED)
            self.takings -= self.last_total

        self.serve(void)

    def change_a_price_in_the_office(self):
        with closing(Store(self.shop.store.folder)) as office:
            self.change_a_price(lambda chosen, price: add_products(office, replace(chosen, price=price)))

    def change_a_price_at_the_kiosk(self):
        def by_touch(chosen, price):
            clerk = self.shop.clerk
            clerk.log_in()
            clerk.press("Prices and products")
            clerk.tap(next(row for row in clerk.page.rows.cells if row.code == chosen.code).price)
            clerk.enter(str(price))
            clerk.press("Log out")

        self.change_a_price(by_touch)

    def change_a_price(self, change):
        chosen = self.chance.choice(list(DRAWN))
        price = self.prices[chosen.code] = chosen.price + Decimal(self.chance.randrange(50)).scaleb(-2)
        change(chosen, price)
        self.shop.wait(lambda view: view.products[chosen.code].price == price)

    def teach(self):
        """From another process, while selling goes on."""
        self.finish_teaching()
        chosen, lesson = self.chance.choice(list(DRAWN)), self.happened["teach"]
        save_scenes(photos := self.folder / f"lesson {lesson}", DRAWN[chosen], range(10 + 3 * lesson, 13 + 3 * lesson))
        command = [Command.program, "teach", photos, "--product", chosen.code, "--store", self.shop.store.folder]
        self.teaching = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def finish_teaching(self):
        if self.teaching:
            self.shop.until(lambda: self.teaching.poll() is not None, 300)
            assert self.teaching.returncode == 0

    def review_the_sales(self):
        clerk = self.shop.clerk
        clerk.log_in()
        clerk.press("Sales", "Each sale", "Back", "Back", "Backups", "Back up now")
        assert clerk.message.startswith("Saved as")
        clerk.press("Log out")
