"""The base of pages that list products, and the page that picks one."""

from collections.abc import Callable
from functools import partial
from typing import Generic

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.screens.staff.common_pages import HALF_WIDTH, ChoicePage, ListItem, ListRow
from kiosk.screens.staff.navigator import Navigator, StaffPage
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import place, split_columns, split_rows
from kiosk.screens.widgets.buttons import CARET, ERASE, Button, ButtonStyle, Keyboard
from kiosk.screens.widgets.scroller import Cell, Scroller
from kiosk.selling.product import Product

MAX_QUERY_LENGTH = 30
_SEARCH_KEYS = ("1234567890", "qwertyuiop", "asdfghjkl", f"zxcvbnm {ERASE}{ERASE}")


class ProductList(StaffPage, Generic[Cell]):
    """A list of products that staff narrow by category or by typing. A subclass fills its rows."""

    def __init__(self, navigator: Navigator, make_row: Callable[[QWidget], Cell], row_width: int) -> None:
        super().__init__(navigator)
        self.rows = Scroller(self, make_row, row_width, 68)
        self.search = Button(self, self._toggle_keyboard, "search", size=24)
        self.categories = Button(self, self._choose_category, "grid", size=24)
        self.keyboard = Keyboard(self, navigator.type_character, 28)
        self.keyboard.set(_SEARCH_KEYS)
        self.keyboard.hide()
        self._query = ""
        self._category: str | None = None

    def refresh(self) -> None:
        tr = self.localizer.tr
        if not self.keyboard.isHidden():
            self.search.set(f"{self._query}{CARET}", ButtonStyle.SELECTED)
        elif self._query:
            self.search.set(self._query, ButtonStyle.SELECTED)
        else:
            self.search.set(tr("Search"), ButtonStyle.PLAIN)
        self.categories.set(
            self._category or tr("All categories"), ButtonStyle.SELECTED if self._category else ButtonStyle.PLAIN
        )
        self.keyboard.translate(self.localizer)

    def matching_codes(self) -> list[str]:
        return self.session.snapshot.find(self._query, self._category)

    def product_item(self, product: Product, on_tap: Callable[[], object]) -> ListItem:
        """Return the list item that shows a product's picture, names and code."""
        remarks = [product.code]
        if product.second_name:
            remarks.append(product.second_name)
        if not product.on_sale:
            remarks.append(self.localizer.tr("off sale"))
        picture = self.session.snapshot.index.pictures.get(product.code)
        return ListItem(product.name, on_tap=on_tap, remark=" · ".join(remarks), picture=picture, is_product=True)

    def on_character(self, character: str) -> None:
        if character == ERASE:
            self._query = self._query[:-1]
        else:
            self._query = (self._query + character).lstrip()[:MAX_QUERY_LENGTH]
        self.rows.scroll_to_top()
        self.navigator.redraw()

    def on_enter(self) -> bool:
        return False

    def lay_out(self, box: QRect) -> None:
        gap = self.px(10)
        keyboard_height = 0 if self.keyboard.isHidden() else len(_SEARCH_KEYS) * theme.touch_size(self, 64) + 12
        bar, rows, keyboard = split_rows(box, theme.touch_size(self, 64), 1.0, keyboard_height, gap=gap)
        place((self.search, self.categories), split_columns(bar, 1.0, 1.0, gap=gap))
        self.keyboard.setGeometry(keyboard)
        self.rows.setGeometry(rows)

    def _toggle_keyboard(self) -> None:
        if self.keyboard.isHidden():
            self.keyboard.show()
        else:
            self.keyboard.hide()
            self._query = ""
        self.arrange(self.rect())
        self.navigator.redraw()

    def _choose_category(self) -> None:
        def choose(category: str | None) -> None:
            self._category = category
            self.rows.scroll_to_top()

        tr = self.localizer.tr
        options = [ListItem(tr("All categories"), on_tap=partial(choose, None))]
        for category in self.session.snapshot.index.categories:
            options.append(ListItem(category, on_tap=partial(choose, category)))
        self.navigator.open(ChoicePage(self.navigator, tr("Category"), options))


class ProductPicker(ProductList[ListRow]):
    """Lets staff pick one product, among those whose code passes `only`. It closes before `on_picked` is called."""

    def __init__(
        self,
        navigator: Navigator,
        title: str,
        on_picked: Callable[[Product], object],
        only: Callable[[str], bool] = lambda code: True,
    ) -> None:
        super().__init__(navigator, ListRow, HALF_WIDTH)
        self.title = title
        self._on_picked = on_picked
        self._only = only

    def refresh(self) -> None:
        super().refresh()
        products = self.session.snapshot.products
        codes = [code for code in self.matching_codes() if self._only(code)]

        def bind(row: ListRow, index: int) -> None:
            product = products[codes[index]]
            row.set(self.product_item(product, partial(self._pick, product)))

        self.rows.show_items(self.localizer, len(codes), bind)
        self.note = "" if codes else self.localizer.tr("Nothing was found.")

    def _pick(self, product: Product) -> None:
        self.navigator.close_then(partial(self._on_picked, product))
