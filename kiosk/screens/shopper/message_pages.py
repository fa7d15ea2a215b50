"""The pages that mainly tell: the invitation, a message, and the finished sale."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from hardware.cameras.camera import Frame
from hardware.printers.printer import PrintResult
from kiosk.catalog.pictures import DRAWINGS
from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.shopper.tile import Tile, face_of
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle
from kiosk.screens.widgets.display import IconBadge, LiveView, Picture, Text
from kiosk.selling.events import Offer, StaffCalled, VoidRequested, ZeroRequested
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage

_STILL_LIFE = ("carrot", "apple", "bok-choy", "banana", "eggplant")
_SHOPPER_CAN_MEND = (Notice.CLEAR_PLATTER, Notice.ALREADY_LABELLED)


class WrongItem(Button):
    def __init__(self, page: ShopperPage) -> None:
        super().__init__(page, lambda: page.act.post(VoidRequested(self._sale_id)), "undo", size=24)
        self._sale_id = ""

    def present(self, context: PageContext, caption: str) -> None:
        self._sale_id = context.view.receipt.sale_id if context.view.receipt else ""
        self.set(caption)
        self.setVisible(context.view.can_void)


class InvitationPage(ShopperPage):
    fill = theme.CARD

    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.headline = Text(self, 60, theme.DEEP_GREEN, bold=True)
        self.wrong_item = WrongItem(self)
        self.zero = Button(self, lambda: actions.post(ZeroRequested()), "scale", size=24)
        self._buttons: list[Button] = []
        self._pictures = [Picture(self, DRAWINGS / f"{name}.svg") for name in _STILL_LIFE]
        self._steps = [
            (IconBadge(self, icon), Text(self, 24, theme.SOFT_INK, align="left")) for icon in ("scale", "tap", "label")
        ]

    def present(self, context: PageContext) -> Prompt:
        view, localizer, tr = context.view, context.localizer, context.localizer.tr
        self.headline.set(tr("Put your goods on the scale"))
        self.zero.set(tr("Zero"))
        self.zero.setVisible(view.may_zero)
        buttons = [
            button for button, is_shown in ((self.wrong_item, view.can_void), (self.zero, view.may_zero)) if is_shown
        ]
        if buttons != self._buttons:
            self._buttons = buttons
            self.arrange(self.rect())
        for (emblem, text), words in zip(
            self._steps, (tr("Weigh"), tr("Tap the picture"), tr("Take your label")), strict=True
        ):
            text.set(words)
            text.setVisible(not buttons)
            emblem.setVisible(not buttons)
        sold = localizer.names(view.receipt.sale.product)[0] if view.receipt else ""
        self.wrong_item.present(context, tr("Wrong item? Cancel the label for {name}", name=sold))
        return Prompt(tr("Welcome"), localizer.settings.store.name)

    def arrange(self, box: QRect) -> None:
        is_tall = box.height() > 0.9 * box.width()
        foot = self.px(260) if is_tall else theme.touch_size(self, 76)
        room = centred(inset(box, self.px(24), self.px(12)), self.px(1150), self.px(760 if is_tall else 440))
        pictures, headline, steps = split_rows(room, 1.3, 1.0, foot)
        place(self._pictures, split_columns(centred(pictures, 5 * pictures.height(), self.px(190)), *[1.0] * 5))
        self.headline.setGeometry(headline)
        widths = [2.6 if button is self.wrong_item else 1.0 for button in self._buttons] or [1.0]
        row = centred(steps, self.px(round(290 * sum(widths))), theme.touch_size(self, 76))
        place(self._buttons, split_columns(row, *widths, gap=self.px(12)))
        cut = (
            split_rows(centred(steps, self.px(380), foot), 1.0, 1.0, 1.0)
            if is_tall
            else split_columns(centred(steps, self.px(960), foot), 0.8, 1.0, 1.0)
        )
        for step, cell in zip(self._steps, cut, strict=True):
            place(step, split_columns(centred(cell, cell.width(), self.px(68)), self.px(68), 1.0, gap=self.px(12)))


class MessagePage(ShopperPage):
    fill = theme.CARD

    def __init__(self, parent: QWidget, actions: PageCallbacks, newest_frame: Callable[[], Frame | None]) -> None:
        super().__init__(parent, actions)
        self.headline = Text(self, 46, bold=True)
        self.call = Button(self, lambda: actions.post(StaffCalled(True)), "bell", ButtonStyle.PRIMARY, 30)
        self._emblem = IconBadge(self)
        self._camera = LiveView(self, newest_frame)

    def present(self, context: PageContext) -> Prompt:
        view, tr = context.view, context.localizer.tr
        needs_staff = view.stage is Stage.STOPPED and view.notice not in _SHOPPER_CAN_MEND
        icon, words, heading = "scale", tr("One moment…"), ""
        if view.stage is Stage.STOPPED and view.notice:
            icon, words = "warning" if needs_staff else "scale", context.localizer.notice(view.notice)
            heading = tr("Sorry!") if needs_staff else ""
        elif view.stage is Stage.FILLING and view.has_sticker:
            icon, words = "label", tr("Put the sticker on your container, and key in its number when you come back.")
            heading = tr("Take your sticker")
        elif view.stage is Stage.FILLING:
            icon, words, heading = "jar", tr("Now fill it. Leave it on the scale."), tr("Your own container")
        self._emblem.set(icon, *((theme.DEEP_AMBER, theme.AMBER) if needs_staff else (theme.GREEN, theme.TINT)))
        self.headline.set(words, theme.DEEP_AMBER if needs_staff else theme.DEEP_GREEN)
        self.call.set(tr("Call staff"))
        self.call.setVisible(needs_staff and not view.calling)
        self._camera.setVisible(view.stage is Stage.LOOKING)
        return Prompt(heading)

    def arrange(self, box: QRect) -> None:
        room = centred(inset(box, self.px(30), self.px(14)), self.px(1000), self.px(520))
        picture, words, button = split_rows(room, 1.2, 1.0, theme.touch_size(self, 80), gap=self.px(8))
        place((self._emblem, self.headline), (centred(picture, self.px(150), self.px(150)), words))
        place((self._camera, self.call), (picture, centred(button, self.px(420), button.height())))


class ReceiptPage(ShopperPage):
    fill = theme.CARD

    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.headline = Text(self, 54, theme.GREEN, bold=True)
        self.total = Text(self, 120, bold=True)
        self.wrong_item = WrongItem(self)
        self._tile = Tile(self)
        self._emblem = IconBadge(self)
        self._figures = Text(self, 30, theme.SOFT_INK)

    def present(self, context: PageContext) -> Prompt:
        localizer, tr, receipt = context.localizer, context.localizer.tr, context.view.receipt
        if receipt is None:
            return Prompt()
        product, quote, is_doubtful = receipt.sale.product, receipt.sale.quote, receipt.result is PrintResult.UNKNOWN
        if is_doubtful:
            self.headline.set(localizer.notice(Notice.PRINT_UNKNOWN), theme.DEEP_AMBER)
            self._emblem.set("warning", theme.DEEP_AMBER, theme.AMBER)
        else:
            self.headline.set(tr("Take your label"), theme.GREEN)
            self._emblem.set("check", theme.CARD, theme.GREEN)
        sold = Offer(load_seq=0, sale_seq=0, product=product, count=quote.count)
        self._tile.present(context, sold, replace(face_of(context, sold), keeps_room=False))
        self._figures.set(localizer.calculation(product, quote))
        self.total.set(localizer.money(quote.total))
        self.wrong_item.present(context, tr("Wrong item"))
        return Prompt(tr("Thank you!"), tr("Please take your goods off the scale.") * context.view.is_loaded)

    def arrange(self, box: QRect) -> None:
        room, gap = inset(box, self.px(20), self.px(14)), self.px(10)
        if box.height() > 0.9 * box.width():
            tile, words = split_rows(centred(room, room.width(), self.px(900)), 1.0, 1.3, gap=2 * gap)
            tile = centred(tile, self.px(600), self.px(280))
        else:
            tile, words = split_columns(centred(room, self.px(1080), room.height()), self.px(310), 1.0, gap=3 * gap)
            tile = centred(tile, tile.width(), self.px(440))
        emblem = self.px(84) if words.height() > self.px(400) else 0
        *boxes, button = split_rows(words, emblem, 1.0, 1.6, 0.6, theme.touch_size(self), gap=gap // 2)
        place((self._tile, self._emblem, self.headline, self.total, self._figures), (tile, *boxes))
        self.wrong_item.setGeometry(centred(button, self.px(340), button.height()))
