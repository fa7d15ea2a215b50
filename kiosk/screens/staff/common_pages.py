"""The kinds of page that most staff screens are made of: a list, a choice among options, and a question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.tile import draw_tile_picture
from kiosk.screens.shopper.tile_content import TileContent
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, split_columns, split_rows
from kiosk.screens.widgets.buttons import ButtonStyle, Touchable
from kiosk.screens.widgets.display import Text, draw_box
from kiosk.screens.widgets.images import draw_icon
from kiosk.screens.widgets.scroller import Scroller
from kiosk.screens.widgets.text import draw_text, text_width

# The widths of a list's rows. The list has as many columns as fit.
FULL_WIDTH = 2000
HALF_WIDTH = 560
THIRD_WIDTH = 400

MAX_OPTIONS_IN_ONE_COLUMN = 6
MAX_SHORT_OPTION_LENGTH = 27


@dataclass(frozen=True)
class ListItem:
    """What one row of a list shows, and what a tap on it does."""

    title: str
    value: str = ""  # on the right
    on_tap: Callable[[], object] | None = None
    remark: str = ""  # under the title
    icon: str = ""
    picture: Path | None = None  # in place of the icon
    is_product: bool = False  # if so, a tile with its name stands in for a missing picture
    is_warning: bool = False


class ListRow(Touchable):
    """The widget that draws one item of a list."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, self._on_tap)
        self.item = ListItem("")

    def set(self, item: ListItem) -> None:
        """Show an item, unless a finger is down on the one that the row shows now."""
        if not self.isDown():
            self.item = item
            self.setAccessibleName(", ".join(filter(None, (item.title, item.value, item.remark))))
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        item = self.item
        px = partial(theme.px, self)
        draw_box(painter, box, px(14), self._fill(), theme.LINE if item.on_tap else None)

        room = inset(box, px(8), px(6))
        has_picture = item.picture is not None or item.is_product
        if has_picture:
            picture_width = room.height()
        elif item.icon:
            picture_width = px(60)
        else:
            picture_width = px(4)
        value_width = 0
        if item.value:
            value_width = min(room.width() * 11 // 20, round(text_width(item.value, px(26), bold=True)) + px(12))
        arrow_width = px(26) if item.on_tap else px(4)
        picture, words, value, arrow = split_columns(room, picture_width, 1.0, value_width, arrow_width, gap=px(10))

        if has_picture:
            draw_tile_picture(painter, self, picture, TileContent(item.title, picture=item.picture))
        elif item.icon:
            draw_icon(painter, centred(picture, px(44), px(44)), item.icon, theme.GREEN)
        title, remark = split_rows(centred(words, words.width(), px(84)), 1.3, 1.0 if item.remark else 0)
        draw_text(painter, title, item.title, px(26), theme.INK, bold=bool(item.on_tap), min_size=18)
        draw_text(painter, remark, item.remark, px(20), theme.SOFT_INK)
        draw_text(painter, value, item.value, px(26), theme.GREEN, bold=True, align="right")
        if item.on_tap:
            draw_icon(painter, arrow, "next", theme.SOFT_INK)

    def _fill(self) -> str:
        if self.isDown() and self.item.on_tap:
            return theme.PALE_GREEN
        return theme.AMBER if self.item.is_warning else theme.CARD

    def _on_tap(self) -> None:
        if self.item.on_tap:
            self.item.on_tap()


class ListPage(StaffPage):
    """A page whose body is a scrolling list."""

    def __init__(self, navigator: Navigator, row_width: int = FULL_WIDTH, row_height: int = 68) -> None:
        super().__init__(navigator)
        self.rows = Scroller(self, ListRow, row_width, row_height)
        self.empty = Text(self, 30, theme.SOFT_INK)

    def lay_out(self, box: QRect) -> None:
        self.rows.setGeometry(box)
        self.empty.setGeometry(box)

    def show_list(
        self, values: Sequence[Any], make_item: Callable[[Any], ListItem] = lambda item: item, empty: str = ""
    ) -> None:
        """Show a row for each value, or the text `empty`. `make_item` is called only for the rows in sight."""
        self.rows.show_items(self.localizer, len(values), lambda row, index: row.set(make_item(values[index])))
        self.rows.setVisible(bool(values))
        self.empty.set(empty)
        self.empty.setVisible(not values)


class ChoicePage(ListPage):
    """A fixed list of options. Unless `closes` is false, a tap closes the page before it is acted on."""

    def __init__(
        self, navigator: Navigator, title: str, options: Sequence[ListItem], note: str = "", closes: bool = True
    ) -> None:
        are_short = all(len(option.title) + len(option.value) <= MAX_SHORT_OPTION_LENGTH for option in options)
        needs_columns = are_short and len(options) > MAX_OPTIONS_IN_ONE_COLUMN
        super().__init__(navigator, THIRD_WIDTH if needs_columns else FULL_WIDTH)
        self.title = title
        self.note = note
        self._options = options
        self._closes = closes

    def refresh(self) -> None:
        self.show_list(self._options, self._option_item, self.localizer.tr("Nothing was found."))

    def _option_item(self, option: ListItem) -> ListItem:
        if self._closes and option.on_tap:
            return replace(option, on_tap=partial(self.navigator.close_then, option.on_tap))
        return option


class QuestionPage(StaffPage):
    """A question with a button for each answer. A tap closes the page before it is acted on."""

    def __init__(self, navigator: Navigator, title: str, question: str, *answers: Action) -> None:
        super().__init__(navigator)
        self.title = title
        self.text = Text(self, 40, bold=True, fill=theme.CARD)
        self.text.set(question)
        self._answers = [replace(answer, on_tap=partial(navigator.close_then, answer.on_tap)) for answer in answers]

    def refresh(self) -> None:
        self.set_actions(*self._answers)

    def lay_out(self, box: QRect) -> None:
        self.text.setGeometry(box)


def confirm(
    navigator: Navigator,
    title: str,
    question: str,
    on_yes: Callable[[], object],
    style: ButtonStyle = ButtonStyle.WARNING,
    caption: str = "",
) -> None:
    """Ask a question whose answers are "No" and "Yes". `style` and `caption` are those of the second button."""
    tr = navigator.localizer.tr
    no = Action(tr("No"), lambda: None)
    yes = Action(caption or tr("Yes"), on_yes, style)
    navigator.open(QuestionPage(navigator, title, question, no, yes))


def photo_box(box: QRect) -> QRect:
    """Return the largest box inside this one that has the proportions of a platter's photo."""
    return centred(box, box.height() * 7 // 6, box.width() * 6 // 7)


def split_longer_side(box: QRect, *shares: float, gap: int) -> list[QRect]:
    """Cut a tall box into rows, and a wide one into columns."""
    cut = split_rows if box.height() > box.width() else split_columns
    return cut(box, *shares, gap=gap)
