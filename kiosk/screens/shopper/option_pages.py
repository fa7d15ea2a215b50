"""The pages with a few large buttons: the shopper's own container, and the language."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from math import ceil

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from kiosk.i18n import language_name
from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, grid, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle, Touchable
from kiosk.screens.widgets.display import draw_box
from kiosk.screens.widgets.icons import draw_icon
from kiosk.screens.widgets.text import Align, draw_text
from kiosk.selling.events import ContainerConfirmed, ContainerKeyed, ContainerWeighed


class Option(Touchable):
    """An icon, what it does, and when to choose it."""

    def __init__(self, parent: QWidget, on_tap: Callable[[], object], icon: str) -> None:
        super().__init__(parent, on_tap)
        self._icon, self._words = icon, ("", "")

    def set(self, title: str, remark: str, enabled: bool = True) -> None:
        self.setEnabled(enabled)
        if (title, remark) != self._words:
            self._words = title, remark
            self.setAccessibleName(f"{title}. {remark}")
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        px, enabled = partial(theme.px, self), self.isEnabled()
        fill = theme.PALE_GREEN if self.isDown() else theme.CARD if enabled else theme.PAPER
        draw_box(painter, box, px(18), fill, theme.LINE)
        is_tall, room = box.height() > 0.6 * box.width(), inset(box, px(20), px(12))
        picture, words = split_rows(room, 1.0, 1.3) if is_tall else split_columns(room, px(110), 1.0, gap=px(20))
        title, remark = split_rows(centred(words, words.width(), px(170)), 1.0, 1.0)
        align: Align = "centre" if is_tall else "left"
        draw_icon(painter, centred(picture, px(110), px(110)), self._icon, theme.GREEN if enabled else theme.FAINT_INK)
        draw_text(painter, title, self._words[0], px(34), theme.INK if enabled else theme.SOFT_INK, True, align)
        draw_text(painter, remark, self._words[1], px(24), theme.SOFT_INK, False, align)


class ContainerPage(ShopperPage):
    def __init__(self, parent: QWidget, actions: PageCallbacks, key_in: Callable[[], None]) -> None:
        super().__init__(parent, actions)
        self.fill_here = Option(self, partial(self._weigh, False), "jar")
        self.sticker = Option(self, partial(self._weigh, True), "label")
        self.key_in = Option(self, key_in, "keypad")
        self.remove = Option(self, lambda: actions.post(ContainerKeyed(None)), "close")
        self._weight: Decimal | None = None
        self._language = ""

    def present(self, context: PageContext) -> Prompt:
        view, tr = context.view, context.localizer.tr
        self._weight, self._language = view.weight, context.localizer.language
        ready, has_tare = view.can_tare and view.steady, bool(view.container_grams)
        self.fill_here.set(tr("Fill it here"), tr("It is empty, and stays on the scale."), ready)
        self.remove.set(tr("No container"), tr("Remove the tare."))
        self.fill_here.setVisible(not has_tare)
        self.remove.setVisible(has_tare)
        self.sticker.set(tr("Print a tare sticker"), tr("It is empty. I will fill it in the shop."), ready)
        self.key_in.set(tr("I have a sticker"), tr("It is filled now."), not view.is_net)
        return Prompt(tr("Your own container"), "" if view.is_loaded else tr("Put it on the scale."))

    def arrange(self, box: QRect) -> None:
        rows = 3 if box.height() > 0.6 * box.width() else 1
        first, *others = grid(
            centred(box, box.width(), self.px(420 if rows == 1 else 700)), rows, 3 // rows, self.px(14)
        )
        place((self.fill_here, self.remove, self.sticker, self.key_in), (first, first, *others))

    def _weigh(self, with_sticker: bool) -> None:
        if self._weight is not None:
            self.act.post(ContainerWeighed(self._weight, self._language if with_sticker else None))


class ContainerQuestionPage(ShopperPage):
    """Asks whether what was weighed as a container is empty, as the camera sees produce."""

    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.goods = Option(self, lambda: actions.post(ContainerKeyed(None)), "leaf")
        self.empty = Option(self, lambda: actions.post(ContainerConfirmed(self._load)), "jar")
        self._load = -1

    def present(self, context: PageContext) -> Prompt:
        view, localizer, tr = context.view, context.localizer, context.localizer.tr
        self._load = view.load_seq
        self.goods.set(tr("These are my goods"), tr("Remove the tare."))
        self.empty.set(tr("It is an empty container"), tr("Our staff may check this sale."))
        seen = view.products.get(view.seen_in_container or "")
        hint = tr("The camera sees {name}.", name=localizer.names(seen)[0]) if seen else ""
        return Prompt(tr("Is the container empty?"), hint)

    def arrange(self, box: QRect) -> None:
        rows = 2 if box.height() > 0.6 * box.width() else 1
        room = centred(box, self.px(900), self.px(420 if rows == 1 else 520))
        place((self.goods, self.empty), grid(room, rows, 2 // rows, self.px(14)))


class LanguagePage(ShopperPage):
    def __init__(self, parent: QWidget, actions: PageCallbacks, languages: Sequence[str]) -> None:
        super().__init__(parent, actions)
        self.buttons = {each: Button(self, partial(actions.speak, each), size=38) for each in languages}

    def present(self, context: PageContext) -> Prompt:
        for language, button in self.buttons.items():
            button.set(
                language_name(language),
                ButtonStyle.SELECTED if language == context.localizer.language else ButtonStyle.PLAIN,
            )
        return Prompt(context.localizer.tr("Language"))

    def arrange(self, box: QRect) -> None:
        columns = 3 if box.width() > box.height() else 2
        rows = ceil(len(self.buttons) / columns)
        place(self.buttons.values(), grid(centred(box, self.px(1100), rows * self.px(170)), rows, columns, self.px(14)))
