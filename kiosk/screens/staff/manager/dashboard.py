"""The manager's first sales page: a period's figures and charts, with links to the details."""

import time
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QRect

from kiosk.errors import UserError
from kiosk.reports import charts
from kiosk.reports.captions import LABELS, LIST_TITLES, TAKINGS, UNIT_NAMES, Captions
from kiosk.reports.figures import Figures, SalesReport, build_report, units_of
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListRow
from kiosk.screens.staff.file_picker import choose_folder
from kiosk.screens.staff.manager.figures import ChartView, FigureCard
from kiosk.screens.staff.manager.filters import (
    BreakdownBy,
    BreakdownPage,
    CameraAccuracyPage,
    choose_period,
    choose_scope,
)
from kiosk.screens.staff.manager.sale_list import open_sales
from kiosk.screens.staff.navigator import Navigator, StaffPage
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import grid, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle
from kiosk.staff.permissions import Permission
from kiosk.staff.sales import export_to_folder
from kiosk.storage.selection import DAY, SaleFilter, Selection

FIGURES_TTL = 20.0  # seconds
MAX_CARDS = 5
LINK_ROWS = 3
LINK_COLUMNS = 3


class _Measure(NamedTuple):
    """What one card shows."""

    title: str
    value_of: Callable[[Figures], Decimal]
    format: Callable[[Decimal], str]


def open_dashboard(navigator: Navigator, selection: Selection | None = None) -> None:
    """Open the dashboard. By default it shows today, or in the demo the last week."""
    session = navigator.session
    if selection is None:
        today = session.store.today()
        selection = Selection(today - 6 * DAY if session.store.is_demo else today, today)
    read = partial(build_report, session.sales_source, selection, navigator.localizer)
    navigator.run(Permission.VIEW_SALES, read, lambda report: navigator.open(Dashboard(navigator, report)))


