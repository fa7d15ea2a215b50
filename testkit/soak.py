"""Serves shopper after shopper through the real screens and drivers, while things go wrong around them."""

import random
import subprocess
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from itertools import cycle

from kiosk.backup.audit import audit_store
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.widgets.buttons import Touchable
from kiosk.selling.notices import Notice
from kiosk.selling.product import Product
from kiosk.selling.view import Stage
from kiosk.storage.store import Store
from testkit.command import Command
from testkit.photos import save_scenes, scan, scene
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, TOMATO, add_products
from testkit.sales import ledger_rows, review_sales

DRAWINGS = {APPLE: "apple", BANANA: "banana", CARROT: "carrot", TOMATO: "tomato", AVOCADO: "avocado"}
SCENES_PER_PRODUCT = 6
PHOTOS_PER_TEACHING = 3


@dataclass(frozen=True)
class Purchase:
    """What one shopper buys, and what they should be charged."""

    product: Product
    count: int  # used only for goods sold by the piece
    total: Decimal


class Soak:
    """Plays shoppers and disturbances on a `MockShop`, and keeps its own record of what should have been sold."""

    def __init__(self, shop, folder, seed=0):
        self.shop = shop
        self.folder = folder
        self.rng = random.Random(seed)
        self.prices = {product.code: product.price for product in DRAWINGS}
        self.scenes = {}
        for product, drawing in DRAWINGS.items():
            self.scenes[product] = [scene(drawing, number) for number in range(SCENES_PER_PRODUCT)]
        self.barcodes = Counter()  # of the labels that came out
        self.takings = Decimal(0)
        self.disturbance_counts = Counter()
        self._teaching = None  # the process, if one was started
        self._disturbances = cycle(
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

    def run(self, shoppers, disturb_every):
        """Serve the shoppers, with a disturbance after every few. Yield the number of each when it is done."""
        for number in range(1, shoppers + 1):
            self.serve_shopper()
            if number % disturb_every == 0:
                disturb = next(self._disturbances)
                disturb()
                self.disturbance_counts[disturb.__name__.replace("_", " ")] += 1
            yield number

    def check_ledger(self):
        """Assert that every label that came out is in the ledger, and that the ledger counts nothing else."""
        store = self.shop.store
        self.finish_teaching()
        rows = ledger_rows(store)
        failed = {row.sale for row in rows if row.outcome == "failed"}
        sales = [row for row in rows if row.kind == "sale" and row.uuid not in failed]
        assert Counter(sale.details["barcode"] for sale in sales) == self.barcodes
        assert review_sales(store).counted.total == self.takings
        assert audit_store(store).breaks == []

    # --- One shopper ---

    def serve_shopper(self):
        purchase = self.put_down_goods()
        self.choose(purchase)
        self.take_label(purchase)
        self.clear_platter()

    def put_down_goods(self):
        """Put random goods on the platter, and return the purchase that they should become."""
        product = self.rng.choice(list(DRAWINGS))
        grams = self.rng.randrange(200, 4000)
        count = self.rng.randint(1, 9)
        self.shop.camera.scene = self.rng.choice(self.scenes[product])
        self.shop.put(f"{grams / 1000:.3f}")
        quantity = count if product is AVOCADO else (grams - product.tare_grams) / 1000
        total = (quantity * self.prices[product.code]).quantize(Decimal("0.01"), ROUND_HALF_UP)
        return Purchase(product, count, total)

    def choose(self, purchase):
        """Tap the product. One shopper in a hundred searches for it first, and one browses."""
        shop = self.shop
        if shop.screen.view.stage is Stage.MIXED:
            shop.tap(shop.screen.mixed.go_on)
            shop.wait(lambda view: view.stage is Stage.CHOOSING)
        roll = self.rng.random()
        if roll < 0.01:
            shop.go(BarKey.SEARCH)
            shop.type(shop.screen.search.keyboard, purchase.product.name[:3].lower())
        elif roll < 0.02:
            shop.go(BarKey.BROWSE)
        shop.choose(purchase.product.code, purchase.count)

    def take_label(self, purchase):
        """Wait for exactly one label, and check its barcode and the screen's total."""
        shop = self.shop
        view = shop.wait(lambda view: view.stage in (Stage.DONE, Stage.ASKING))
        if view.question:
            shop.tap(shop.screen.question.chosen)
            shop.wait_for_label()
        (label,) = shop.printer.labels
        shop.printer.printed.clear()
        barcode = scan(label)
        expected = f"23{purchase.product.code:0>5}{int(100 * purchase.total):05}"
        assert barcode.startswith(expected), (barcode, purchase)
        assert shop.screen.receipt.total.text == f"€{purchase.total}"
        self.barcodes[barcode] += 1
        self.takings += purchase.total

    def clear_platter(self):
        self.shop.put("0.000")
        self.shop.wait(lambda view: not view.is_loaded and view.stage is not Stage.STOPPED)
        Touchable.forget_last_tap()

    # --- Disturbances ---

    def wait_for_fault(self, notice):
        self.shop.wait(lambda view: view.notice is notice and view.stage is Stage.STOPPED)

    def wait_for_recovery(self):
        self.shop.wait(lambda view: view.notice is None and view.stage is not Stage.STOPPED)

    def unplug_the_scale(self):
        self.shop.scale_cable.close()
        self.wait_for_fault(Notice.SCALE_UNAVAILABLE)
        self.shop.scale_cable.plug_in()
        self.wait_for_recovery()
        self.clear_platter()

    def unplug_the_printer(self):
        self.shop.printer_cable.close()
        self.wait_for_fault(Notice.PRINTER_UNAVAILABLE)
        self.shop.printer_cable.plug_in()
        self.wait_for_recovery()

    def run_out_of_paper(self):
        self.shop.printer.fault = "paper_out"
        self.wait_for_fault(Notice.PAPER_OUT)
        self.shop.printer.fault = None
        self.wait_for_recovery()

    def run_out_of_paper_in_mid_sale(self):
        shop = self.shop
        purchase = self.put_down_goods()
        shop.printer.fault_at_next_job = "paper_out"
        self.choose(purchase)
        self.wait_for_fault(Notice.PAPER_OUT)
        shop.printer.fault = None
        shop.wait(lambda view: view.stage is Stage.CHOOSING)
        shop.screen.go_back()
        self.choose(purchase)
        self.take_label(purchase)
        self.clear_platter()

    def unplug_the_camera(self):
        def no_picture():
            raise OSError("it gives no picture")

        self.shop.camera.read = no_picture
        self.shop.until(lambda: not self.shop.kiosk.inference.camera.newest())
        self.serve_shopper()
        del self.shop.camera.read
        self.shop.until(self.shop.kiosk.inference.camera.newest)

    def void_a_label(self):
        purchase = self.put_down_goods()
        self.choose(purchase)
        self.take_label(purchase)
        self.shop.wait(lambda view: view.can_void)
        self.shop.tap(self.shop.screen.receipt.wrong_item)
        self.shop.wait(lambda view: view.notice is Notice.VOIDED)
        self.takings -= purchase.total
        self.clear_platter()

    def change_a_price_in_the_office(self):
        with closing(Store(self.shop.store.folder)) as office:
            self.change_a_price(lambda product, price: add_products(office, replace(product, price=price)))

    def change_a_price_at_the_kiosk(self):
        def by_touch(product, price):
            clerk = self.shop.clerk
            clerk.log_in()
            clerk.press("Prices and products")
            clerk.tap(next(row for row in clerk.page.rows.cells if row.code == product.code).price)
            clerk.enter(str(price))
            clerk.press("Log out")

        self.change_a_price(by_touch)

    def change_a_price(self, set_price):
        product = self.rng.choice(list(DRAWINGS))
        price = product.price + Decimal(self.rng.randrange(50)).scaleb(-2)
        self.prices[product.code] = price
        set_price(product, price)
        self.shop.wait(lambda view: view.products[product.code].price == price)

    def teach(self):
        """Start teaching a product from another process, while selling goes on."""
        self.finish_teaching()
        product = self.rng.choice(list(DRAWINGS))
        round_number = self.disturbance_counts["teach"]
        first_seed = 10 + PHOTOS_PER_TEACHING * round_number  # clear of the shoppers' scenes
        photos = self.folder / f"photos {round_number}"
        save_scenes(photos, DRAWINGS[product], range(first_seed, first_seed + PHOTOS_PER_TEACHING))
        command = [Command.program, "teach", photos, "--product", product.code, "--store", self.shop.store.folder]
        self._teaching = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def finish_teaching(self):
        if self._teaching:
            self.shop.until(lambda: self._teaching.poll() is not None, seconds=300)
            assert self._teaching.returncode == 0

    def review_the_sales(self):
        clerk = self.shop.clerk
        clerk.log_in()
        clerk.press("Sales", "Each sale", "Back", "Back", "Backups", "Back up now")
        assert clerk.message.startswith("Saved as")
        clerk.press("Log out")
