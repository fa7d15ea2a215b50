"""A finger for scripted shoppers. It uses the screen only as a person could."""

import time
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from kiosk.screens.shopper_screen import ShopperScreen
from kiosk.screens.tile import Tile
from kiosk.selling.view import View

PATIENCE = 20.0


class Robot:
    def __init__(self, screen: ShopperScreen) -> None:
        self.screen = screen

    def wait(self, until: Callable[[View], object], seconds: float = PATIENCE) -> View:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            QApplication.processEvents()
            if (view := self.screen.view) and until(view):
                return view
            time.sleep(0.002)
        raise TimeoutError(f"the kiosk is stuck, showing {self.texts}")

    @property
    def texts(self) -> list[str]:
        """All that can be read now."""
        widgets = self.screen.findChildren(QWidget)
        return [each.accessibleName() for each in widgets if each.isVisible() and each.accessibleName()]

    def tap(self, widget: QWidget) -> None:
        if not (widget.isVisible() and widget.isEnabled()):
            raise RuntimeError(f"{widget} cannot be tapped now")
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
        QApplication.processEvents()

    def tile_of(self, code: str) -> Tile | None:
        tiles = (tile for tile in self.screen.page.findChildren(Tile) if tile.isVisible())
        return next((tile for tile in tiles if tile.offer and tile.offer.product.code == code), None)

    def key_in(self, code: str) -> None:
        self.tap(self.screen.by_number)
        for digit in code:
            self.tap(self.screen.number.keys[digit])

    def choose(self, code: str, count: int = 1) -> None:
        """Taps the product's tile; if none shows, keys its number."""
        screen = self.screen
        if tile := self.tile_of(code):
            self.tap(tile)
        else:
            self.key_in(code)
            self.tap(screen.number.confirm)
        if screen.page is screen.count:
            for digit in str(count):
                self.tap(screen.count.keys[digit])
            self.tap(screen.count.confirm)
