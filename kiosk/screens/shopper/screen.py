"""The shopper's screen. It shows a `View`, remembers which page is open, and posts what is tapped.

The view's stage decides the page, unless the shopper has opened another by a tap. Those pages form a stack, which
*Back* pops. The stack and the language are all that the screen remembers of a shopper.
"""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent

from hardware.cameras.camera import Frame
from kiosk.i18n import Localizer
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.screens.shopper.bars import BarKey, ButtonBar, Header
from kiosk.screens.shopper.input_pages import (
    ContainerPage,
    ContainerQuestionPage,
    CountPage,
    LanguagePage,
    NumberPage,
    StickerPage,
)
from kiosk.screens.shopper.message_pages import InvitationPage, MessagePage, MixedPage, ReceiptPage
from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.shopper.product_pages import (
    BrowsePage,
    ChoiceQuestionPage,
    KindPage,
    SearchPage,
    SuggestionsPage,
)
from kiosk.screens.shopper.tile import Tile, has_pressed_tile
from kiosk.screens.widgets.boxes import inset, place, split_rows
from kiosk.screens.widgets.buttons import ERASE, Touchable
from kiosk.screens.widgets.screen import Screen
from kiosk.selling.events import BagToggled, Event, Offer, QuestionDismissed, StaffCalled, Tapped
from kiosk.selling.state import MAX_TILES
from kiosk.selling.units import Per
from kiosk.selling.view import Stage, Suggestion, View
from kiosk.settings.schema import Settings

IDLE_TIMEOUT = 30.0  # seconds without a touch or goods, after which the screen starts afresh
IN_USE_TIMEOUT = 10.0  # a page that is untouched for this long does not hide the next goods' suggestions
RELEASE_POLL_INTERVAL = 0.05  # between redraws while a finger holds up a tile's change

_CONFIRM_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)


