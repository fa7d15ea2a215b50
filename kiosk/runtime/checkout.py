"""Makes a sale in the one safe order: ask the printer, check the price, write the ledger, print, write the result."""

import queue
import time
from collections.abc import Callable
from datetime import date

from hardware.cameras.source import Pixels
from hardware.printers.printer import Printer, PrinterStatus, PrintResult
from kiosk.i18n import Localizer
from kiosk.labels.layout import draw_label, draw_sticker
from kiosk.runtime.supervisor import Job, LogOnce, Supervisor
from kiosk.selling.events import (
    Event,
    PrinterReported,
    PrintSticker,
    Sale,
    SaleFinished,
    SaleNotRecorded,
    SaleOutdated,
    SaleRefused,
    Sell,
    StickerFinished,
    Void,
    VoidFinished,
)
from kiosk.selling.product import Product, as_packed
from kiosk.storage.catalog import read_selling_product
from kiosk.storage.ledger import local_day, record_print_result, record_sale, record_void
from kiosk.storage.sale_photos import save_sale_photo
from kiosk.storage.store import Store
from models.images import encode_photo

STATUS_INTERVAL = 1.0  # seconds between status queries to an idle printer

Order = Sell | Void | PrintSticker


class Checkout:
    """Carries out the loop's orders. Each gets exactly one answer, whatever fails, or the screen would hang."""

    def __init__(self, store: Store, printer: Printer, post: Callable[[Event], None]) -> None:
        self.orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self._photos: queue.SimpleQueue[tuple[str, date, Pixels]] = queue.SimpleQueue()
        self._store = store
        self._printer = printer
        self._post = post
        self._printer_log = LogOnce("Printer")
        self._next_status_at = 0.0

    def start(self, supervisor: Supervisor) -> None:
        """Start the thread that owns the printer, and one that saves photos, so that no label waits for them."""
        job = Job("Checkout", retry_after=0, max_failures=1)
        supervisor.consume(job, self.orders, self.fulfil, on_idle=self._poll_printer)
        supervisor.consume(Job("Sale photos", retry_after=0), self._photos, self._save_photo)

    def fulfil(self, order: Order) -> None:
        """Carry out one order and post its answer. Any error is raised after that, for the supervisor."""
        match order:
            case Sell(sale):
                self._sell(sale)
            case Void(sale_id):
                self._void(sale_id)
            case PrintSticker():
                self._print_sticker(order)

    def _sell(self, sale: Sale) -> None:
        store = self._store
        status = self._query_printer()
        if status is not PrinterStatus.READY:
            self._post(SaleRefused(status))
            return
        try:
            moment = store.now()
            # The screen follows the catalog with a delay, and not at all if that job has stopped.
            product = read_selling_product(store, sale.product.code, moment)
            if not _is_still_offered(sale, product):
                self._post(SaleOutdated(product))
                return
            day = local_day(store, moment)
            localizer = Localizer(store.settings, sale.language or store.settings.store.language)
            packed_on = sale.pack.packed if sale.pack else None
            label = draw_label(localizer, sale.product, sale.quote, packed_on or day, is_pack=bool(sale.pack))
            sale_id = record_sale(store, sale, moment)
        except Exception:
            self._post(SaleNotRecorded())
            raise

        recorded_result = PrintResult.UNKNOWN  # as the ledger has it, until the printer's result is recorded
        try:
            result = self._printer.print(label, f"{moment:%Y%m%d-%H%M%S}-{sale_id[:8]}")
            record_print_result(store, sale_id, result, sale.pack.replaces if sale.pack else None)
            recorded_result = result
        finally:
            self._post(SaleFinished(sale_id, recorded_result))

        if sale.recognition and sale.recognition.photo is not None and result is not PrintResult.FAILED:
            self._photos.put((sale_id, day, sale.recognition.photo))

    def _void(self, sale_id: str) -> None:
        is_recorded = False
        try:
            record_void(self._store, sale_id)
            is_recorded = True
        finally:
            self._post(VoidFinished(is_recorded))

    def _print_sticker(self, order: PrintSticker) -> None:
        result = PrintResult.FAILED
        try:
            status = self._query_printer()
            self._post(PrinterReported(status))
            if status is PrinterStatus.READY:
                sticker = draw_sticker(Localizer(self._store.settings, order.language), order.grams)
                result = self._printer.print(sticker, f"{self._store.now():%Y%m%d-%H%M%S}-tare")
        finally:
            self._post(StickerFinished(result))

    def _save_photo(self, photo: tuple[str, date, Pixels]) -> None:
        sale_id, day, pixels = photo
        save_sale_photo(self._store, sale_id, day, encode_photo(pixels))

    def _poll_printer(self) -> None:
        if time.monotonic() >= self._next_status_at:
            self._post(PrinterReported(self._query_printer()))
            self._next_status_at = time.monotonic() + STATUS_INTERVAL

    def _query_printer(self) -> PrinterStatus:
        """Return the printer's status, and log a change in it. An error of the driver counts as a fault."""
        try:
            status = self._printer.status()
        except Exception as error:
            self._printer_log.report(str(error))
            return PrinterStatus.FAULT
        if status is PrinterStatus.READY:
            self._printer_log.clear()
        else:
            self._printer_log.report(status.replace("_", " "))
        return status


def _is_still_offered(sale: Sale, product: Product | None) -> bool:
    """Return whether the product, as the database has it now, gives the same label as the one that was sold."""
    if product is None or not product.is_offered:
        return False
    if sale.pack:
        product = as_packed(product, sale.product.tare_grams, marked_down=sale.product.usual_price is not None)
    return product.has_same_terms(sale.product)
