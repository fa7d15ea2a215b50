"""The pages that list products: by category, by search, and one product's look-alikes."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.shopper.tile import Tile
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import place, split_columns, split_rows
from kiosk.screens.widgets.buttons import CARET, ERASE, Button, ButtonStyle, Keyboard
from kiosk.screens.widgets.display import Text
from kiosk.screens.widgets.scroller import Scroller

LONGEST_QUERY = 30
MOST_CHIPS = 7


class ProductListPage(ShopperPage):
    def __init__(self, parent: QWidget, actions: PageCallbacks, width: int = 370, height: int = 125) -> None:
        super().__init__(parent, actions)
        self.scroller = Scroller(self, partial(Tile, choose=actions.choose), width, height)
        self._listing: tuple[object, Sequence[str]] = None, ()

    def open(self) -> None:
        self.scroller.scroll_to_top()

    def arrange(self, box: QRect) -> None:
        self.scroller.setGeometry(box)

    def wanted(self, context: PageContext) -> Sequence[str]:
        raise NotImplementedError

    def show_products(self, context: PageContext, choice: object) -> int:
        """`choice` is what the shopper has asked for. Returns how many there are."""
        view, before = context.view, self._listing[0]
        key = choice, context.localizer.language, id(context.showcase), id(view.products)
        if key != before:
            self._listing = key, [code for code in self.wanted(context) if code in view.products]
            if self.isVisible() and isinstance(before, tuple) and before[:2] == key[:2]:
                for tile in self.scroller.cells:  # staff have changed the catalog
                    tile.mark_changed()
        codes = self._listing[1]
        self.scroller.show_items(
            context.localizer, len(codes), lambda tile, at: tile.present(context, view.offer(codes[at]))
        )
        return len(codes)


class LookAlikesPage(ProductListPage):
    code = ""

    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions, 300, 330)

    def wanted(self, context: PageContext) -> Sequence[str]:
        return context.showcase.look_alikes.get(self.code, (self.code,))

    def present(self, context: PageContext) -> Prompt:
        self.show_products(context, self.code)
        return Prompt(context.localizer.tr("These look alike. Which is yours?"))


class BrowsePage(ProductListPage):
    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.chips = [Button(self, partial(self._tap_chip, slot), size=24) for slot in range(MOST_CHIPS)]
        self.all_categories = Scroller(self, self._category_button, 300, 84)
        self._category: str | None = None
        self._choosing = False  # among more categories than have chips
        self._on_chips: list[str | None] = []
        self._room_for = MOST_CHIPS

    def open(self) -> None:
        super().open()
        self._category, self._choosing = None, False

    def wanted(self, context: PageContext) -> Sequence[str]:
        return context.showcase.list_codes(context.localizer.prefers_second_name, self._category)

    def present(self, context: PageContext) -> Prompt:
        tr, categories = context.localizer.tr, context.showcase.categories
        self._category = self._category if self._category in categories else None
        on_chips: list[str | None] = [None, *categories] if categories else []
        if len(on_chips) > self._room_for:
            on_chips[self._room_for - 1 :] = [""]
        if on_chips != self._on_chips:
            self._on_chips = on_chips
            self.arrange(self.rect())
        elsewhere = self._choosing or self._category not in on_chips
        for chip, category in zip(self.chips, on_chips, strict=False):
            more = self._category if self._category and self._category not in on_chips else tr("More")
            is_chosen = elsewhere if category == "" else category == self._category and not self._choosing
            caption = tr("All") if category is None else category or more
            chip.set(
                caption, ButtonStyle.SELECTED if is_chosen else ButtonStyle.PLAIN, "down" if category == "" else ""
            )
        self.all_categories.show_items(
            context.localizer, len(categories), lambda button, at: button.set(categories[at])
        )
        self.all_categories.setVisible(self._choosing)
        self.scroller.setVisible(not self._choosing)
        if not self.show_products(context, self._category):
            return Prompt(tr("Nothing is on sale. Please ask our staff."))
        return Prompt(tr("Choose a category") if self._choosing else tr("Tap your product"))

    def arrange(self, box: QRect) -> None:
        self._room_for = min(MOST_CHIPS, max(3, box.width() // self.px(180)))
        bar, rest = split_rows(box, theme.touch_size(self, 66) if self._on_chips else 0, 1.0, gap=self.px(10))
        place(self.chips, split_columns(bar, *[1.0] * len(self._on_chips), gap=self.px(10)))
        for slot, chip in enumerate(self.chips):
            chip.setVisible(slot < len(self._on_chips))
        place((self.scroller, self.all_categories), (rest, rest))

    def _category_button(self, parent: QWidget) -> Button:
        button = Button(parent, lambda: self._pick(button.caption))
        return button

    def _tap_chip(self, slot: int) -> None:
        if (category := self._on_chips[slot]) == "":
            self._choosing = not self._choosing
            self.act.redraw()
        else:
            self._pick(category)

    def _pick(self, category: str | None) -> None:
        self.open()
        self._category = category
        self.act.redraw()


class SearchPage(ProductListPage):
    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.query = ""
        self.keyboard = Keyboard(self, self.type, 32)
        self._nothing = Text(self, 28, theme.SOFT_INK)

    def open(self) -> None:
        super().open()
        self.query = ""

    def type(self, character: str) -> bool:
        self.query = self.query[:-1] if character == ERASE else (self.query + character).lstrip()[:LONGEST_QUERY]
        self.scroller.scroll_to_top()
        self.act.redraw()
        return True

    def wanted(self, context: PageContext) -> Sequence[str]:
        return context.showcase.find_codes(self.query, pinyin_first=context.localizer.language == "zh")

    def present(self, context: PageContext) -> Prompt:
        tr = context.localizer.tr
        first, second, third = tr("qwertyuiop asdfghjkl zxcvbnm").split()
        self.keyboard.set((first, second, third.ljust(8) + 2 * ERASE))
        self.keyboard.translate(context.localizer)
        found = self.show_products(context, self.query)
        self.scroller.setVisible(bool(found))
        self._nothing.setVisible(not found)
        self._nothing.set(tr("Nothing found. Try fewer letters.") if self.query else tr("A few letters are enough."))
        return (
            Prompt(f"{self.query}{CARET}", tr("Tap your product") * bool(found))
            if self.query
            else Prompt(tr("Type its name"))
        )

    def arrange(self, box: QRect) -> None:
        keys = max(3 * theme.MIN_TOUCH_SIZE + 8, min(self.px(250), box.height() * 45 // 100))
        found, keyboard = split_rows(box, 1.0, keys, gap=self.px(10))
        place((self.scroller, self._nothing, self.keyboard), (found, found, keyboard))