class Dashboard(StaffPage):
    """Shows the figures of one selection of sales, and keeps them up to date."""

    idle_timeout = 300.0

    def __init__(self, navigator: Navigator, report: SalesReport) -> None:
        super().__init__(navigator)
        self.report = report
        self._loaded_at = time.monotonic()
        self._loaded_localizer = self.localizer
        self.earlier = Button(self, partial(self._step_period, -1), "back", size=0)
        self.period = Button(self, lambda: choose_period(navigator, self.report.selection, self._select), size=24)
        self.later = Button(self, partial(self._step_period, 1), "next", size=0)
        self.scope = Button(
            self, lambda: choose_scope(navigator, self.report.selection, self._select), "search", size=24
        )
        self.export = Button(self, self._choose_export_format, "file", size=24)
        self.cards = [FigureCard(self) for _slot in range(MAX_CARDS)]
        self.by_day = ChartView(self)
        self.by_hour = ChartView(self)
        self.links = [ListRow(self) for _slot in range(LINK_ROWS * LINK_COLUMNS)]

    def refresh(self) -> None:
        tr = self.localizer.tr
        captions = Captions(self.localizer)
        report = self.report
        earlier = report.selection.shift(-1)
        later = report.selection.shift(1)
        self.title = tr("Sales of the chain") if self.session.sales_source.is_chain_wide else tr("Sales")
        compared = tr("Compared with {period}.", period=captions.period(earlier)) if earlier else ""
        self.note = f"{captions.note(report)} {compared}"
        self.earlier.set(tr("Earlier"))
        self.earlier.setEnabled(earlier is not None)
        self.later.set(tr("Later"))
        self.later.setEnabled(bool(later and later.first and later.first <= self.session.store.today()))
        self.period.set(captions.period(report.selection))
        self.scope.set(
            " · ".join(report.scope) or tr("Everything"), ButtonStyle.SELECTED if report.scope else ButtonStyle.PLAIN
        )
        self.export.set(tr("Export"))
        self._refresh_cards(captions)
        self.by_day.set(charts.takings_by_day(report, captions))
        self.by_day.setVisible(len(self.by_day.chart.bars) > 1)
        self.by_hour.set(charts.takings_by_hour(report, captions))
        for row, item in zip(self.links, self._link_items(captions), strict=True):
            row.set(item)
        self.arrange(self.rect())

    def lay_out(self, box: QRect) -> None:
        gap = self.px(10)
        finger = theme.touch_size(self, 68)
        is_portrait = box.height() > box.width()
        card_rows = 2 if is_portrait else 1
        cards_height = card_rows * max(96, self.px(112))
        links_height = LINK_ROWS * (finger + gap + 1) - gap
        bar, cards_box, charts_box, links_box = split_rows(box, finger, cards_height, 1.0, links_height, gap=gap)

        buttons = (self.earlier, self.period, self.later, self.scope, self.export)
        place(buttons, split_columns(bar, finger, 1.3, finger, 1.0, self.px(190), gap=gap))
        cards = [card for card in self.cards if not card.isHidden()]
        place(cards, grid(cards_box, card_rows, ceil(len(cards) / card_rows), gap))
        chart_views = [view for view in (self.by_day, self.by_hour) if not view.isHidden()]
        cut = split_rows if is_portrait else split_columns
        place(chart_views, cut(charts_box, *[1.0] * len(chart_views), gap=gap))
        place(self.links, grid(links_box, LINK_ROWS, LINK_COLUMNS, gap))

    def poll(self) -> bool:
        old_report = self.report
        if time.monotonic() - self._loaded_at > FIGURES_TTL or self._loaded_localizer != self.localizer:
            with suppress(UserError):  # the old figures stay, and the next tap shows the error
                self.session.authorize(Permission.VIEW_SALES)
                self._load(old_report.selection)
            self._mark_loaded()
        return self.report != old_report

    def _select(self, selection: Selection) -> None:
        self.navigator.run(Permission.VIEW_SALES, partial(self._load, selection))

    def _load(self, selection: Selection) -> None:
        self.report = build_report(self.session.sales_source, selection, self.localizer)
        self._mark_loaded()

    def _mark_loaded(self) -> None:
        self._loaded_at = time.monotonic()
        self._loaded_localizer = self.localizer

    def _step_period(self, periods: int) -> None:
        if selection := self.report.selection.shift(periods):
            self._select(selection)

    def _measures(self, captions: Captions) -> list[_Measure]:
        """Return the takings, the labels, and the quantity in each unit that was sold."""
        measures = [
            _Measure(TAKINGS, lambda figures: figures.total, self.localizer.money),
            _Measure(LABELS, lambda figures: Decimal(figures.labels), captions.cell),
        ]
        units = units_of([self.report.counted, self.report.before]) or [self.session.settings.scale.unit]
        for unit in units:
            title = UNIT_NAMES[unit] if unit == "each" else self.localizer.tr("Weight, {unit}", unit=unit)
            measures.append(_Measure(title, partial(_quantity_in, unit), captions.cell))
        return measures

    def _refresh_cards(self, captions: Captions) -> None:
        measures = self._measures(captions)
        for card, measure in zip(self.cards, measures, strict=False):
            value = measure.value_of(self.report.counted)
            comparison = ""
            if self.report.before:
                old_value = measure.value_of(self.report.before)
                was = self.localizer.tr("was {figure}", figure=measure.format(old_value))
                comparison = " · ".join(filter(None, (captions.change(value, old_value), was)))
            card.set(captions.translate(measure.title), measure.format(value), comparison)
        for slot, card in enumerate(self.cards):
            card.setVisible(slot < len(measures))

    def _link_items(self, captions: Captions) -> list[ListItem]:
        navigator = self.navigator
        report = self.report
        tr = self.localizer.tr
        money = self.localizer.money

        def sales_link(only: SaleFilter, figures: Figures, remark: str) -> ListItem:
            open_list = partial(open_sales, navigator, report.selection, only)
            return ListItem(
                captions.translate(LIST_TITLES[only]), captions.cell(figures.labels), on_tap=open_list, remark=remark
            )

        def uncounted_link(only: SaleFilter, figures: Figures) -> ListItem:
            return sales_link(only, figures, tr("{money}, not counted", money=money(figures.total)))

        def open_breakdown(*tabs: BreakdownBy) -> None:
            navigator.open(BreakdownPage(navigator, report, tabs, self._select))

        def open_camera() -> None:
            navigator.open(CameraAccuracyPage(navigator, report, self._select))

        best_seller = report.products[0].name if report.products else ""
        open_all_sales = partial(open_sales, navigator, report.selection, None)
        accuracy = tr("First tile {rate}", rate=captions.cell(report.counted.top1))
        open_totals = partial(open_breakdown, BreakdownBy.DAY, BreakdownBy.CATEGORY, BreakdownBy.SCALE)
        return [
            ListItem(tr("Top products"), on_tap=partial(open_breakdown, BreakdownBy.PRODUCT), remark=best_seller),
            ListItem(tr("Each sale"), on_tap=open_all_sales, remark=tr("With its photo")),
            ListItem(tr("Camera"), on_tap=open_camera, remark=accuracy),
            sales_link(
                SaleFilter.FLAGGED, report.flagged, tr("{money} at stake", money=money(report.flagged.at_stake))
            ),
            uncounted_link(SaleFilter.VOIDED, report.voided),
            uncounted_link(SaleFilter.FAILED, report.failed),
            sales_link(SaleFilter.UNKNOWN, report.unknown, tr("{money}, counted", money=money(report.unknown.total))),
            uncounted_link(SaleFilter.PREPACKS, report.prepacks.counted),
            ListItem(tr("Totals"), on_tap=open_totals, remark=tr("By day, category, scale")),
        ]

    def _choose_export_format(self) -> None:
        def option(title: str, remark: str, suffix: str) -> ListItem:
            choose = partial(choose_folder, self.navigator, partial(self._export, suffix))
            return ListItem(title, on_tap=choose, remark=remark, icon="file")

        tr = self.localizer.tr
        options = [
            option(tr("A report to print"), tr("The figures and charts, for any browser"), ".html"),
            option(tr("An Excel workbook"), tr("The figures, and each sale"), ".xlsx"),
            option(tr("A CSV file"), tr("Each sale"), ".csv"),
        ]
        self.navigator.open(ChoicePage(self.navigator, tr("Export"), options))

    def _export(self, suffix: str, folder: Path) -> None:
        job = partial(
            export_to_folder, self.session.sales_source, self.report.selection, self.localizer, folder, suffix
        )
        self.navigator.run(Permission.VIEW_SALES, job, self.navigator.show_saved)


def _quantity_in(unit: str, figures: Figures) -> Decimal:
    return figures.quantities.get(unit, Decimal(0))
