"""Makes a sale in the one safe order: ask the printer, write the ledger, print, write the result."""

import logging
import queue
import time
from collections.abc import Callable

from hardware.printers.printer import Printer, PrinterStatus, PrintResult
from kiosk.labels.layout import draw_label
from kiosk.labels.sticker import draw_sticker
from kiosk.runtime.supervisor import Job, LogOnce, Supervisor
from kiosk.selling.events import (
    Event,
    PrinterReported,
    PrintSticker,
    Sale,
    SaleFinished,
    SaleRefused,
    Sell,
    StickerFinished,
    Void,
    VoidFinished,
)
from kiosk.storage.ledger.entries import local_day, record_print_result, record_sale, record_void
from kiosk.storage.sale_photos import save_sale_photo
from kiosk.storage.store import Store
from kiosk.wording import Wording
from models.backbone.preprocess import encode_photo

log = logging.getLogger(__name__)

STATUS_INTERVAL = 1.0

Order = Sell | Void | PrintSticker


class Checkout:
    """Every order gets exactly one answer, whatever fails; else the screen would wait for ever."""

    def __init__(self, store: Store, printer: Printer, post: Callable[[Event], None]) -> None:
        self.orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self._store = store
        self._printer = printer
        self._post = post
        self._printer_log = LogOnce("Printer")
        self._next_status = 0.0

    def start(self, supervisor: Supervisor) -> None:
        supervisor.consume(Job("Checkout", retry_after=0, max_failures=1), self.orders, self.fulfil, self._poll_printer)

    def _poll_printer(self) -> None:
        if time.monotonic() >= self._next_status:
            self._post(PrinterReported(self._status()))
            self._next_status = time.monotonic() + STATUS_INTERVAL

    def fulfil(self, order: Order) -> None:
        match order:
            case Sell(sale):
                self._sell(sale)
            case Void(sale_id):
                self._void(sale_id)
            case PrintSticker():
                self._print_sticker(order)

    def _print_sticker(self, order: PrintSticker) -> None:
        result = PrintResult.FAILED
        try:
            self._post(PrinterReported(status := self._status()))
            if status is PrinterStatus.READY:
                sticker = draw_sticker(Wording(self._store.settings, order.language), order.grams)
                result = self._printer.print(sticker, f"{self._store.now():%Y%m%d-%H%M%S}-tare")
        finally:
            self._post(StickerFinished(result))

    def _void(self, sale_id: str) -> None:
        try:
            record_void(self._store, sale_id)
        except Exception as error:
            log.error("The void of sale %s was not recorded: %s", sale_id, error)
            self._post(VoidFinished(recorded=False))
        else:
            self._post(VoidFinished(recorded=True))

    def _sell(self, sale: Sale) -> None:
        store = self._store
        if (status := self._status()) is not PrinterStatus.READY:
            self._post(SaleRefused(status))
            return
        try:
            moment = store.now()
            day = local_day(store, moment)
            wording = Wording(store.settings, sale.language or store.settings.store.language)
            packed = sale.pack and sale.pack.packed
            label = draw_label(wording, sale.product, sale.quote, packed or day, is_pack=bool(sale.pack))
            sale_id = record_sale(store, sale, moment)
        except Exception as error:
            log.error("A sale was refused, since it could not be recorded: %s", error)
            self._post(SaleRefused(status))
            return

        try:
            result = self._printer.print(label, f"{moment:%Y%m%d-%H%M%S}-{sale_id[:8]}")
            record_print_result(store, sale_id, result, sale.pack.replaces if sale.pack else None)
        except Exception as error:
            log.error("The result of printing sale %s was not recorded: %s", sale_id, error)
            result = PrintResult.UNKNOWN  # as the ledger has it
        self._post(SaleFinished(sale_id, result))

        if sale.sighting and sale.sighting.photo is not None and result is not PrintResult.FAILED:
            try:
                save_sale_photo(store, sale_id, day, encode_photo(sale.sighting.photo))
            except OSError as error:
                log.warning("The photo of sale %s was not saved: %s", sale_id, error)

    def _status(self) -> PrinterStatus:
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
