"""The shopper's screen. It shows a View, remembers which page is open, and posts what is tapped."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent

from hardware.cameras.camera import Frame
from kiosk.i18n import Localizer
from kiosk.screens.shopper.bars import BarKey, ButtonBar, Header
from kiosk.screens.shopper.camera_pages import MixedPage, QuestionPage, SuggestionsPage
from kiosk.screens.shopper.keypad_pages import CountPage, NumberPage, StickerPage
from kiosk.screens.shopper.list_pages import BrowsePage, LookAlikesPage, SearchPage
from kiosk.screens.shopper.message_pages import InvitationPage, MessagePage, ReceiptPage
from kiosk.screens.shopper.option_pages import ContainerPage, ContainerQuestionPage, LanguagePage
from kiosk.screens.shopper.page import CatalogSource, PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.widgets.boxes import inset, place, split_rows
from kiosk.screens.widgets.buttons import ERASE, Touchable
from kiosk.screens.widgets.screen import Screen
from kiosk.selling.events import BagToggled, Event, Offer, QuestionDismissed, StaffCalled, Tapped
from kiosk.selling.units import Per
from kiosk.selling.view import Stage, View
from kiosk.settings.schema import Settings

ABANDONED = 30.0  # seconds without a touch or goods
LEFT_OPEN = 10.0  # a page untouched for this long does not hide the next goods' suggestions


class ShopperScreen(Screen):
    view_changed = Signal(object)  # may be emitted from any thread
    staff_requested = Signal()
    staff_alert_changed = Signal(bool)  # they have an alert; from any thread

    def __init__(
        self,
        settings: Settings,
        post: Callable[[Event], None],
        catalog: CatalogSource,
        newest_frame: Callable[[], Frame | None] | None,
        language: str | None = None,
    ) -> None:
        super().__init__()
        self.view: View | None = None
        self.language = self._first_language = language or settings.store.language
        self.is_lowered = False
        self._settings, self._post, self._catalog = settings, post, catalog
        self._opened: list[ShopperPage] = []  # pages that the shopper went to, newest last
        self._touched_at = 0.0
        self._has_begun = False  # the next shopper, while the last one's receipt still shows

        act = PageCallbacks(post, self._choose, self._show_look_alikes, self._speak, self.go_back, self._redraw)
        self.header = Header(self, newest_frame or (lambda: None), bool(newest_frame), self.staff_requested.emit)
        self.invitation, self.receipt = InvitationPage(self, act), ReceiptPage(self, act)
        self.message = MessagePage(self, act, newest_frame or (lambda: None))
        self.suggestions, self.question = SuggestionsPage(self, act), QuestionPage(self, act)
        self.mixed = MixedPage(self, act)
        self.browse, self.search = BrowsePage(self, act), SearchPage(self, act)
        self.look_alikes = LookAlikesPage(self, act)
        self.number, self.count, self.sticker = NumberPage(self, act), CountPage(self, act), StickerPage(self, act)
        self.container = ContainerPage(self, act, partial(self._open, self.sticker))
        self.container_question = ContainerQuestionPage(self, act)
        self.languages = LanguagePage(self, act, settings.shopper_languages)
        self._page: ShopperPage = self.message
        self._ways = {BarKey.BROWSE: self.browse, BarKey.SEARCH: self.search, BarKey.NUMBER: self.number}
        self._ways |= {BarKey.CONTAINER: self.container} if settings.scale.heaviest_container else {}
        self._ways |= {BarKey.LANGUAGE: self.languages} if settings.shopper_languages[1:] else {}
        ways: dict[BarKey, Callable[[], object]] = {way: partial(self._go, page) for way, page in self._ways.items()}
        ways |= {BarKey.BAG: lambda: post(BagToggled())} if settings.scale.bag else {}
        self.bar = ButtonBar(
            self, ways | {BarKey.BACK: self.go_back, BarKey.LOWER: self._toggle_reach, BarKey.CALL: self._call}
        )

        self._abandoned = QTimer(self, singleShot=True)
        self._abandoned.timeout.connect(self._reset_if_abandoned)
        self.view_changed.connect(self._show_view, Qt.ConnectionType.QueuedConnection)
        self.staff_alert_changed.connect(self.header.mark_lock, Qt.ConnectionType.QueuedConnection)

    @property
    def page(self) -> ShopperPage:
        return self._page

    @property
    def is_in_use(self) -> bool:
        return time.monotonic() - self._touched_at < LEFT_OPEN

    def arrange(self, box: QRect) -> None:
        self.bar.rows = 2 if box.height() > box.width() else 1
        margin, gap = self.px(10 if self.is_lowered else 16), self.px(8 if self.is_lowered else 14)
        bar = self.bar.rows * (max(72, self.px(84)) + self.px(8)) - self.px(8)
        header = box.height() // 2 - margin - gap if self.is_lowered else self.px(300 if self.bar.rows == 2 else 144)
        top, middle, bottom = split_rows(inset(box, margin), header, 1.0, bar, gap=gap)
        place((self.header, self.bar), (top, bottom))
        for page in self.findChildren(ShopperPage):
            page.setGeometry(middle)
        self._present()

    def on_character(self, character: str) -> None:
        if not self._page.type(character) and character not in (ERASE, " "):
            page = self.number if character.isdecimal() else self.search
            self._go(page)
            page.type(character)

    def on_enter(self) -> bool:
        return self._page.enter()

    def go_back(self) -> None:
        if self._opened:
            self._opened.pop()
        elif self._page is self.question:
            self._post(QuestionDismissed())
        self._redraw()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        number = event.key() - Qt.Key.Key_F1
        if 0 <= number < len(tiles := self.suggestions.tiles):
            if tiles[number].isVisible() and tiles[number].accepts_touch() and not event.isAutoRepeat():
                tiles[number].click()
        else:
            super().keyPressEvent(event)

    def _show_view(self, view: View) -> None:
        before, self.view = self.view or view, view
        is_sold = view.stage is Stage.DONE and (before.stage is not Stage.DONE or view.sale_seq != before.sale_seq)
        if before.shopper_seq != view.shopper_seq:
            if not self._has_begun:
                self._reset()
            self._has_begun = False
        elif is_sold or (view.question and view.question != before.question) or (view.mixed and not before.mixed):
            self._opened.clear()
        elif _tare_of(view) != _tare_of(before):
            self._opened = [page for page in self._opened if page not in (self.container, self.sticker)]
        if view.is_loaded != before.is_loaded:
            Touchable.forget_last_tap()
            self._abandoned.start(round(1000 * ABANDONED))
            if view.is_loaded and not self.is_in_use and self.container not in self._opened:
                self._opened.clear()
        self._present()

    def _page_for(self, view: View) -> ShopperPage:
        if view.stage is Stage.PRINTING:
            return self._page  # mostly for an instant
        if self._opened and (view.allows_choosing or self._opened[-1] is self.languages):
            return self._opened[-1]
        pages = {
            Stage.IDLE: self.invitation,
            Stage.CHOOSING: self.suggestions if view.suggestions else self.browse,
            Stage.ASKING: self.question,
            Stage.CHECKING_CONTAINER: self.container_question,
            Stage.MIXED: self.mixed,
            Stage.DONE: self.receipt,
        }
        return pages.get(view.stage, self.message)

    def _present(self) -> None:
        if (view := self.view) is None:
            return
        catalog, page = self._catalog, self._page_for(view)
        context = PageContext(view, Localizer(self._settings, self.language), catalog.showcase, catalog.picture_of)
        prompt = Prompt() if view.stage is Stage.PRINTING else page.present(context)
        if page is not self._page or page.isHidden():
            if self.focusWidget() is not self:
                self.setFocus()
            self._page.hide()
            self._page = page
            page.show()
            prompt = page.present(context)  # now that it has its size
        self.header.present(context, prompt, page in self._opened)
        opened = next((way for way, each in self._ways.items() if each is page), None)
        self.bar.present(context, opened, page in self._opened or page is self.question, self.is_lowered)

    def _redraw(self) -> None:
        self._touched_at = time.monotonic()
        self._abandoned.start(round(1000 * ABANDONED))
        if self.view and self.view.stage is Stage.DONE and not self.view.is_loaded:
            self._has_begun = True
        self._present()

    def _choose(self, offer: Offer) -> None:
        if offer.product.per is Per.EACH and offer.count is None:
            self.count.code = offer.product.code
            self._open(self.count)
        else:
            self._has_begun = False
            self._post(Tapped(offer, self.language))

    def _go(self, page: ShopperPage) -> None:
        """By the bar. From there, Back leads to the start; only the language returns to where the shopper was."""
        if page is not self.languages:
            self._opened.clear()
        self._open(page)

    def _open(self, page: ShopperPage) -> None:
        page.open()
        self._opened = [*(each for each in self._opened if each is not page), page]
        self._redraw()

    def _show_look_alikes(self, code: str) -> None:
        self.look_alikes.code = code
        self._open(self.look_alikes)

    def _speak(self, language: str) -> None:
        self.language = language
        self.go_back()

    def _toggle_reach(self) -> None:
        self.is_lowered = not self.is_lowered
        self.arrange(self.rect())
        self._abandoned.start(round(1000 * ABANDONED))

    def _call(self) -> None:
        self._post(StaffCalled(not (self.view and self.view.calling)))

    def _reset(self) -> None:
        """Not the reach: a shopper in a wheelchair may have more to weigh, and it hinders nobody."""
        self.language = self._first_language
        self._opened.clear()
        self.browse.open()

    def _reset_if_abandoned(self) -> None:
        if self.view and not self.view.is_loaded:
            self._reset()
            self.is_lowered = False
            self.arrange(self.rect())


def _tare_of(view: View) -> tuple[object, ...]:
    return view.container_grams, view.in_bag, view.has_sticker
