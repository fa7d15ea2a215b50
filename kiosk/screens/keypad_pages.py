"""The two pages with a keypad: a product's number, and how many pieces."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QElapsedTimer
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from kiosk.screens import theme
from kiosk.screens.context import Choose, Context
from kiosk.screens.tile import Tile
from kiosk.screens.widgets import Button, Panel, Text, column, row
from kiosk.selling.pricing import MOST_PIECES
from kiosk.selling.product import Product

DOUBLE_TAP_MILLISECONDS = 400


class KeypadPage(QWidget):
    def __init__(self, most_digits: int, tile: Tile, choose: Choose, redraw: Callable[[], None]) -> None:
        super().__init__()
        self.digits = ""
        self.tile = tile
        self.display = Text(0.7, bold=True)
        self.confirm = Button(partial(self._confirm, choose), style="main")
        self._opened = QElapsedTimer()
        self._most_digits = most_digits
        self._redraw = redraw
        self.keys = {key: Button(partial(self._type, key), key, "key") for key in "123456789C0←"}
        pad = QGridLayout()
        pad.setSpacing(12)
        for index, key in enumerate(self.keys.values()):
            key.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
            pad.addWidget(key, *divmod(index, 3))
        shown = column((Panel("card", row((self.display, 1))), 26), (tile, 54), (self.confirm, 20))
        self.setLayout(row((shown, 55), (pad, 45), gap=20))

    def open(self) -> None:
        self.digits = ""
        self._opened.start()

    def _confirm(self, choose: Choose) -> None:
        # The second half of a double tap on a tile may land here.
        if self.tile.offer and (self.digits or self._opened.hasExpired(DOUBLE_TAP_MILLISECONDS)):
            choose(self.tile.offer)

    def _type(self, key: str) -> None:
        typed = {"C": "", "←": self.digits[:-1]}.get(key, self.digits + key)
        self.digits = typed[: self._most_digits]
        self._redraw()


class NumberPage(KeypadPage):
    def __init__(self, choose: Choose, redraw: Callable[[], None]) -> None:
        super().__init__(8, Tile(choose), choose, redraw)
        self.hopeless = False  # no product's number begins like this

    def present(self, context: Context) -> None:
        wanted = self.digits.lstrip("0")
        products = context.view.products.values() if self.digits else ()
        candidates = [each for each in products if each.code.lstrip("0").startswith(wanted)]
        product = next((each for each in candidates if each.code.lstrip("0") == wanted), None)
        self.hopeless = bool(self.digits) and not candidates
        self.display.set(self.digits)
        self.tile.present(context, context.view.offer(product) if product else None)
        self.confirm.set(context.wording.tr("Choose this"))
        self.confirm.setEnabled(product is not None)


class CountPage(KeypadPage):
    def __init__(self, choose: Choose, redraw: Callable[[], None]) -> None:
        super().__init__(len(str(MOST_PIECES)), Tile(), choose, redraw)
        self.product: Product | None = None

    def present(self, context: Context) -> None:
        count = int(self.digits or 1)
        self.display.set(f"× {count}", theme.INK if self.digits else theme.SOFT_INK)
        self.tile.present(context, context.view.offer(self.product, count) if self.product else None)
        self.confirm.set(context.wording.tr("Print label"))
        self.confirm.setEnabled(count > 0)
