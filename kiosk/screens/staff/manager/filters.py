"""The pages on which a manager narrows the sales shown: to some days, and to a scale, a category or a product.

Each calls `on_chosen` with the new selection. The breakdowns are such pages too, as a tap on a line narrows to it.
"""

from calendar import Calendar
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from babel import Locale
from babel.dates import format_skeleton, get_day_names
from PySide6.QtCore import QRect

from kiosk.reports import charts
from kiosk.reports.captions import Captions
from kiosk.reports.figures import Figures, ReportLine, SalesReport, ScaleInfo
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage
from kiosk.screens.staff.manager.figures import ChartView
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import grid, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle
from kiosk.screens.widgets.display import Text
from kiosk.selling.product import Product
from kiosk.staff.permissions import Permission
from kiosk.storage.selection import DAY, Selection, month_end, month_start

OnChosen = Callable[[Selection], object]

WEEKDAYS = 7
MAX_WEEKS = 6  # that a month touches
MIN_GOOD_TOP4 = 0.9  # a product that is among the four tiles less often is shown in amber


def choose_period(navigator: Navigator, selection: Selection, on_chosen: OnChosen) -> None:
    """Offer the usual periods, and a calendar for any other."""
    tr = navigator.localizer.tr
    today = navigator.session.store.today()

    def choose(first: date | None, last: date | None) -> None:
        on_chosen(replace(selection, first=first, last=last))

    def ask_first_day() -> None:
        navigator.open(CalendarPage(navigator, tr("The first day"), selection.first or today, ask_last_day))

    def ask_last_day(first: date) -> None:
        navigator.open(CalendarPage(navigator, tr("The last day"), first, partial(choose, first), earliest=first))

    periods = {
        tr("Today"): (today, today),
        tr("Yesterday"): (today - DAY, today - DAY),
        tr("The last 7 days"): (today - 6 * DAY, today),
        tr("The last 30 days"): (today - 29 * DAY, today),
        tr("This month"): (month_start(today), month_end(today)),
        tr("Last month"): (month_start(today, -1), month_start(today) - DAY),
        tr("This year"): (date(today.year, 1, 1), date(today.year, 12, 31)),
        tr("All days"): (None, None),
    }
    options = [ListItem(title, on_tap=partial(choose, first, last)) for title, (first, last) in periods.items()]
    options.append(ListItem(tr("Other days"), on_tap=ask_first_day))
    navigator.open(ChoicePage(navigator, tr("Days"), options))


def choose_scope(navigator: Navigator, selection: Selection, on_chosen: OnChosen) -> None:
    """Offer to look at everything, a product or a category, and in an office at a scale or a branch."""
    tr = navigator.localizer.tr
    source = navigator.session.sales_source

    def choose_product(product: Product) -> None:
        on_chosen(replace(selection, product=product.code, category=None))

    def choose_category(category: str) -> None:
        on_chosen(replace(selection, category=category, product=None))

    def choose_scales(*scales: str) -> None:
        on_chosen(replace(selection, scales=scales))

    def list_products() -> None:
        navigator.open(ProductPicker(navigator, tr("A product"), choose_product))

    def list_categories(categories: list[str]) -> None:
        options = [ListItem(category, on_tap=partial(choose_category, category)) for category in categories if category]
        navigator.open(ChoicePage(navigator, tr("Category"), options))

    def list_scales(scale_infos: dict[str, ScaleInfo]) -> None:
        scales_by_branch: dict[str, list[str]] = {}
        for scale, info in scale_infos.items():
            scales_by_branch.setdefault(info.branch, []).append(scale)
        options = []
        for branch, scales in scales_by_branch.items():
            choose_branch = partial(choose_scales, *scales)
            options.append(ListItem(branch, on_tap=choose_branch, remark=tr("The whole branch"), icon="grid"))
            for scale in scales:
                choose_scale = partial(choose_scales, scale)
                options.append(ListItem(scale_infos[scale].name, on_tap=choose_scale, remark=branch, icon="scale"))
        navigator.open(ChoicePage(navigator, tr("A scale or a branch"), options))

    read_categories = partial(navigator.run, Permission.VIEW_SALES, source.categories, list_categories)
    read_scales = partial(navigator.run, Permission.VIEW_SALES, source.read_scales, list_scales)
    options = [
        ListItem(tr("Everything"), on_tap=partial(on_chosen, Selection(selection.first, selection.last)), icon="check"),
        ListItem(tr("A product"), on_tap=list_products, icon="tag"),
        ListItem(tr("A category"), on_tap=read_categories, icon="grid"),
    ]
    if navigator.session.sales_source.is_chain_wide:
        options.append(ListItem(tr("A scale or a branch"), on_tap=read_scales, icon="scale"))
    navigator.open(ChoicePage(navigator, tr("Show sales of"), options))


