"""The dashboard's two widgets: a figure on a card, and a bar chart."""

from functools import partial

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from kiosk.reports.charts import Chart
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import inset, split_columns, split_rows
from kiosk.screens.widgets.display import draw_box, painting
from kiosk.screens.widgets.text import MIN_FONT_SIZE, draw_text, text_width

LABEL_HEIGHT = 22  # pixels
BAR_SHARE = 0.76  # of the width that each bar has for itself


class FigureCard(QWidget):
    """Shows one figure, between its title and its comparison with the period before."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._lines = ("", "", "")

    def set(self, title: str, figure: str, comparison: str) -> None:
        self._lines = (title, figure, comparison)
        self.setAccessibleName(", ".join(filter(None, self._lines)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        px = partial(theme.px, self)
        title, figure, comparison = self._lines
        with painting(self) as painter:
            draw_box(painter, self.rect(), px(14), theme.CARD)
            top, middle, bottom = split_rows(inset(self.rect(), px(14), px(6)), 1.0, 1.8, 1.0)
            draw_text(painter, top, title, px(20), theme.SOFT_INK)
            draw_text(painter, middle, figure, px(40), theme.DEEP_GREEN, bold=True)
            draw_text(painter, bottom, comparison, px(20), theme.SOFT_INK)


class ChartView(QWidget):
    """Draws a bar chart. A touch on a bar shows its figures in place of the title."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.chart = Chart("", (), ())
        self._selected_bar: int | None = None
        self._plot = QRect()  # where the bars were last drawn

    def set(self, chart: Chart) -> None:
        if chart != self.chart:
            self.chart = chart
            self._select(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        count = len(self.chart.bars)
        index = int((event.position().x() - self._plot.x()) * count // max(1, self._plot.width()))
        is_new_bar = 0 <= index < count and index != self._selected_bar
        self._select(index if is_new_bar else None)

    def paintEvent(self, event: QPaintEvent) -> None:
        px = partial(theme.px, self)
        room = inset(self.rect(), px(14), px(6))
        title, body, _bar_labels = split_rows(room, max(LABEL_HEIGHT, px(32)), 1.0, LABEL_HEIGHT, gap=4)
        axis_width = _widest([label for _height, label in self.chart.gridlines]) + 4
        axis, self._plot = split_columns(body.adjusted(0, 8, 0, 0), axis_width, 1.0, gap=6)
        with painting(self) as painter:
            draw_box(painter, self.rect(), px(14), theme.CARD)
            draw_text(painter, title, self.accessibleName(), px(20), theme.INK, bold=self._selected_bar is not None)
            self._draw_grid_lines(painter, axis)
            self._draw_bars(painter)

    def _draw_grid_lines(self, painter: QPainter, axis: QRect) -> None:
        plot = self._plot
        baseline = plot.y() + plot.height()
        for height, label in self.chart.gridlines:
            y = round(baseline - height * plot.height())
            painter.fillRect(plot.x(), y, plot.width(), 1, QColor(theme.LINE))
            label_box = QRect(axis.x(), y - LABEL_HEIGHT // 2, axis.width(), LABEL_HEIGHT)
            draw_text(painter, label_box, label, MIN_FONT_SIZE, theme.SOFT_INK, align="right")

    def _draw_bars(self, painter: QPainter) -> None:
        plot = self._plot
        baseline = plot.y() + plot.height()
        pitch = plot.width() / max(1, len(self.chart.bars))
        label_width = _widest([bar.label for bar in self.chart.bars]) + 10
        labelled = self.chart.labelled_bars(plot.width() // label_width)

        def draw_bar(middle: float, share: float, colour: str) -> None:
            width = BAR_SHARE * pitch
            height = share * plot.height()
            painter.fillRect(QRectF(middle - width / 2, baseline - height, width, height), QColor(colour))

        for index, bar in enumerate(self.chart.bars):
            middle = plot.x() + (index + 0.5) * pitch
            draw_bar(middle, bar.pale_height, theme.MID_GREEN)
            draw_bar(middle, bar.height, theme.FOCUS if index == self._selected_bar else theme.GREEN)
            if index in labelled:
                label_box = QRect(round(middle - label_width / 2), baseline + 4, label_width, LABEL_HEIGHT)
                draw_text(painter, label_box, bar.label, MIN_FONT_SIZE, theme.SOFT_INK, align="centre")

    def _select(self, index: int | None) -> None:
        self._selected_bar = index
        self.setAccessibleName(self.chart.title if index is None else self.chart.bars[index].caption)
        self.update()


def _widest(labels: list[str]) -> int:
    return round(max((text_width(label, MIN_FONT_SIZE) for label in labels), default=0))
