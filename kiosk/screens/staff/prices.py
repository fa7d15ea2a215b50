"""The morning's grid: each product's price and sold-out switch."""

from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.office.entries import read_clock, read_price
from kiosk.screens.kit.boxes import across, place
from kiosk.screens.kit.buttons import Button, Look
from kiosk.screens.kit.widgets import Panel
from kiosk.screens.staff.editor import CLOCK, NumberEditor
from kiosk.screens.staff.page import Action, Row
from kiosk.screens.staff.product_form import ProductForm, ask_new_product, change_price, undo_action
from kiosk.screens.staff.product_list import ProductList
from kiosk.selling.product import Product

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen


class PriceRow(Panel):
    def __init__(self, parent: QWidget, page: "PricesPage") -> None:
        super().__init__(parent)
        self.code = ""
        self.is_sold_out = False  # as the switch shows it
        self.name = Row(self)
        self.price = Button(self, lambda: page.edit_price(self.code))
        self.switch = Button(self, lambda: page.set_sold_out(self.code, not self.is_sold_out), size=22)

    def arrange(self, box: QRect) -> None:
        place((self.name, self.price, self.switch), across(box, 2.4, 1.4, self.px(160), gap=self.px(8)))


class PricesPage(ProductList[PriceRow]):
    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell, partial(PriceRow, page=self), 2000)
        self.starts: datetime | None = None

    def refresh(self) -> None:
        wording, tr, codes = self.wording, self.wording.tr, self.found()
        self.title = tr("Prices and products")
        self.note = tr("Tap a price to change it, or a name for all about the product.")
        self.rows.present(wording, len(codes), lambda row, at: self._bind(row, codes[at]))
        starts = tr("From {time}", time=wording.moment(self.starts)) if self.starts else tr("From now")
        self.offer(
            Action(tr("New product"), partial(ask_new_product, self.shell, self._show_product), icon="plus"),
            Action(starts, self._ask_start, Look.HINT if self.starts else Look.PLAIN),
            undo_action(self.shell),
        )

    def edit_price(self, code: str) -> None:
        shell, tr, snapshot = self.shell, self.wording.tr, self.office.snapshot
        product, coming = snapshot.products[code], snapshot.coming.get(code)
        per = product.per  # the unit that the editor shows is the one that is meant
        cancels = coming if self.starts else None

        def typed(price: Decimal | None) -> None:
            if price is not None:
                change_price(shell, code, self.starts, price, per)
            elif cancels:
                shell.work(partial(self.office.products.cancel_coming, code, cancels.starts))

        note = tr("Now {price}.", price=self.wording.unit_price(product))
        note += f" {tr('Leave it empty to cancel the coming price.')}" if cancels else ""
        read = partial(read_price, settings=self.office.settings)
        shell.open(NumberEditor(shell, product.name, lambda text: read(text) if text else None, typed, note=note))

    def set_sold_out(self, code: str, sold_out: bool) -> None:
        self.shell.work(partial(self.office.products.change, code, sold_out=sold_out))

    def _bind(self, row: PriceRow, code: str) -> None:
        wording, tr, snapshot = self.wording, self.wording.tr, self.office.snapshot
        product = snapshot.products[code]
        row.code = code
        row.is_sold_out = product.sold_out
        row.name.set(self.entry_of(product, partial(self._show_product, product)))
        price = wording.unit_price(product)
        if coming := snapshot.coming.get(code):
            price += f"\n{wording.clock(coming.starts)} → {wording.price_per(coming.amount, coming.per)}"
        row.price.set(price, Look.HINT if coming else Look.PLAIN)
        row.switch.set(
            *((tr("Sold out"), Look.ALARM, "close") if product.sold_out else (tr("In stock"), Look.CHOSEN, "check"))
        )

    def _show_product(self, product: Product) -> None:
        self.shell.open(ProductForm(self.shell, product.code))

    def _ask_start(self) -> None:
        def read(typed: str) -> datetime | None:
            return self.office.products.next_at(read_clock(typed)) if typed else None

        tr, note = self.wording.tr, self.wording.tr("For the prices that you set next. Leave it empty for now.")
        self.shell.open(
            NumberEditor(self.shell, tr("Start time"), read, partial(setattr, self, "starts"), "", note, CLOCK)
        )