class CalendarPage(StaffPage):
    """Shows a month, and lets a manager pick one day. It opens at the `marked` day."""

    def __init__(
        self,
        navigator: Navigator,
        title: str,
        marked: date,
        on_picked: Callable[[date], object],
        earliest: date = date.min,
    ) -> None:
        super().__init__(navigator)
        self.title = title
        self._marked = marked
        self._on_picked = on_picked
        self._earliest = earliest
        self._month = month_start(marked)
        self._days: list[date] = []  # whole weeks, so with some days of the neighbouring months
        self._previous_year = self._make_month_button(-12)
        self._previous_month = self._make_month_button(-1)
        self._next_month = self._make_month_button(1)
        self._next_year = self._make_month_button(12)
        self._month_name = Text(self, 30, bold=True)
        self._weekday_names = [Text(self, 22, theme.SOFT_INK) for _weekday in range(WEEKDAYS)]
        self._day_buttons = [Button(self, partial(self._pick, index)) for index in range(MAX_WEEKS * WEEKDAYS)]

    def refresh(self) -> None:
        tr = self.localizer.tr
        language = self.localizer.language
        calendar = Calendar(Locale.parse(self.session.settings.store.locale).first_week_day)
        self._days = list(calendar.itermonthdates(self._month.year, self._month.month))
        self._month_name.set(format_skeleton("yMMMM", self._month, locale=language))
        self._previous_year.set(tr("− year"))
        self._previous_month.set(tr("− month"))
        self._next_month.set(tr("+ month"))
        self._next_year.set(tr("+ year"))
        day_names = get_day_names("abbreviated", locale=language)
        for text, weekday in zip(self._weekday_names, calendar.iterweekdays(), strict=True):
            text.set(day_names[weekday])
        for index, button in enumerate(self._day_buttons):
            day = self._days[index] if index < len(self._days) else None
            button.setVisible(day is not None and day.month == self._month.month)
            if day:
                button.set(str(day.day), ButtonStyle.SELECTED if day == self._marked else ButtonStyle.PLAIN)
                button.setEnabled(day >= self._earliest)

    def lay_out(self, box: QRect) -> None:
        gap = self.px(8)
        bar, weekdays, days = split_rows(box, theme.touch_size(self, 68), self.px(40), 1.0, gap=gap)
        in_bar = (self._previous_year, self._previous_month, self._month_name, self._next_month, self._next_year)
        place(in_bar, split_columns(bar, 1.0, 1.0, 2.0, 1.0, 1.0, gap=gap))
        place(self._weekday_names, grid(weekdays, 1, WEEKDAYS, gap))
        place(self._day_buttons, grid(days, MAX_WEEKS, WEEKDAYS, gap))

    def _make_month_button(self, months: int) -> Button:
        def move() -> None:
            self._month = month_start(self._month, months)
            self.navigator.redraw()

        button = Button(self, move, size=22)
        button.allows_double_tap = True
        return button

    def _pick(self, index: int) -> None:
        self.navigator.close_then(partial(self._on_picked, self._days[index]))


class BreakdownBy(Enum):
    """What the lines of a breakdown are."""

    PRODUCT = auto()
    DAY = auto()
    CATEGORY = auto()
    SCALE = auto()


class _BreakdownLine(NamedTuple):
    name: str
    figures: Figures
    selection: Selection  # narrowed to this line


