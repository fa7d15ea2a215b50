"""The shopper's screen. It shows a View, remembers which page is open, and posts what is tapped."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from hardware.cameras.camera import Frame
from kiosk.screens import theme
from kiosk.screens.browse_page import BrowsePage
from kiosk.screens.context import Context
from kiosk.screens.keypad_pages import CountPage, KeypadPage, NumberPage
from kiosk.screens.message_pages import MessagePage, ReceiptPage
from kiosk.screens.platter_panel import PlatterPanel
from kiosk.screens.tile import TileGrid
from kiosk.screens.widgets import LEFT, Button, Panel, Text, column, restyle, row
from kiosk.selling.events import BagToggled, Event, Offer, Tapped, VoidAsked
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.selling.view import Stage, View
from kiosk.settings import Settings
from kiosk.wording import Wording

ABANDONED_MILLISECONDS = 30_000


class ShopperScreen(QWidget):
    view_changed = Signal(object)  # may be emitted from any thread

    def __init__(
        self,
        settings: Settings,
        post: Callable[[Event], None],
        picture_of: Callable[[Product], Path | None],
        newest_frame: Callable[[], Frame | None],
        language: str | None = None,
    ) -> None:
        super().__init__()
        self.view: View | None = None
        self._settings = settings
        self._post = post
        self._picture_of = picture_of
        self._language = self._first_language = language or settings.store.language
        self._opened: list[QWidget] = []  # pages that the shopper went to, newest last

        self.message = MessagePage()
        self.suggestions = TileGrid(2, 2, self._choose)
        self.browse = BrowsePage(self._choose, self._redraw)
        self.number = NumberPage(self._choose, self._redraw)
        self.count = CountPage(self._choose, self._redraw)
        self.receipt = ReceiptPage(lambda sale_id: post(VoidAsked(sale_id)))
        self.platter = PlatterPanel(newest_frame, lambda: post(BagToggled()))
        self.heading = Text(0.5, bold=True, align=LEFT)
        self.back = Button(self._go_back)
        self.all_products = Button(partial(self._open, self.browse))
        self.by_number = Button(partial(self._open, self.number))
        self.other_language = Button(self._switch_language)
        self._banner = Panel("", row((None, 1), (self.heading, 60), (None, 1), gap=0))
        self._pages = QStackedLayout()
        for page in (self.message, self.suggestions, self.browse, self.number, self.count, self.receipt):
            self._pages.addWidget(page)
        self._lay_out()

        self._abandoned = QTimer(self, interval=ABANDONED_MILLISECONDS, singleShot=True)
        self._abandoned.timeout.connect(self._reset_if_idle)
        self.view_changed.connect(self._show_view, Qt.ConnectionType.QueuedConnection)

    @property
    def page(self) -> QWidget:
        return self._pages.currentWidget() or self.message

    def fill_display(self) -> None:
        self.setGeometry(self.screen().geometry())  # for a session without a window manager
        self.showFullScreen()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setStyleSheet(theme.style_sheet(theme.zoom_of(self)))

    def _lay_out(self) -> None:
        self.setObjectName("kiosk")
        self.setWindowTitle("Greengrocer")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.resize(theme.DESIGN_WIDTH, theme.DESIGN_HEIGHT)
        store_name = Text(0.4, theme.GREEN, bold=True, align=LEFT)
        store_name.set(self._settings.store.name)
        side = column((store_name, 11), (self.platter, 89), (self.other_language, 0))
        ways = row((self.back, 2), (self.all_products, 3), (self.by_number, 3))
        main = column((self._banner, 11), (Panel("", self._pages), 89), (ways, 0))
        self.setLayout(row((Panel("", side), 25), (Panel("", main), 75), margin=22, gap=22))

    def _show_view(self, view: View) -> None:
        before, self.view = self.view, view
        if before and before.shopper != view.shopper:
            self._reset()
        elif before and before.turn != view.turn:
            self._opened.clear()
        self._present()

    def _present(self) -> None:
        if self.view is None:
            return
        view, wording = self.view, Wording(self._settings, self._language)
        context, tr = Context(view, wording, self._picture_of), wording.tr
        blocked = view.stage in (Stage.STOPPED, Stage.PRINTING)
        opened = self._opened[-1] if self._opened and not blocked else None
        heading = ""
        page: QWidget
        if opened is self.count:
            page, heading = self.count, tr("How many?")
            self.count.present(context)
        elif opened is self.number:
            page = self.number
            self.number.present(context)
            heading = tr("No product has this number.") if self.number.hopeless else tr("Enter the product's number")
        elif opened or (view.stage is Stage.CHOOSING and not view.suggestions):
            page, heading = self.browse, tr("Tap your product")
            self.browse.present(context)
        elif view.stage is Stage.CHOOSING:
            page = self.suggestions
            heading = tr("Not sure. Is it one of these?") if view.unsure else tr("Tap your product")
            self.suggestions.present(context, view.suggestions)
        elif view.receipt and not blocked:
            page = self.receipt
            self.receipt.present(context, view.receipt)
        else:
            page = self.message
            self.message.present(context)
        self._pages.setCurrentWidget(page)

        notice = None if view.stage is Stage.STOPPED else view.notice
        self.heading.set(wording.notice(notice) if notice else heading, theme.DEEP_AMBER if notice else theme.INK)
        restyle(self._banner, "notice" if notice else "")
        self.platter.present(context)
        for button, text, shown in (
            (self.back, "‹  " + tr("Back"), opened is not None),
            (self.all_products, tr("All products"), not blocked and page is not self.browse),
            (self.by_number, tr("Enter a number"), not blocked and page is not self.number),
        ):
            button.set(text)
            button.setVisible(shown)
        restyle(self.all_products, "main" if view.unsure and page is self.suggestions else "")
        other = self._other_language()
        self.other_language.set(Wording(self._settings, other or self._language).tr("English"))
        self.other_language.setVisible(bool(other))

    def _redraw(self) -> None:
        """After a tap that changed only the screen."""
        self._abandoned.start()
        self._present()

    def _choose(self, offer: Offer) -> None:
        if offer.product.per is Per.EACH and offer.count is None:
            self.count.product = offer.product
            self._open(self.count)
        else:
            self._post(Tapped(offer, self._language))

    def _open(self, page: QWidget) -> None:
        if isinstance(page, KeypadPage):
            page.open()
        self._opened = [*(each for each in self._opened if each not in (page, self.count)), page]
        self._redraw()

    def _go_back(self) -> None:
        del self._opened[-1:]
        self._redraw()

    def _other_language(self) -> str:
        store = self._settings.store
        return store.second_language if self._language == store.language else store.language

    def _switch_language(self) -> None:
        self._language = self._other_language()
        self._redraw()

    def _reset(self) -> None:
        self._language = self._first_language
        self._opened.clear()
        self.browse.reset()

    def _reset_if_idle(self) -> None:
        if self.view and self.view.stage is Stage.IDLE:
            self._reset()
            self._present()
