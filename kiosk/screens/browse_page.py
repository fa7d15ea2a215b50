"""Every product, by category and page."""

from collections.abc import Callable, Mapping
from functools import partial
from math import ceil

from PySide6.QtWidgets import QWidget

from kiosk.screens import theme
from kiosk.screens.context import Choose, Context
from kiosk.screens.tile import TileGrid
from kiosk.screens.widgets import Button, Text, column, row
from kiosk.selling.product import Product

CATEGORY_BUTTONS = 3


class BrowsePage(QWidget):
    def __init__(self, choose: Choose, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._redraw = redraw
        self._sorted_from: tuple[Mapping[str, Product], str] | None = None
        self._products: list[Product] = []
        self._categories: list[str] = []
        self.reset()

        self.grid = TileGrid(3, 3, choose)
        self.categories = [Button(partial(self._pick, slot)) for slot in range(CATEGORY_BUTTONS)]
        for button in self.categories:
            button.setCheckable(True)
        self.more_categories = Button(self._next_categories, "…")
        self.previous = Button(partial(self._turn, -1), "‹", "key")
        self.next = Button(partial(self._turn, 1), "›", "key")
        self._page_number = Text(0.34, theme.SOFT_INK)
        bar = row(
            *((button, 22) for button in self.categories),
            (self.more_categories, 8),
            (self.previous, 9),
            (self._page_number, 8),
            (self.next, 9),
            gap=8,
        )
        self.setLayout(column((self.grid, 1), (bar, 0)))

    def reset(self) -> None:
        self._category: str | None = None
        self._first_category = 0
        self._page = 0

    def present(self, context: Context) -> None:
        view, wording = context.view, context.wording
        if self._sorted_from != (view.products, wording.language):
            self._sorted_from = view.products, wording.language
            self._products = sorted(view.products.values(), key=lambda each: wording.names(each)[0].casefold())
            self._categories = list(dict.fromkeys(each.category for each in view.products.values() if each.category))
        if self._category not in self._categories:
            self._category = None

        shown = self._categories[self._first_category :]
        for slot, button in enumerate(self.categories):
            button.setVisible(slot < len(shown))
            if slot < len(shown):
                button.set(shown[slot])
                button.setChecked(shown[slot] == self._category)
        self.more_categories.setVisible(len(self._categories) > CATEGORY_BUTTONS)

        products = [each for each in self._products if self._category in (None, each.category)]
        size = len(self.grid.tiles)
        pages = max(1, ceil(len(products) / size))
        self._page = min(self._page, pages - 1)
        self.grid.present(context, [view.offer(each) for each in products[self._page * size :][:size]])
        self.previous.setEnabled(self._page > 0)
        self.next.setEnabled(self._page < pages - 1)
        self._page_number.set(f"{self._page + 1}/{pages}")

    def _pick(self, slot: int) -> None:
        picked = self._categories[self._first_category + slot]
        self._category, self._page = None if picked == self._category else picked, 0
        self._redraw()

    def _next_categories(self) -> None:
        following = self._first_category + CATEGORY_BUTTONS
        self._first_category = following if following < len(self._categories) else 0
        self._redraw()

    def _turn(self, pages: int) -> None:
        self._page += pages
        self._redraw()