class BreakdownPage(ListPage):
    """Lists the takings by product, day, category or scale. With several `tabs`, its buttons switch between them."""

    def __init__(
        self, navigator: Navigator, report: SalesReport, tabs: Sequence[BreakdownBy], on_chosen: OnChosen
    ) -> None:
        super().__init__(navigator)
        self._report = report
        self._tabs = tabs
        self._tab = tabs[0]
        self._on_chosen = on_chosen

    def refresh(self) -> None:
        tr = self.localizer.tr
        titles = {
            BreakdownBy.PRODUCT: tr("Top products"),
            BreakdownBy.DAY: tr("By day"),
            BreakdownBy.CATEGORY: tr("By category"),
            BreakdownBy.SCALE: tr("By scale"),
        }
        self.title = titles[self._tab]
        self.note = Captions(self.localizer).heading(self._report)
        self.show_list(self._lines(), self._line_item, tr("Nothing was sold."))
        if len(self._tabs) > 1:
            actions = [
                Action(
                    titles[tab],
                    partial(self._switch, tab),
                    ButtonStyle.SELECTED if tab is self._tab else ButtonStyle.PLAIN,
                )
                for tab in self._tabs
            ]
            self.set_actions(*actions)

    def _lines(self) -> list[_BreakdownLine]:
        report = self._report
        selection = report.selection
        match self._tab:
            case BreakdownBy.PRODUCT:
                return [
                    _BreakdownLine(line.name, line.figures, replace(selection, product=line.key))
                    for line in report.products
                ]
            case BreakdownBy.DAY:
                captions = Captions(self.localizer)
                return [
                    _BreakdownLine(captions.cell(day), figures, replace(selection, first=day, last=day))
                    for day, figures in report.days.items()
                ]
            case BreakdownBy.CATEGORY:
                no_category = self.localizer.tr("No category")
                return [
                    _BreakdownLine(line.name or no_category, line.figures, replace(selection, category=line.key))
                    for line in report.categories
                ]
            case BreakdownBy.SCALE:
                return [
                    _BreakdownLine(line.name, line.figures, replace(selection, scales=(line.key,)))
                    for line in report.scales
                ]

    def _line_item(self, line: _BreakdownLine) -> ListItem:
        captions = Captions(self.localizer)
        is_product = self._tab is BreakdownBy.PRODUCT
        return ListItem(
            line.name,
            value=self.localizer.money(line.figures.total),
            on_tap=partial(self.navigator.close_then, partial(self._on_chosen, line.selection)),
            remark=f"{captions.labels(line.figures)} · {captions.quantities(line.figures)}",
            picture=self.session.snapshot.index.pictures.get(line.selection.product or "") if is_product else None,
            is_product=is_product,
        )

    def _switch(self, tab: BreakdownBy) -> None:
        self._tab = tab
        self.rows.scroll_to_top()
        self.navigator.redraw()


class CameraAccuracyPage(ListPage):
    """Shows how often the camera was right, by day and by product."""

    def __init__(self, navigator: Navigator, report: SalesReport, on_chosen: OnChosen) -> None:
        super().__init__(navigator)
        self.chart = ChartView(self)
        self._report = report
        self._on_chosen = on_chosen
        seen = [line for line in report.products if line.figures.seen]
        self._lines = sorted(seen, key=_count_misses, reverse=True)

    def refresh(self) -> None:
        tr = self.localizer.tr
        captions = Captions(self.localizer)
        self.title = tr("Camera")
        summary = f"{captions.heading(self._report)} · {captions.camera(self._report.counted)}"
        about = tr("What the shopper chose is taken as right. The products missed most often come first.")
        self.note = f"{summary}\n{about}"
        self.chart.set(charts.camera_by_day(self._report, captions))
        self.show_list(self._lines, self._line_item, tr("The camera saw no sale."))

    def lay_out(self, box: QRect) -> None:
        chart, rows = split_rows(box, 1.0, 1.8, gap=self.px(10))
        self.chart.setGeometry(chart)
        super().lay_out(rows)

    def _line_item(self, line: ReportLine) -> ListItem:
        captions = Captions(self.localizer)
        selection = replace(self._report.selection, product=line.key)
        return ListItem(
            line.name,
            value=captions.labels(line.figures),
            on_tap=partial(self.navigator.close_then, partial(self._on_chosen, selection)),
            remark=captions.camera(line.figures),
            picture=self.session.snapshot.index.pictures.get(line.key),
            is_product=True,
            is_warning=(line.figures.top4 or 0) < MIN_GOOD_TOP4,
        )


def _count_misses(line: ReportLine) -> int:
    """Return how many of a product's sales the camera saw without putting it on the first tile."""
    return line.figures.seen - line.figures.top1_hits
