"""The pages that offer tiles: the camera's suggestions, the question about a choice, and the lists of products."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QRect
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.shopper.tile import Tile, group_content, look_alikes, offer_content
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, grid, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import CARET, ERASE, Button, ButtonStyle, Keyboard
from kiosk.screens.widgets.display import Text, draw_box, painting
from kiosk.screens.widgets.scroller import Scroller
from kiosk.selling.events import Offer
from kiosk.selling.state import MAX_TILES

BAND_WIDTH = 4  # pixels of the band around neighbouring look-alikes
MAX_CHIPS = 7
MAX_QUERY_LENGTH = 30


class SuggestionsPage(ShopperPage):
    """Shows the camera's best guesses as large tiles. A band joins those that look alike."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.tiles = [Tile(self, self._choose) for _slot in range(MAX_TILES)]
        self._group_code: str | None = None  # the product whose tile opens all its look-alikes
        self._alike_pairs: list[int] = []  # the index of each tile that looks like the next

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        tr = context.localizer.tr
        codes = [offer.product.code for offer in view.suggestions]
        groups = [_look_alike_codes(context, code) for code in codes]
        # No look-alike may be out of reach, or the shopper would take the one in sight for it.
        is_last_group_cut = bool(codes) and not groups[-1] <= set(codes)
        self._group_code = codes[-1] if is_last_group_cut else None

        for tile, offer in zip(self.tiles, view.suggestions, strict=False):
            if tile.isVisible() and tile.offer and not tile.offer.product.has_same_terms(offer.product):
                tile.mark_changed()
            is_group = offer.product.code == self._group_code
            tile.present(context, offer, group_content(context, offer) if is_group else None)
        for index, tile in enumerate(self.tiles):
            tile.setVisible(index < len(codes))

        alike_pairs = [index for index, (group, next_group) in enumerate(pairwise(groups)) if group == next_group]
        if alike_pairs != self._alike_pairs:
            self._alike_pairs = alike_pairs
            self.arrange(self.rect())
            self.update()
        if view.unsure:
            return Prompt(tr("Not sure. Is it one of these?"), tr("If not, tap Search."))
        return Prompt(tr("Tap your product"))

    def arrange(self, box: QRect) -> None:
        rows = 2 if box.height() > 0.62 * box.width() else 1
        cells = grid(inset(box, BAND_WIDTH), rows, MAX_TILES // rows, self.px(14))
        if rows == 2 and 1 in self._alike_pairs:  # the third tile must stand under the second, to share its band
            cells[2], cells[3] = cells[3], cells[2]
        place(self.tiles, cells)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            for index in self._alike_pairs:
                both = self.tiles[index].geometry().united(self.tiles[index + 1].geometry())
                draw_box(painter, inset(both, -BAND_WIDTH), self.px(18) + BAND_WIDTH, theme.MID_GREEN)

    def _choose(self, offer: Offer) -> None:
        if offer.product.code == self._group_code:
            self.callbacks.show_look_alikes(offer.product.code)
        else:
            self.callbacks.choose(offer)


def _look_alike_codes(context: PageContext, code: str) -> set[str]:
    return {product.code for product in look_alikes(context, code)}


class ChoiceQuestionPage(ShopperPage):
    """Asks which it is: the product that the camera sees, or the much cheaper one that the shopper chose."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks)
        self.seen = Tile(self, self._choose_seen)
        self.chosen = Tile(self, callbacks.choose)
        self._is_seen_a_group = False

    def present(self, context: PageContext) -> Prompt:
        view = context.view
        tr = context.localizer.tr
        if question := view.question:
            seen = view.offer(question.seen)
            self._is_seen_a_group = len(look_alikes(context, question.seen)) > 1
            content = group_content(context, seen) if self._is_seen_a_group else offer_content(context, seen)
            self.seen.present(context, seen, replace(content, badge=tr("The camera sees")))
            chosen = view.offer(question.chosen, question.count)
            self.chosen.present(context, chosen, replace(offer_content(context, chosen), badge=tr("You chose")))
        return Prompt(tr("Just to be sure: which is it?"), tr("You decide."))

    def arrange(self, box: QRect) -> None:
        height = min(box.height(), self.px(560))
        room = centred(box, min(self.px(760), height * 5 // 2), height)
        place((self.seen, self.chosen), split_columns(room, 1.0, 1.0, gap=self.px(24)))

    def _choose_seen(self, offer: Offer) -> None:
        if self._is_seen_a_group:
            self.callbacks.show_look_alikes(offer.product.code)
        else:
            self.callbacks.choose(offer)


class ProductListPage(ShopperPage):
    """The base of the pages with a scrolling list of tiles. A subclass says which products in `list_codes`."""

    def __init__(
        self, parent: QWidget, callbacks: PageCallbacks, tile_width: int = 370, tile_height: int = 125
    ) -> None:
        super().__init__(parent, callbacks)
        self.scroller = Scroller(self, partial(Tile, choose=callbacks.choose), tile_width, tile_height)
        # The list is worked out again only when the request or the catalog changes, and not at every new weight.
        self._codes: Sequence[str] = ()
        self._request: tuple[str | None, str] | None = None
        self._catalog_ids: tuple[int, int] | None = None

    def reset(self) -> None:
        self.scroller.scroll_to_top()

    def arrange(self, box: QRect) -> None:
        self.scroller.setGeometry(box)

    def list_codes(self, context: PageContext) -> Sequence[str]:
        """Return the codes of the products to list, in order."""
        raise NotImplementedError

    def show_products(self, context: PageContext, selection: str | None) -> int:
        """Fill the list and return its length. `selection` is the code, category or query that the list depends on."""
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


class LookAlikesPage(ProductListPage):
    """Lists the products that look like the one with `code`."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent, callbacks, tile_width=300, tile_height=330)
        self.code = ""

    def list_codes(self, context: PageContext) -> Sequence[str]:
        return context.catalog.look_alikes.get(self.code, (self.code,))

    def present(self, context: PageContext) -> Prompt:
        self.show_products(context, self.code)
        return Prompt(context.localizer.tr("These look alike. Which is yours?"))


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
