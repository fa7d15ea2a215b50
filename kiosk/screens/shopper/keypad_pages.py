"""The pages with a keypad: a product's number, how many pieces, and a tare sticker's number."""

import time

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.shopper.tile import Tile
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import ERASE, REACTION_TIME, Button, ButtonStyle, Keyboard
from kiosk.screens.widgets.display import Text
from kiosk.selling.events import ContainerKeyed
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import MAX_PIECES, STICKER_DIGITS, sticker_weight

SQUARE = ("123", "456", "789", "00" + ERASE)
FLAT = ("123" + ERASE, "456" + ERASE, "7890")


class KeypadPage(ShopperPage):
    most_digits = 14

    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.digits = ""
        self.display = Text(self, 60, bold=True, fill=theme.CARD)
        self.tile = Tile(self, lambda _: self.confirm.click())
        self.remark = Text(self, 30, theme.SOFT_INK)
        self.confirm = Button(self, self.confirmed, "check", ButtonStyle.PRIMARY, 30)
        self.keypad = Keyboard(self, self.type, 42)
        self._opened_at = 0.0

    def open(self) -> None:
        self.digits, self._opened_at = "", time.monotonic()

    def type(self, character: str) -> bool:
        if character == ERASE or (character.isascii() and character.isdecimal()):
            self.digits = self.digits[:-1] if character == ERASE else (self.digits + character)[: self.most_digits]
            self.act.redraw()
        return True

    def enter(self) -> bool:
        if self.digits or time.monotonic() - self._opened_at > REACTION_TIME:
            self.confirm.click()
        return True

    def confirmed(self) -> None:
        if self.tile.offer:
            self.act.choose(self.tile.offer)

    def arrange(self, box: QRect) -> None:
        gap = self.px(10)
        if box.height() > 0.9 * box.width():
            shown, pad = split_rows(centred(box, self.px(640), self.px(900)), 1.1, 1.0, gap=gap)
        else:
            shown, pad = split_columns(centred(box, self.px(1040), box.height()), 1.25, 1.0, gap=2 * gap)
        self.keypad.set(SQUARE if pad.height() > 4 * 76 else FLAT)
        line = max(theme.MIN_TOUCH_SIZE, min(self.px(96), shown.height() // 5))
        display, body, confirm = split_rows(shown, line, 1.0, line, gap=gap)
        place((self.display, self.tile, self.remark, self.confirm, self.keypad), (display, body, body, confirm, pad))

    def show_product(self, context: PageContext, code: str | None, count: int | None = None) -> None:
        product = context.view.products.get(code or "")
        if product:
            shown = self.tile.offer
            if self.isVisible() and shown and shown.product.code == code and not shown.product.has_same_terms(product):
                self.confirm.mark_changed()  # a finger may be on its way, for the old price
            self.tile.present(context, context.view.offer(product.code, count))
        self.tile.setVisible(product is not None)
        self.remark.setVisible(product is None)
        self.confirm.setEnabled(product is not None)
        self.keypad.translate(context.localizer)


class NumberPage(KeypadPage):
    def present(self, context: PageContext) -> Prompt:
        tr, products, wanted = context.localizer.tr, context.view.products, self.digits.lstrip("0")
        candidates = [code for code in products if code.lstrip("0").startswith(wanted)] if self.digits else []
        found = next((code for code in candidates if code.lstrip("0") == wanted), None)
        self.display.set(self.digits)
        self.show_product(context, found)
        hopeless = self.digits and not candidates
        self.remark.set(tr("No product has this number.") if hopeless else tr("The number is on the price sign."))
        self.confirm.set(tr("Choose this"))
        return Prompt(tr("Enter the product's number"))


class CountPage(KeypadPage):
    most_digits = len(str(MAX_PIECES))
    code = ""

    def open(self) -> None:
        super().open()
        self.tile.setEnabled(False)  # a slow second tap on the tile before lands here

    def present(self, context: PageContext) -> Prompt:
        count = int(self.digits or 1)
        self.display.set(f"× {count}", theme.INK if self.digits else theme.SOFT_INK)
        self.show_product(context, self.code, count)
        self.remark.set(context.localizer.notice(Notice.OFF_SALE), theme.DEEP_AMBER)
        self.confirm.set(context.localizer.tr("Print label"))
        self.confirm.setEnabled(count > 0 and self.code in context.view.products)
        return Prompt(context.localizer.tr("How many?"))


class StickerPage(KeypadPage):
    most_digits = STICKER_DIGITS

    def present(self, context: PageContext) -> Prompt:
        view, localizer, tr = context.view, context.localizer, context.localizer.tr
        self.digits *= view.is_loaded  # or a stranger's number would wait for the next shopper's goods
        self.keypad.setEnabled(view.is_loaded)
        weight = sticker_weight(localizer.settings.rules, self.digits)
        self.display.set(" ".join(self.digits.ljust(STICKER_DIGITS, "_")))
        self.show_product(context, None)
        if weight:
            self.remark.set(tr("Tare {weight}", weight=localizer.weight(weight)), theme.INK)
        else:
            self.remark.set(tr("Please check the number.") * (len(self.digits) == STICKER_DIGITS), theme.DEEP_AMBER)
        self.confirm.set(tr("Take off this tare"))
        self.confirm.setEnabled(bool(weight) and view.can_tare)
        hint = "" if view.is_loaded else tr("Put your filled container on the scale.")
        return Prompt(tr("Enter the number on your sticker"), hint)

    def confirmed(self) -> None:
        self.act.post(ContainerKeyed(self.digits))
