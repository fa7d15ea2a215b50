"""Sells on a small disk that something else keeps filling."""

from contextlib import suppress
from pathlib import Path

from hardware.printers.printer import PrinterStatus, PrintResult
from kiosk.backup.audit import audit_store
from kiosk.runtime.checkout import Checkout
from kiosk.selling import events as ev
from kiosk.settings.file import new_settings_text
from kiosk.storage.database import StorageError
from kiosk.storage.sale_photos import sale_photos, save_sale_photo
from kiosk.storage.store import Store
from testkit.products import BANANA, add_products
from testkit.sales import make_sale, review_sales


class CountingPrinter:
    labels = 0

    def status(self):
        return PrinterStatus.READY

    def print(self, label, name):
        self.labels += 1
        return PrintResult.PRINTED


def fill(disk):
    store, printer, answers = Store.create(Path(disk, "store"), new_settings_text("eu", "Full")), CountingPrinter(), []
    add_products(store, BANANA)
    for number in range(20):
        save_sale_photo(store, str(number), store.today(), bytes(50_000))
    rubbish = Path(disk, "rubbish")

    def take_all_room():
        with rubbish.open("ab", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(4096))

    take_all_room()
    store.close()  # it starts on the full disk too
    take_all_room()
    checkout = Checkout(store := Store(store.folder), printer, answers.append)
    for _ in range(12):
        take_all_room()
        with suppress(StorageError):
            checkout.fulfil(ev.Sell(make_sale(BANANA)))
        assert isinstance(answers[-1], ev.SaleFinished) or not sale_photos(store)
    assert (type(answers[0]), type(answers[-1])) == (ev.SaleFinished, ev.SaleRefused)

    rubbish.unlink()
    checkout.fulfil(ev.Sell(make_sale(BANANA)))
    assert answers[-1].result is PrintResult.PRINTED
    assert (review_sales(store).counted.labels, audit_store(store).breaks) == (printer.labels, [])
