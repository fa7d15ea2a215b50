"""The pages that offer tiles: the camera's suggestions, the question about a choice, and the lists of products."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QRect, QSize
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.shopper.tile import Tile, has_pressed_tile
from kiosk.screens.shopper.tile_content import kind_title, offer_content
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, grid, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import CARET, ERASE, Button, ButtonStyle, Keyboard
from kiosk.screens.widgets.display import Text
from kiosk.screens.widgets.scroller import Scroller
from kiosk.selling.state import MAX_TILES
from kiosk.selling.view import Suggestion

# The width and height of a tile in a list, in pixels. A kind with more products gets smaller ones.
LARGE_TILE = (300, 330)
SMALL_TILE = (370, 125)
SMALLEST_TILE = (300, 104)
MAX_SMALL_TILES = 9
MIN_ROOMY_SIZE = QSize(1200, 450)  # of a page; on a smaller one, the smallest tiles would cut names and prices
MAX_CHIPS = 7
MAX_QUERY_LENGTH = 30


class SuggestionsPage(ShopperPage):
    """Shows the camera's best guesses as large tiles. Each is one product, or a kind that opens into several."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.tiles = [Tile(self, callbacks.choose, callbacks.open_kind) for _slot in range(MAX_TILES)]

    def present(self, context: PageContext) -> Prompt:
        tr = context.localizer.tr
        if not has_pressed_tile(self):  # otherwise all stay, so that none vanishes or shows twice
            self._present_tiles(context)
        if context.view.unsure:
            return Prompt(tr("Not sure. Is it one of these?"), tr("If not, tap Search."))
        return Prompt(tr("Tap your product"))

    def arrange(self, box: QRect) -> None:
        rows = 2 if box.height() > 0.62 * box.width() else 1
        place(self.tiles, grid(box, rows, MAX_TILES // rows, self.px(14)))

    def _present_tiles(self, context: PageContext) -> None:
        suggestions = context.view.suggestions
        for tile, suggestion in zip(self.tiles, suggestions, strict=False):
            is_unchanged = tile.isVisible() and tile.stands_for(suggestion)
            if self.isVisible() and not is_unchanged:
                tile.mark_changed()
            tile.present_suggestion(context, suggestion)
        for index, tile in enumerate(self.tiles):
            tile.setVisible(index < len(suggestions))


class ChoiceQuestionPage(ShopperPage):
    """Asks which it is: the kind that the camera sees, or the much cheaper product that the shopper chose."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.seen = Tile(self, callbacks.choose, callbacks.open_kind)
        self.chosen = Tile(self, callbacks.choose)

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        tr = context.localizer.tr
        if view.question and view.seen_kind:
            if self.isVisible() and not self.seen.stands_for(view.seen_kind):
                self.seen.mark_changed()
            self.seen.present_suggestion(context, view.seen_kind, badge=tr("The camera sees"))
            chosen = view.offer(view.question.chosen, view.question.count)
            self.chosen.present(context, chosen, replace(offer_content(context, chosen), badge=tr("You chose")))
        return Prompt(tr("Just to be sure: which is it?"), tr("You decide."))

    def arrange(self, box: QRect) -> None:
        height = min(box.height(), self.px(560))
        room = centred(box, min(self.px(760), height * 5 // 2), height)
        place((self.seen, self.chosen), split_columns(room, 1.0, 1.0, gap=self.px(24)))


class ProductListPage(ShopperPage):
    """The base of the pages with a scrolling list of tiles. A subclass says which products in `list_codes`."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.scroller = Scroller(self, partial(Tile, choose=callbacks.choose), *SMALL_TILE)
        # The list is worked out again only when the request or the catalog changes, and not at every new weight.
        self._codes: Sequence[str] = ()
        self._request: tuple[Hashable, str] | None = None
        self._catalog_ids: tuple[int, int] | None = None

    def reset(self) -> None:
        self.scroller.scroll_to_top()

    def arrange(self, box: QRect) -> None:
        self.scroller.setGeometry(box)

    def list_codes(self, context: PageContext) -> Sequence[str]:
        """Return the codes of the products to list, in order."""
        raise NotImplementedError

    def show_products(self, context: PageContext, selection: Hashable) -> int:
        """Fill the list and return its length. `selection` is the kind, category or query that the list depends on."""
        view = context.view
        request = (selection, context.localizer.language)
        catalog_ids = (id(context.catalog), id(view.products))
        if request != self._request or catalog_ids != self._catalog_ids:
            self._codes = [code for code in self.list_codes(context) if code in view.products]
            if request == self._request and self.isVisible():  # staff have changed the catalog under the shopper's eyes
                for tile in self.scroller.cells:
                    tile.mark_changed()
            self._request = request
            self._catalog_ids = catalog_ids
        codes = self._codes

        def show_product(tile: Tile, index: int) -> None:
            tile.present(context, view.offer(codes[index]))

        self.scroller.show_items(context.localizer, len(codes), show_product)
        return len(codes)


class KindPage(ProductListPage):
    """Lists the products of a tile that was opened. Their order stays, whatever the camera says later."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self._kind = Suggestion(())

    def set_kind(self, kind: Suggestion) -> None:
        self._kind = kind
        self.arrange(self.rect())

    def arrange(self, box: QRect) -> None:
        super().arrange(box)
        count = len(self._kind.products)
        is_roomy = box.width() >= MIN_ROOMY_SIZE.width() and box.height() >= MIN_ROOMY_SIZE.height()
        if count <= MAX_TILES:
            self.scroller.set_cell_size(*LARGE_TILE)
        elif count > MAX_SMALL_TILES and is_roomy:
            self.scroller.set_cell_size(*SMALLEST_TILE)
        else:
            self.scroller.set_cell_size(*SMALL_TILE)

    def list_codes(self, context: PageContext) -> Sequence[str]:
        return self._kind.codes

    def present(self, context: PageContext) -> Prompt:
        self.show_products(context, self._kind.codes)
        return Prompt(kind_title(context, self._kind), context.localizer.tr("Tap yours, or go back."))


class _Chip(Enum):
    """The chips that are not a category."""

    ALL = auto()
    MORE = auto()  # opens the list of all categories


class BrowsePage(ProductListPage):
    """Lists all products, or those of one category. A row of chips above the list chooses the category."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.chips = [Button(self, partial(self._on_chip_tapped, slot), size=24) for slot in range(MAX_CHIPS)]
        self.all_categories = Scroller(self, self._make_category_button, 300, 84)
        self._category: str | None = None
        self._shows_all_categories = False
        self._chip_values: list[str | _Chip] = []
        self._chip_capacity = MAX_CHIPS  # how many fit at the present width

    def reset(self) -> None:
        super().reset()
        self._category = None
        self._shows_all_categories = False

    def list_codes(self, context: PageContext) -> Sequence[str]:
        return context.catalog.list_codes(context.localizer.prefers_second_name, self._category)

    def present(self, context: PageContext) -> Prompt:
        tr = context.localizer.tr
        categories = context.catalog.categories
        if self._category not in categories:
            self._category = None
        self._present_chips(context)
        self.all_categories.show_items(
            context.localizer, len(categories), lambda button, index: button.set(categories[index])
        )
        self.all_categories.setVisible(self._shows_all_categories)
        self.scroller.setVisible(not self._shows_all_categories)
        product_count = self.show_products(context, self._category)
        if not product_count:
            return Prompt(tr("Nothing is on sale. Please ask our staff."))
        return Prompt(tr("Choose a category") if self._shows_all_categories else tr("Tap your product"))

    def arrange(self, box: QRect) -> None:
        gap = self.px(10)
        chip_count = len(self._chip_values)
        self._chip_capacity = min(MAX_CHIPS, max(3, box.width() // self.px(180)))
        chip_row, rest = split_rows(box, theme.touch_size(self, 66) if chip_count else 0, 1.0, gap=gap)
        place(self.chips, split_columns(chip_row, *[1.0] * chip_count, gap=gap))
        for slot, chip in enumerate(self.chips):
            chip.setVisible(slot < chip_count)
        place((self.scroller, self.all_categories), (rest, rest))

    def _present_chips(self, context: PageContext) -> None:
        tr = context.localizer.tr
        categories = context.catalog.categories
        values: list[str | _Chip] = [_Chip.ALL, *categories] if categories else []
        if len(values) > self._chip_capacity:
            values = [*values[: self._chip_capacity - 1], _Chip.MORE]
        if values != self._chip_values:
            self._chip_values = values
            self.arrange(self.rect())

        selected = self._category or _Chip.ALL
        more_caption = tr("More")
        if self._category and self._category not in values:  # it has no chip, so the last one takes its name
            more_caption = self._category
            selected = _Chip.MORE
        if self._shows_all_categories:
            selected = _Chip.MORE
        for chip, value in zip(self.chips, values, strict=False):
            style = ButtonStyle.SELECTED if value == selected else ButtonStyle.PLAIN
            if value is _Chip.ALL:
                chip.set(tr("All"), style, icon="")
            elif value is _Chip.MORE:
                chip.set(more_caption, style, icon="down")
            else:
                chip.set(value, style, icon="")

    def _make_category_button(self, parent: QWidget) -> Button:
        button = Button(parent, lambda: self._select_category(button.caption))
        return button

    def _on_chip_tapped(self, slot: int) -> None:
        value = self._chip_values[slot]
        if value is _Chip.MORE:
            self._shows_all_categories = not self._shows_all_categories
            self.callbacks.redraw()
        else:
            self._select_category(None if value is _Chip.ALL else value)

    def _select_category(self, category: str | None) -> None:
        self.reset()
        self._category = category
        self.callbacks.redraw()


class SearchPage(ProductListPage):
    """Lists the products that match what is typed on its keyboard. The query shows in the header."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.query = ""
        self.keyboard = Keyboard(self, self.on_character, 32)
        self._empty_message = Text(self, 28, theme.SOFT_INK)

    def reset(self) -> None:
        super().reset()
        self.query = ""

    def on_character(self, character: str) -> bool:
        if character == ERASE:
            self.query = self.query[:-1]
        else:
            self.query = (self.query + character).lstrip()[:MAX_QUERY_LENGTH]
        self.scroller.scroll_to_top()
        self.callbacks.redraw()
        return True

    def list_codes(self, context: PageContext) -> Sequence[str]:
        return context.catalog.find_codes(self.query, pinyin_first=context.localizer.language == "zh")

    def present(self, context: PageContext) -> Prompt:
        tr = context.localizer.tr
        # Translators: The keyboard's three rows, of at most 10, 10 and 7 keys. Search ignores accents.
        top, middle, bottom = tr("qwertyuiop asdfghjkl zxcvbnm").split()
        bottom = bottom.ljust(8) + 2 * ERASE  # the blanks make the space bar
        self.keyboard.set((top, middle, bottom))
        self.keyboard.translate(context.localizer)
        has_results = self.show_products(context, self.query) > 0
        self.scroller.setVisible(has_results)
        self._empty_message.setVisible(not has_results)
        if not self.query:
            self._empty_message.set(tr("A few letters are enough."))
            return Prompt(tr("Type its name"))
        self._empty_message.set(tr("Nothing found. Try fewer letters."))
        return Prompt(self.query + CARET, tr("Tap your product") if has_results else "")

    def arrange(self, box: QRect) -> None:
        keyboard_height = max(3 * theme.MIN_TOUCH_SIZE + 8, min(self.px(250), box.height() * 45 // 100))
        results, keyboard = split_rows(box, 1.0, keyboard_height, gap=self.px(10))
        place((self.scroller, self._empty_message, self.keyboard), (results, results, keyboard))
