"""A list of products that staff narrow by category, or by typing."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Generic

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, down, place
from kiosk.screens.kit.buttons import CARET, ERASE, Button, Keys, Look
from kiosk.screens.kit.scroller import Cell, Scroller
from kiosk.screens.staff.page import Chooser, Entry, Row, StaffPage
from kiosk.selling.product import Product

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen

_ROWS = ("1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm " + 2 * ERASE)


class ProductList(StaffPage, Generic[Cell]):
    def __init__(self, shell: "StaffScreen", make: Callable[[QWidget], Cell], width: int) -> None:
        super().__init__(shell)
        self.rows = Scroller(self, make, width, 68)
        self.query = ""
        self.category: str | None = None
        self.search = Button(self, self._toggle_keyboard, "search", size=24)
        self.categories = Button(self, self._choose_category, "grid", size=24)
        self.keyboard = Keys(self, shell.typed, 28)
        self.keyboard.set(_ROWS)
        self.keyboard.hide()

    def found(self) -> list[str]:
        """Also brings the two buttons up to date."""
        tr, is_typing = self.wording.tr, not self.keyboard.isHidden()
        self.search.set(
            f"{self.query}{CARET}" if is_typing else self.query or tr("Search"),
            Look.CHOSEN if self.query or is_typing else Look.PLAIN,
        )
        self.categories.set(self.category or tr("All categories"), Look.CHOSEN if self.category else Look.PLAIN)
        self.keyboard.translate(self.wording)
        return self.office.snapshot.find(self.query, self.category)

    def type(self, character: str) -> None:
        self.query = self.query[:-1] if character == ERASE else (self.query + character).lstrip()[:30]
        self.rows.rewind()
        self.shell.redraw()

    def enter(self) -> bool:
        return False

    def lay_out(self, box: QRect) -> None:
        gap, keys = self.px(10), 0 if self.keyboard.isHidden() else 4 * theme.finger(self, 64) + 12
        bar, rows, keyboard = down(box, theme.finger(self, 64), 1.0, keys, gap=gap)
        place((self.search, self.categories), across(bar, 1.0, 1.0, gap=gap))
        self.keyboard.setGeometry(keyboard)
        self.rows.setGeometry(rows)

    def entry_of(self, product: Product, tapped: Callable[[], object], value: str = "") -> Entry:
        shelves, tr = self.office.snapshot.shelves, self.wording.tr
        remark = [product.code, product.second_name, "" if product.on_sale else tr("off sale")]
        return Entry(
            product.name, value, tapped, " · ".join(filter(None, remark)), "", shelves.pictures.get(product.code), True
        )

    def _toggle_keyboard(self) -> None:
        self.keyboard.setVisible(self.keyboard.isHidden())
        self.query = "" if self.keyboard.isHidden() else self.query
        self.arrange(self.rect())
        self.shell.redraw()

    def _choose_category(self) -> None:
        def choose(category: str | None) -> None:
            self.category = category
            self.rows.rewind()

        every = self.wording.tr("All categories")
        options = [
            Entry(each or every, tapped=partial(choose, each))
            for each in (None, *self.office.snapshot.shelves.categories)
        ]
        self.shell.open(Chooser(self.shell, self.wording.tr("Category"), options))


class ProductPicker(ProductList[Row]):
    def __init__(
        self,
        shell: "StaffScreen",
        title: str,
        picked: Callable[[Product], object],
        only: Callable[[str], bool] = lambda code: True,
    ) -> None:
        super().__init__(shell, Row, 560)
        self.title, self._picked, self._only = title, picked, only

    def refresh(self) -> None:
        snapshot = self.office.snapshot

        def entry(code: str) -> Entry:
            product = snapshot.products[code]
            return self.entry_of(product, partial(self.shell.close_then, partial(self._picked, product)))

        codes = list(filter(self._only, self.found()))
        self.rows.present(self.wording, len(codes), lambda row, at: row.set(entry(codes[at])))
        self.note = "" if codes else self.wording.tr("None was found.")
        self.offer()
