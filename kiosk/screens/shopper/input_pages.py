"""The pages that ask the shopper for something: a number on a keypad, or one of a few large options."""

import time
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from math import ceil

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from kiosk.i18n import language_name
from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage, is_upright
from kiosk.screens.shopper.tile import Tile
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, grid, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import ERASE, REACTION_TIME, Button, ButtonStyle, Keyboard, Touchable
from kiosk.screens.widgets.display import Text, draw_box
from kiosk.screens.widgets.images import draw_icon
from kiosk.screens.widgets.text import Align, draw_text
from kiosk.selling.events import ContainerConfirmed, ContainerKeyed, ContainerWeighed
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import MAX_PIECES, STICKER_DIGITS, sticker_weight

FOUR_ROW_KEYPAD = ("123", "456", "789", "00" + ERASE)
THREE_ROW_KEYPAD = ("123" + ERASE, "456" + ERASE, "7890")
MIN_KEY_ROW_HEIGHT = 76  # pixels


# --- Pages with a keypad ---


class KeypadPage(ShopperPage):
    """The base of the pages with a keypad. Beside it are the digits, a tile or a remark, and a button to confirm."""

    max_digits = 14

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.digits = ""
        self.display = Text(self, 60, bold=True, fill=theme.CARD)
        self.tile = Tile(self, lambda _offer: self.confirm.click())
        self.remark = Text(self, 30, theme.SOFT_INK)
        self.confirm = Button(self, self.on_confirm, "check", ButtonStyle.PRIMARY, 30)
        self.keypad = Keyboard(self, self.on_character, 42)
        self._opened_at = 0.0

    def reset(self) -> None:
        self.digits = ""
        self._opened_at = time.monotonic()

    def on_character(self, character: str) -> bool:
        if character == ERASE:
            self.digits = self.digits[:-1]
            self.callbacks.redraw()
        elif character.isascii() and character.isdecimal():
            self.digits = (self.digits + character)[: self.max_digits]
            self.callbacks.redraw()
        return True

    def on_enter(self) -> bool:
        # A second Enter straight after the one that opened the page must not confirm it.
        if self.digits or time.monotonic() - self._opened_at > REACTION_TIME:
            self.confirm.click()
        return True

    def on_confirm(self) -> None:
        if self.tile.offer:
            self.callbacks.choose(self.tile.offer)

    def arrange(self, box: QRect) -> None:
        gap = self.px(10)
        if is_upright(box):
            panel, keypad = split_rows(centred(box, self.px(640), self.px(900)), 1.1, 1.0, gap=gap)
        else:
            panel, keypad = split_columns(centred(box, self.px(1040), box.height()), 1.25, 1.0, gap=2 * gap)
        self.keypad.set(FOUR_ROW_KEYPAD if keypad.height() > 4 * MIN_KEY_ROW_HEIGHT else THREE_ROW_KEYPAD)
        line_height = max(theme.MIN_TOUCH_SIZE, min(self.px(96), panel.height() // 5))
        display, body, confirm = split_rows(panel, line_height, 1.0, line_height, gap=gap)
        place((self.display, self.tile, self.remark, self.confirm, self.keypad), (display, body, body, confirm, keypad))

    def show_product(self, context: PageContext, code: str | None, count: int | None = None) -> None:
        """Show the tile of a product and allow confirming. If none with that code is on offer, show the remark."""
        product = context.view.products.get(code or "")
        if product:
            shown = self.tile.offer.product if self.tile.offer else None
            if self.isVisible() and shown and shown.code == code and not shown.has_same_terms(product):
                self.confirm.mark_changed()  # a finger may be on its way, for the old price
            self.tile.present(context, context.view.offer(product.code, count))
        self.tile.setVisible(product is not None)
        self.remark.setVisible(product is None)
        self.confirm.setEnabled(product is not None)
        self.keypad.translate(context.localizer)


class NumberPage(KeypadPage):
    """Finds a product by its code. Leading zeros do not count."""

    def present(self, context: PageContext) -> Prompt:
        tr = context.localizer.tr
        typed = self.digits.lstrip("0")
        candidates = []
        if self.digits:
            candidates = [code for code in context.view.products if code.lstrip("0").startswith(typed)]
        exact_match = next((code for code in candidates if code.lstrip("0") == typed), None)
        self.display.set(self.digits)
        self.show_product(context, exact_match)
        if self.digits and not candidates:
            self.remark.set(tr("No product has this number."))
        else:
            self.remark.set(tr("The number is on the price sign."))
        self.confirm.set(tr("Choose this"))
        return Prompt(tr("Enter the product's number"))


class CountPage(KeypadPage):
    """Asks how many pieces of the product with `code` there are."""

    max_digits = len(str(MAX_PIECES))

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.code = ""
        self.tile.setEnabled(False)  # a slow second tap on the tile of the page before lands here

    def present(self, context: PageContext) -> Prompt:
        tr = context.localizer.tr
        count = int(self.digits or 1)
        self.display.set(f"× {count}", theme.INK if self.digits else theme.SOFT_INK)
        self.show_product(context, self.code, count)
        self.remark.set(context.localizer.notice(Notice.OFF_SALE), theme.DEEP_AMBER)
        self.confirm.set(tr("Print label"))
        self.confirm.setEnabled(count > 0 and self.code in context.view.products)
        return Prompt(tr("How many?"))


class StickerPage(KeypadPage):
    """Takes the number on a container's tare sticker."""

    max_digits = STICKER_DIGITS

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        localizer = context.localizer
        tr = localizer.tr
        if not view.is_loaded:  # or a stranger's number would wait for the next shopper's goods
            self.digits = ""
        self.keypad.setEnabled(view.is_loaded)
        self.display.set(" ".join(self.digits.ljust(STICKER_DIGITS, "_")))
        self.show_product(context, None)
        weight = sticker_weight(localizer.settings.rules, self.digits)
        if weight:
            self.remark.set(tr("Tare {weight}", weight=localizer.weight(weight)), theme.INK)
        elif len(self.digits) == STICKER_DIGITS:
            self.remark.set(tr("Please check the number."), theme.DEEP_AMBER)
        else:
            self.remark.set("")
        self.confirm.set(tr("Take off this tare"))
        self.confirm.setEnabled(bool(weight) and view.can_tare)
        hint = "" if view.is_loaded else tr("Put your filled container on the scale.")
        return Prompt(tr("Enter the number on your sticker"), hint)

    def on_confirm(self) -> None:
        self.callbacks.post(ContainerKeyed(self.digits))


# --- Pages with a few large options ---


class OptionButton(Touchable):
    """A large button with an icon, a title that says what it does, and a remark on when to choose it."""

    def __init__(self, parent: QWidget, on_tap: Callable[[], object], icon: str) -> None:
        super().__init__(parent, on_tap)
        self._icon = icon
        self._title = ""
        self._remark = ""

    def set(self, title: str, remark: str, is_enabled: bool = True) -> None:
        self.setEnabled(is_enabled)
        if title != self._title or remark != self._remark:
            self._title = title
            self._remark = remark
            self.setAccessibleName(f"{title}. {remark}")
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        px = partial(theme.px, self)
        is_enabled = self.isEnabled()
        fill = theme.CARD if is_enabled else theme.PAPER
        draw_box(painter, box, px(18), theme.PALE_GREEN if self.isDown() else fill, theme.LINE)

        room = inset(box, px(20), px(12))
        align: Align
        if _is_squarish(box):
            icon, text = split_rows(room, 1.0, 1.3)
            align = "centre"
        else:
            icon, text = split_columns(room, px(110), 1.0, gap=px(20))
            align = "left"
        title, remark = split_rows(centred(text, text.width(), px(170)), 1.0, 1.0)
        icon_colour = theme.GREEN if is_enabled else theme.FAINT_INK
        title_colour = theme.INK if is_enabled else theme.SOFT_INK
        draw_icon(painter, centred(icon, px(110), px(110)), self._icon, icon_colour)
        draw_text(painter, title, self._title, px(34), title_colour, bold=True, align=align)
        draw_text(painter, remark, self._remark, px(24), theme.SOFT_INK, align=align)


def _is_squarish(box: QRect) -> bool:
    return box.height() > 0.6 * box.width()


class ContainerPage(ShopperPage):
    """Offers the ways to take off the weight of a shopper's own container."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks, open_sticker_page: Callable[[], None]) -> None:
        super().__init__(parent, callbacks)
        self.fill_here = OptionButton(self, partial(self._weigh_container, wants_sticker=False), "jar")
        self.sticker = OptionButton(self, partial(self._weigh_container, wants_sticker=True), "label")
        self.key_in = OptionButton(self, open_sticker_page, "keypad")
        self.remove = OptionButton(self, lambda: callbacks.post(ContainerKeyed(None)), "close")
        self._shown_weight: Decimal | None = None
        self._language = ""

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        tr = context.localizer.tr
        self._shown_weight = view.weight
        self._language = context.localizer.language
        can_weigh = view.can_tare and view.steady
        has_container = bool(view.container_grams)
        self.fill_here.set(tr("Fill it here"), tr("It is empty, and stays on the scale."), can_weigh)
        self.remove.set(tr("No container"), tr("Remove the tare."))
        self.fill_here.setVisible(not has_container)
        self.remove.setVisible(has_container)
        self.sticker.set(tr("Print a tare sticker"), tr("It is empty. I will fill it in the shop."), can_weigh)
        self.key_in.set(tr("I have a sticker"), tr("It is filled now."), is_enabled=not view.is_net)
        return Prompt(tr("Your own container"), "" if view.is_loaded else tr("Put it on the scale."))

    def arrange(self, box: QRect) -> None:
        rows = 3 if _is_squarish(box) else 1
        room = centred(box, box.width(), self.px(420 if rows == 1 else 700))
        first, second, third = grid(room, rows, 3 // rows, self.px(14))
        place((self.fill_here, self.remove, self.sticker, self.key_in), (first, first, second, third))

    def _weigh_container(self, wants_sticker: bool) -> None:
        if self._shown_weight is not None:
            self.callbacks.post(ContainerWeighed(self._shown_weight, self._language if wants_sticker else None))


class ContainerQuestionPage(ShopperPage):
    """Asks whether what was weighed as a container is empty, as the camera sees produce."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.goods = OptionButton(self, lambda: callbacks.post(ContainerKeyed(None)), "leaf")
        self.empty = OptionButton(self, lambda: callbacks.post(ContainerConfirmed(self._load_seq)), "jar")
        self._load_seq = -1

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        tr = context.localizer.tr
        self._load_seq = view.load_seq
        self.goods.set(tr("These are my goods"), tr("Remove the tare."))
        self.empty.set(tr("It is an empty container"), tr("Our staff may check this sale."))
        seen = view.products.get(view.seen_in_container or "")
        hint = tr("The camera sees {name}.", name=context.localizer.names(seen)[0]) if seen else ""
        return Prompt(tr("Is the container empty?"), hint)

    def arrange(self, box: QRect) -> None:
        rows = 2 if _is_squarish(box) else 1
        room = centred(box, self.px(900), self.px(420 if rows == 1 else 520))
        place((self.goods, self.empty), grid(room, rows, 2 // rows, self.px(14)))


class LanguagePage(ShopperPage):
    """Offers the languages of the screen and the label."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks, languages: Sequence[str]) -> None:
        super().__init__(parent, callbacks)
        self.buttons = {
            language: Button(self, partial(callbacks.set_language, language), size=38) for language in languages
        }

    def present(self, context: PageContext) -> Prompt:
        for language, button in self.buttons.items():
            is_current = language == context.localizer.language
            button.set(language_name(language), ButtonStyle.SELECTED if is_current else ButtonStyle.PLAIN)
        return Prompt(context.localizer.tr("Language"))

    def arrange(self, box: QRect) -> None:
        columns = 3 if box.width() > box.height() else 2
        rows = ceil(len(self.buttons) / columns)
        room = centred(box, self.px(1100), rows * self.px(170))
        place(self.buttons.values(), grid(room, rows, columns, self.px(14)))
