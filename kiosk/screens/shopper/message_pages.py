"""The pages that tell the shopper something: the invitation, a message, a mixed platter, and the finished sale."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from hardware.cameras.camera import Frame
from hardware.printers.printer import PrintResult
from kiosk.catalog.appearances import DRAWINGS
from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage, is_upright
from kiosk.screens.shopper.tile import Tile
from kiosk.screens.shopper.tile_content import offer_content
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle
from kiosk.screens.widgets.display import IconBadge, LiveView, Picture, Text, draw_box, painting
from kiosk.screens.widgets.images import to_image
from kiosk.screens.widgets.text import draw_text
from kiosk.selling.events import MixedAccepted, Offer, PlatterPart, StaffCalled, VoidRequested, ZeroRequested
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage

INVITATION_DRAWINGS = ("carrot", "apple", "bok-choy", "banana", "eggplant")
SELF_SERVICE_NOTICES = (Notice.CLEAR_PLATTER, Notice.ALREADY_LABELLED)  # the stops that need no staff
PART_COLOURS = ("#1857b8", "#a3186e", "#0b6b4f", "#8a4a00")  # for the kinds of goods on a mixed platter


class WrongItemButton(Button):
    """Voids the last label. It is visible only while that is allowed."""

    def __init__(self, page: ShopperPage) -> None:
        super().__init__(page, lambda: page.callbacks.post(VoidRequested(self._sale_id)), "undo", size=24)
        self._sale_id = ""

    def present(self, context: PageContext, caption: str) -> None:
        self._sale_id = context.view.receipt.sale_id if context.view.receipt else ""
        self.set(caption)
        self.setVisible(context.view.can_void)


class InvitationPage(ShopperPage):
    """Invites the next shopper. Its three steps give way to *Wrong item* and *Zero* while those are of use."""

    fill = theme.CARD

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.headline = Text(self, 60, theme.DEEP_GREEN, bold=True)
        self.wrong_item = WrongItemButton(self)
        self.zero = Button(self, lambda: callbacks.post(ZeroRequested()), "scale", size=24)
        self._shown_buttons: list[Button] = []
        self._pictures = [Picture(self, DRAWINGS / f"{name}.svg") for name in INVITATION_DRAWINGS]
        self._steps = [
            (IconBadge(self, icon), Text(self, 24, theme.SOFT_INK, align="left")) for icon in ("scale", "tap", "label")
        ]

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        localizer = context.localizer
        tr = localizer.tr
        self.headline.set(tr("Put your goods on the scale"))
        self.zero.set(tr("Zero"))
        self.zero.setVisible(view.may_zero)
        sold_name = localizer.names(view.receipt.sale.product)[0] if view.receipt else ""
        self.wrong_item.present(context, tr("Wrong item? Cancel the label for {name}", name=sold_name))

        buttons = [button for button in (self.wrong_item, self.zero) if not button.isHidden()]
        if buttons != self._shown_buttons:
            self._shown_buttons = buttons
            self.arrange(self.rect())
        captions = (tr("Weigh"), tr("Tap the picture"), tr("Take your label"))
        for (badge, text), caption in zip(self._steps, captions, strict=True):
            text.set(caption)
            text.setVisible(not buttons)
            badge.setVisible(not buttons)
        return Prompt(tr("Welcome"), localizer.settings.store.name)

    def arrange(self, box: QRect) -> None:
        upright = is_upright(box)
        room = centred(inset(box, self.px(24), self.px(12)), self.px(1150), self.px(760 if upright else 440))
        footer_height = self.px(260) if upright else theme.touch_size(self, 76)
        pictures, headline, footer = split_rows(room, 1.3, 1.0, footer_height)
        picture_count = len(self._pictures)
        pictures = centred(pictures, picture_count * pictures.height(), self.px(190))
        place(self._pictures, split_columns(pictures, *[1.0] * picture_count))
        self.headline.setGeometry(headline)
        self._arrange_buttons(footer)
        self._arrange_steps(footer, upright)

    def _arrange_buttons(self, footer: QRect) -> None:
        if not self._shown_buttons:
            return
        shares = [2.6 if button is self.wrong_item else 1.0 for button in self._shown_buttons]
        row = centred(footer, self.px(round(290 * sum(shares))), theme.touch_size(self, 76))
        place(self._shown_buttons, split_columns(row, *shares, gap=self.px(12)))

    def _arrange_steps(self, footer: QRect, upright: bool) -> None:
        if upright:
            cells = split_rows(centred(footer, self.px(380), footer.height()), 1.0, 1.0, 1.0)
        else:
            cells = split_columns(centred(footer, self.px(960), footer.height()), 0.8, 1.0, 1.0)
        badge_size = self.px(68)
        for step, cell in zip(self._steps, cells, strict=True):
            place(step, split_columns(centred(cell, cell.width(), badge_size), badge_size, 1.0, gap=self.px(12)))


class MessagePage(ShopperPage):
    """Shows one sentence: why selling has stopped, what to do with a container, or that the camera is looking."""

    fill = theme.CARD

    def __init__(self, parent: QWidget, callbacks: PageCallbacks, newest_frame: Callable[[], Frame | None]) -> None:
        super().__init__(parent, callbacks)
        self.headline = Text(self, 46, bold=True)
        self.call = Button(self, lambda: callbacks.post(StaffCalled(calling=True)), "bell", ButtonStyle.PRIMARY, 30)
        self._badge = IconBadge(self)
        self._camera = LiveView(self, newest_frame)

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        tr = context.localizer.tr
        needs_staff = view.stage is Stage.STOPPED and view.notice not in SELF_SERVICE_NOTICES
        self.call.set(tr("Call staff"))
        self.call.setVisible(needs_staff and not view.calling)
        self._camera.setVisible(view.stage is Stage.LOOKING)

        if view.stage is Stage.STOPPED and view.notice:
            message = context.localizer.notice(view.notice)
            if needs_staff:
                self._show_warning(message)
                return Prompt(tr("Sorry!"))
            self._show_message("scale", message)
            return Prompt()
        if view.stage is Stage.FILLING and view.has_sticker:
            message = tr("Put the sticker on your container, and key in its number when you come back.")
            self._show_message("label", message)
            return Prompt(tr("Take your sticker"))
        if view.stage is Stage.FILLING:
            self._show_message("jar", tr("Now fill it. Leave it on the scale."))
            return Prompt(tr("Your own container"))
        self._show_message("scale", tr("One moment…"))
        return Prompt()

    def arrange(self, box: QRect) -> None:
        room = centred(inset(box, self.px(30), self.px(14)), self.px(1000), self.px(520))
        picture, headline, button = split_rows(room, 1.2, 1.0, theme.touch_size(self, 80), gap=self.px(8))
        self._badge.setGeometry(centred(picture, self.px(150), self.px(150)))
        self._camera.setGeometry(picture)
        self.headline.setGeometry(headline)
        self.call.setGeometry(centred(button, self.px(420), button.height()))

    def _show_message(self, icon: str, message: str) -> None:
        self._badge.set(icon, theme.GREEN, theme.TINT)
        self.headline.set(message, theme.DEEP_GREEN)

    def _show_warning(self, message: str) -> None:
        self._badge.set("warning", theme.DEEP_AMBER, theme.AMBER)
        self.headline.set(message, theme.DEEP_AMBER)


class MarkedPhoto(Picture):
    """A photo of the platter, with a numbered frame around each kind of goods."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.parts: tuple[PlatterPart, ...] = ()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        line_width = theme.px(self, 6)
        badge_size = theme.px(self, 44)
        with painting(self) as painter:
            for number, (part, colour) in enumerate(zip(self.parts, PART_COLOURS, strict=False), start=1):
                frame = inset(self._box_of(part), line_width)
                _draw_frame(painter, frame, "white", line_width + 4, radius=badge_size / 2)
                _draw_frame(painter, frame, colour, line_width, radius=badge_size / 2)
                badge = QRect(frame.x(), frame.y(), badge_size, badge_size)
                draw_box(painter, badge, badge_size // 2, colour)
                draw_text(painter, badge, str(number), theme.px(self, 28), theme.CARD, bold=True, align="centre")

    def _box_of(self, part: PlatterPart) -> QRect:
        """Return where a part lies in this widget."""
        photo = QRectF(self.image_box)
        left, top, right, bottom = part.box
        x = photo.x() + left * photo.width()
        y = photo.y() + top * photo.height()
        return QRectF(x, y, (right - left) * photo.width(), (bottom - top) * photo.height()).toRect()


def _draw_frame(painter: QPainter, box: QRect, colour: str, line_width: int, radius: float) -> None:
    painter.setPen(QPen(QColor(colour), line_width))
    painter.setBrush(QColor("transparent"))
    painter.drawRoundedRect(box, radius, radius)


class MixedPage(ShopperPage):
    """Asks the shopper to weigh several kinds of goods apart, and shows where each lies."""

    fill = theme.CARD

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.photo = MarkedPhoto(self)
        self.names = [Text(self, 40, bold=True, align="left") for _colour in PART_COLOURS]
        self.go_on = Button(self, lambda: callbacks.post(MixedAccepted(self._load_seq)), "next", size=26)
        self._load_seq = -1

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        tr = context.localizer.tr
        parts: tuple[PlatterPart, ...] = ()
        if view.mixed:
            parts = tuple(part for part in view.mixed.parts if part.product in view.products)
            if view.load_seq != self._load_seq or parts != self.photo.parts:
                self._load_seq = view.load_seq
                self.photo.parts = parts
                self.photo.set(None if view.mixed.photo is None else to_image(view.mixed.photo))
                self.go_on.mark_changed()  # a finger may have been on its way to a tile
        for index, text in enumerate(self.names):
            text.setVisible(index < len(parts))
            if index < len(parts):
                name = context.localizer.names(view.products[parts[index].product])[0]
                text.set(f"{index + 1}  {name}", PART_COLOURS[index])
        self.go_on.set(tr("Go on anyway"))
        return Prompt(tr("Please weigh these one at a time"), tr("Take one kind off the scale."))

    def arrange(self, box: QRect) -> None:
        gap = self.px(20)
        room = centred(inset(box, self.px(16)), self.px(1200), box.height())
        split = split_rows if is_upright(box) else split_columns
        photo, text = split(room, 1.0, 1.0, gap=gap)
        names, button = split_rows(text, 1.0, theme.touch_size(self, 76), gap=gap // 2)
        self.photo.setGeometry(photo)
        place(self.names, split_rows(centred(names, names.width(), self.px(320)), *[1.0] * len(self.names)))
        self.go_on.setGeometry(centred(button, self.px(520), button.height()))


class ReceiptPage(ShopperPage):
    """Shows the sale whose label has just been printed."""

    fill = theme.CARD

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.headline = Text(self, 54, theme.GREEN, bold=True)
        self.total = Text(self, 120, bold=True)
        self.wrong_item = WrongItemButton(self)
        self._tile = Tile(self)
        self._badge = IconBadge(self)
        self._calculation = Text(self, 30, theme.SOFT_INK)

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        localizer = context.localizer
        tr = localizer.tr
        if view.receipt is None:
            return Prompt()
        if view.receipt.result is PrintResult.UNKNOWN:
            self.headline.set(localizer.notice(Notice.PRINT_UNKNOWN), theme.DEEP_AMBER)
            self._badge.set("warning", theme.DEEP_AMBER, theme.AMBER)
        else:
            self.headline.set(tr("Take your label"), theme.GREEN)
            self._badge.set("check", theme.CARD, theme.GREEN)
        sale = view.receipt.sale
        sold = Offer(load_seq=view.load_seq, sale_seq=sale.sale_seq, product=sale.product, count=sale.quote.count)
        self._tile.present(context, sold, replace(offer_content(context, sold), has_total_line=False))
        self._calculation.set(localizer.calculation(sale.product, sale.quote))
        self.total.set(localizer.money(sale.quote.total))
        self.wrong_item.present(context, tr("Wrong item"))
        return Prompt(tr("Thank you!"), tr("Please take your goods off the scale.") if view.is_loaded else "")

    def arrange(self, box: QRect) -> None:
        gap = self.px(10)
        room = inset(box, self.px(20), self.px(14))
        if is_upright(box):
            tile, text = split_rows(centred(room, room.width(), self.px(900)), 1.0, 1.3, gap=2 * gap)
            self._tile.setGeometry(centred(tile, self.px(600), self.px(280)))
        else:
            tile, text = split_columns(centred(room, self.px(1080), room.height()), self.px(310), 1.0, gap=3 * gap)
            self._tile.setGeometry(centred(tile, tile.width(), self.px(440)))
        badge_height = self.px(84) if text.height() > self.px(400) else 0
        *lines, button = split_rows(text, badge_height, 1.0, 1.6, 0.6, theme.touch_size(self), gap=gap // 2)
        place((self._badge, self.headline, self.total, self._calculation), lines)
        self.wrong_item.setGeometry(centred(button, self.px(340), button.height()))
