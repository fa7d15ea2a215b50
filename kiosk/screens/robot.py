"""Robots that use the screens only as a person could, for the demo's shoppers, the tests and the benchmarks."""

import time
from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.shopper.screen import ShopperScreen
from kiosk.screens.shopper.tile import Tile
from kiosk.screens.widgets.buttons import Keyboard, Touchable
from kiosk.screens.widgets.images import is_loading_pictures
from kiosk.selling.view import View

WAIT_TIMEOUT = 20.0


class ScreenRobot:
    """Reads and taps any screen. It runs Qt's event loop itself while it waits."""

    def __init__(self, surface: QWidget) -> None:
        self.surface = surface

    @property
    def texts(self) -> list[str]:
        """Every text that can be read now."""
        visible = [widget for widget in self.surface.findChildren(QWidget) if widget.isVisible()]
        return [widget.accessibleName() for widget in visible if widget.accessibleName()]

    def until(self, condition: Callable[[], object], seconds: float = WAIT_TIMEOUT) -> None:
        """Process events until the condition holds. Raise TimeoutError if it does not in time."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # as a running event loop does
            if condition():
                return
            time.sleep(0.002)
        raise TimeoutError(f"the screen is stuck, showing {self.texts}")

    def wait_for_paint(self) -> None:
        """Wait until the screen is painted, with its pictures."""
        self.until(lambda: not is_loading_pictures())
        QApplication.processEvents()

    def tap(self, widget: Touchable) -> None:
        """Tap a widget as soon as it takes a touch. Raise RuntimeError if it is hidden or disabled."""
        if not (widget.isVisible() and widget.isEnabled()):
            raise RuntimeError(f'"{widget.accessibleName()}" cannot be tapped now')
        if not widget.accepts_touch():
            self.until(widget.accepts_touch)
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
        QApplication.processEvents()

    def type(self, keys: Keyboard, text: str) -> None:
        """Tap a text's characters on a keypad or keyboard."""
        for character in text:
            self.tap(keys.keys[character])


class ShopperRobot(ScreenRobot):
    """Uses the shopper's screen."""

    def __init__(self, screen: ShopperScreen) -> None:
        super().__init__(screen)
        self.screen = screen

    def wait(self, until: Callable[[View], object], seconds: float = WAIT_TIMEOUT) -> View:
        """Wait until the screen's view meets a condition, and return that view."""
        self.until(lambda: self.screen.view and until(self.screen.view), seconds)
        assert self.screen.view
        return self.screen.view

    def go(self, key: BarKey) -> None:
        """Tap one of the buttons in the bar at the bottom."""
        self.tap(self.screen.bar.buttons[key])

    def tile_of(self, code: str) -> Tile | None:
        """Return a product's tile, if one can be tapped on the present page."""
        for tile in self.screen.page.findChildren(Tile):
            if tile.isVisible() and tile.isEnabled() and tile.offer and tile.offer.product.code == code:
                return tile
        return None

    def kind_tile_of(self, code: str) -> Tile | None:
        """Return the tile on the present page that opens into a list with this product, if there is one."""
        for tile in self.screen.page.findChildren(Tile):
            if tile.isVisible() and tile.kind and code in tile.kind.codes:
                return tile
        return None

    def key_in(self, code: str) -> None:
        """Open the number page and type a product's code, without confirming it."""
        self.go(BarKey.NUMBER)
        self.type(self.screen.number.keypad, code)

    def choose(self, code: str, count: int = 1) -> None:
        """Choose a product by its tile, or by its number if no tile shows. Give the count if it is asked for."""
        screen = self.screen
        if not self._tap_tiles(code):
            self.key_in(code)
            self.tap(screen.number.confirm)
        if screen.page is screen.count:
            self.type(screen.count.keypad, str(count))
            self.tap(screen.count.confirm)

    def _tap_tiles(self, code: str) -> bool:
        """Tap a product's tile, opening its kind's first if need be. Return whether the product was found."""
        screen = self.screen
        kind_tile = self.kind_tile_of(code)
        if kind_tile:
            self.tap(kind_tile)
        next_page = screen.kind.scroller.next
        while not self.tile_of(code) and next_page.isVisible() and next_page.isEnabled():
            self.tap(next_page)
        tile = self.tile_of(code)
        if tile:
            self.tap(tile)
        return tile is not None