class ShopperScreen(Screen):
    """The header, one page and the button bar. Other threads reach it only through its signals."""

    view_changed = Signal(object)  # with the new `View`; may be emitted from any thread
    staff_alert_changed = Signal(bool)  # whether staff have an alert; may be emitted from any thread
    staff_requested = Signal()  # the lock was tapped

    def __init__(
        self,
        settings: Settings,
        post: Callable[[Event], None],
        catalog: CatalogWatcher,
        newest_frame: Callable[[], Frame | None] | None,
        language: str | None = None,
    ) -> None:
        super().__init__()
        self._settings = settings
        self._post = post
        self._catalog = catalog
        self._default_language = language or settings.store.language
        self.language = self._default_language
        self.view: View | None = None
        self.is_lowered = False
        self._page_stack: list[ShopperPage] = []  # the pages that the shopper has opened, newest last
        self._is_page_opened = False  # the shopper went to the page that is shown by a tap
        self._touched_at = 0.0
        self._has_next_shopper_begun = False  # while the last one's receipt still shows

        has_camera = newest_frame is not None
        newest_frame = newest_frame or (lambda: None)
        callbacks = PageCallbacks(
            post=post,
            choose=self._choose,
            open_kind=self._open_kind,
            set_language=self._set_language,
            redraw=self._on_touch,
        )
        self.header = Header(self, newest_frame, has_camera, on_lock=self.staff_requested.emit)
        self.invitation = InvitationPage(self, callbacks)
        self.receipt = ReceiptPage(self, callbacks)
        self.message = MessagePage(self, callbacks, newest_frame)
        self.suggestions = SuggestionsPage(self, callbacks)
        self.question = ChoiceQuestionPage(self, callbacks)
        self.mixed = MixedPage(self, callbacks)
        self.browse = BrowsePage(self, callbacks)
        self.search = SearchPage(self, callbacks)
        self.kind = KindPage(self, callbacks)
        self.number = NumberPage(self, callbacks)
        self.count = CountPage(self, callbacks)
        self.sticker = StickerPage(self, callbacks)
        self.container = ContainerPage(self, callbacks, open_sticker_page=partial(self.open_page, self.sticker))
        self.container_question = ContainerQuestionPage(self, callbacks)
        self.languages = LanguagePage(self, callbacks, settings.shopper_languages)
        self._page: ShopperPage = self.message
        self._key_of_page: dict[ShopperPage, BarKey] = {
            self.browse: BarKey.BROWSE,
            self.search: BarKey.SEARCH,
            self.number: BarKey.NUMBER,
            self.container: BarKey.CONTAINER,
            self.languages: BarKey.LANGUAGE,
        }
        self.bar = ButtonBar(self, self._bar_actions())

        self._idle_timer = QTimer(self, singleShot=True)
        self._idle_timer.timeout.connect(self._on_idle_timeout)
        self._release_timer = QTimer(self, singleShot=True, interval=round(1000 * RELEASE_POLL_INTERVAL))
        self._release_timer.timeout.connect(self._present)
        self.view_changed.connect(self._on_view_changed, Qt.ConnectionType.QueuedConnection)
        self.staff_alert_changed.connect(self.header.show_staff_alert, Qt.ConnectionType.QueuedConnection)

    @property
    def page(self) -> ShopperPage:
        return self._page

    @property
    def is_in_use(self) -> bool:
        """Whether somebody has touched the screen lately."""
        return time.monotonic() - self._touched_at < IN_USE_TIMEOUT

    def arrange(self, box: QRect) -> None:
        is_portrait = box.height() > box.width()
        self.bar.rows = 2 if is_portrait else 1
        row_gap = self.px(8)
        bar_height = self.bar.rows * (max(72, self.px(84)) + row_gap) - row_gap
        if self.is_lowered:  # the header takes the upper half, so all that is tapped is in the lower
            margin = self.px(10)
            gap = self.px(8)
            header_height = box.height() // 2 - margin - gap
        else:
            margin = self.px(16)
            gap = self.px(14)
            header_height = self.px(300 if is_portrait else 144)
        top, middle, bottom = split_rows(inset(box, margin), header_height, 1.0, bar_height, gap=gap)
        place((self.header, self.bar), (top, bottom))
        for page in self.findChildren(ShopperPage):
            page.setGeometry(middle)
        self._present()

    # --- Following the view ---

    def _on_view_changed(self, view: View) -> None:
        previous = self.view or view
        self.view = view
        if view.shopper_seq != previous.shopper_seq:
            if not self._has_next_shopper_begun:
                self._reset_for_next_shopper()
            self._has_next_shopper_begun = False
        elif _needs_attention(previous, view):
            self._page_stack.clear()
        elif _packaging_of(view) != _packaging_of(previous):  # the pages that set it have done their job
            self._page_stack = [page for page in self._page_stack if page not in (self.container, self.sticker)]
        if view.is_loaded != previous.is_loaded:
            Touchable.forget_last_tap()
            self._restart_idle_timer()
            if view.is_loaded and not self.is_in_use and self.container not in self._page_stack:
                self._page_stack.clear()
        self._present()

    def _present(self) -> None:
        """Show the page that the view and the stack call for, and bring it, the header and the bar up to date."""
        view = self.view
        if view is None:
            return
        context = PageContext(
            view=view,
            localizer=Localizer(self._settings, self.language),
            catalog=self._catalog.shopper_catalog,
            picture_of=self._catalog.picture_of,
        )
        page = self._page_for(view)
        is_cameras_doing = self._is_switched_by_camera(page)
        if has_pressed_tile(self._page):
            self._release_timer.start()
            if is_cameras_doing:
                page = self._page
        prompt = Prompt() if view.stage is Stage.PRINTING else page.present(context)
        if page is not self._page or page.isHidden():
            self._switch_to(page)
            prompt = page.present(context)  # again, now that it has its size
            if is_cameras_doing:
                _mark_changed(page)
        self._is_page_opened = page in self._page_stack
        self.header.present(context, prompt, self._is_page_opened)
        self.bar.present(
            context,
            open_key=BarKey.BACK if page is self.kind else self._key_of_page.get(page),  # lit, as the way out
            can_go_back=self._is_page_opened or page is self.question,
            is_lowered=self.is_lowered,
        )

    def _page_for(self, view: View) -> ShopperPage:
        if view.stage is Stage.PRINTING:
            return self._page  # the page stays, as printing mostly takes an instant
        if self._page_stack and (view.allows_choosing or self._page_stack[-1] is self.languages):
            return self._page_stack[-1]
        pages = {
            Stage.IDLE: self.invitation,
            Stage.CHOOSING: self.suggestions if view.suggestions else self.browse,
            Stage.ASKING: self.question,
            Stage.CHECKING_CONTAINER: self.container_question,
            Stage.MIXED: self.mixed,
            Stage.DONE: self.receipt,
        }
        return pages.get(view.stage, self.message)

    def _is_switched_by_camera(self, page: ShopperPage) -> bool:
        """Return whether this page would swap the suggestions for all products, or the reverse, without a tap."""
        is_by_tap = self._is_page_opened or page in self._page_stack
        return {page, self._page} == {self.suggestions, self.browse} and not is_by_tap

    def _switch_to(self, page: ShopperPage) -> None:
        if self.focusWidget() is not self:
            self.setFocus()
        self._page.hide()
        self._page = page
        page.show()

    # --- Taps ---

    def open_page(self, page: ShopperPage) -> None:
        """Show a page afresh, on top of those that are open."""
        page.reset()
        if page in self._page_stack:
            self._page_stack.remove(page)
        self._page_stack.append(page)
        self._on_touch()

    def go_back(self) -> None:
        if self._page_stack:
            self._page_stack.pop()
        elif self._page is self.question:
            self._post(QuestionDismissed())
        self._on_touch()

    def _bar_actions(self) -> dict[BarKey, Callable[[], object]]:
        """Return what each button of the bar does, leaving out those that the settings have no use for."""
        actions: dict[BarKey, Callable[[], object]] = {
            BarKey.BACK: self.go_back,
            BarKey.BAG: lambda: self._post(BagToggled()),
            BarKey.LOWER: self._toggle_lowered,
            BarKey.CALL: self._toggle_call,
        }
        for page, key in self._key_of_page.items():
            actions[key] = partial(self._open_from_bar, page)
        if not self._settings.scale.bag:
            del actions[BarKey.BAG]
        if not self._settings.scale.heaviest_container:
            del actions[BarKey.CONTAINER]
        if len(self._settings.shopper_languages) < 2:
            del actions[BarKey.LANGUAGE]
        return actions

    def _open_from_bar(self, page: ShopperPage) -> None:
        """Open a page so that *Back* leads to the start. Only the language page returns to where the shopper was."""
        if page is not self.languages:
            self._page_stack.clear()
        self.open_page(page)

    def _choose(self, offer: Offer) -> None:
        if offer.product.per is Per.EACH and offer.count is None:
            self.count.code = offer.product.code
            self.open_page(self.count)
        else:
            self._has_next_shopper_begun = False
            self._post(Tapped(offer, self.language))

    def _open_kind(self, kind: Suggestion) -> None:
        self.kind.set_kind(kind)
        self.open_page(self.kind)

    def _set_language(self, language: str) -> None:
        self.language = language
        self.go_back()

    def _toggle_lowered(self) -> None:
        self.is_lowered = not self.is_lowered
        self.arrange(self.rect())
        self._restart_idle_timer()

    def _toggle_call(self) -> None:
        is_calling = self.view is not None and self.view.calling
        self._post(StaffCalled(calling=not is_calling))

    def _on_touch(self) -> None:
        """Note that a shopper is at the screen, and redraw it."""
        self._touched_at = time.monotonic()
        self._restart_idle_timer()
        if self.view and self.view.stage is Stage.DONE and not self.view.is_loaded:
            self._has_next_shopper_begun = True
        self._present()

    # --- The keyboard ---

    def on_character(self, character: str) -> None:
        """Pass a character to the page. If that has no use for it, a digit opens *Number* and a letter *Search*."""
        is_handled = self._page.on_character(character)
        if not is_handled and character not in (ERASE, " "):
            page = self.number if character.isdecimal() else self.search
            self._open_from_bar(page)
            page.on_character(character)

    def on_enter(self) -> bool:
        return self._page.on_enter()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Let F1 to F4 tap the first four tiles. No key taps a tile that has only just changed."""
        index = event.key() - Qt.Key.Key_F1
        focused = self.focusWidget()
        if 0 <= index < MAX_TILES:
            if not event.isAutoRepeat():
                self._tap_tile_by_key(index)
        elif event.key() not in _CONFIRM_KEYS or not isinstance(focused, Tile) or focused.accepts_touch():
            super().keyPressEvent(event)

    def _tap_tile_by_key(self, index: int) -> None:
        page = self._page
        tiles = self.kind.scroller.cells if page is self.kind else self.suggestions.tiles
        if index < len(tiles) and tiles[index].isVisible() and tiles[index].accepts_touch():
            tiles[index].click()
            if self._page is not page:  # so that a key that bounces does not choose from the list that it opened
                _mark_changed(self._page)

    # --- Starting afresh ---

    def _reset_for_next_shopper(self) -> None:
        """Forget the last shopper. A lowered screen stays so: they may have more to weigh, and it hinders nobody."""
        self.language = self._default_language
        self._page_stack.clear()
        self.browse.reset()

    def _restart_idle_timer(self) -> None:
        self._idle_timer.start(round(1000 * IDLE_TIMEOUT))

    def _on_idle_timeout(self) -> None:
        if self.view and not self.view.is_loaded:
            self._reset_for_next_shopper()
            self.is_lowered = False
            self.arrange(self.rect())


def _needs_attention(previous: View, view: View) -> bool:
    """Return whether a new receipt, question or mixed platter must replace whichever page is open."""
    is_new_receipt = view.stage is Stage.DONE and (
        previous.stage is not Stage.DONE or view.sale_seq != previous.sale_seq
    )
    is_new_question = view.question is not None and view.question != previous.question
    is_newly_mixed = view.mixed is not None and previous.mixed is None
    return is_new_receipt or is_new_question or is_newly_mixed


def _mark_changed(page: ShopperPage) -> None:
    """Make a page ignore touches for as long as nobody can have seen it."""
    for widget in page.findChildren(Touchable):
        widget.mark_changed()


def _packaging_of(view: View) -> tuple[object, ...]:
    return view.container_grams, view.in_bag, view.has_sticker
