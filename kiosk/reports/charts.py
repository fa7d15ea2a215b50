"""Lays out a sales report's bar charts, for the screen and the HTML page to draw. Heights run from 0 to 1."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from math import ceil
from typing import NamedTuple

from kiosk.messages import _
from kiosk.reports.captions import Captions
from kiosk.reports.figures import Figures, SalesReport
from kiosk.storage.selection import count_months, month_start

MAX_DAY_BARS = 93
MAX_MONTH_BARS = 48
MAX_GRID_STEPS = 4
ALWAYS_SHOWN_HOURS = range(8, 21)


@dataclass(frozen=True)
class Bar:
    """One bar of a chart."""

    label: str  # under it
    height: float
    pale_height: float  # of a paler bar behind it
    caption: str  # shown when it is touched


@dataclass(frozen=True)
class Chart:
    """A bar chart that is ready to draw."""

    title: str
    bars: Sequence[Bar]
    gridlines: Sequence[tuple[float, str]]  # the height and the label of each

    def labelled_bars(self, max_labels: int) -> range:
        """Return the indexes of the bars to label, if there is room for only so many labels."""
        stride = ceil(len(self.bars) / max(1, max_labels))
        return range(0, len(self.bars), max(1, stride))


class _Bucket(NamedTuple):
    """The hour, day, month or year that one bar stands for."""

    label: str
    name: str
    figures: Figures


def takings_by_day(report: SalesReport, captions: Captions) -> Chart:
    """Chart the takings by day or, over a long period, by month or year."""
    title, buckets = _split_period(report, captions)
    return _takings_chart(title, buckets, report, captions)


def takings_by_hour(report: SalesReport, captions: Captions) -> Chart:
    hours = [*report.hours, *ALWAYS_SHOWN_HOURS]
    buckets = [
        _Bucket(str(hour), f"{hour:02}:00", report.hours.get(hour, Figures()))
        for hour in range(min(hours), max(hours) + 1)
    ]
    return _takings_chart(_("By hour"), buckets, report, captions)


def camera_by_day(report: SalesReport, captions: Captions) -> Chart:
    """Chart how often the camera's first tile, and any of its four, was chosen."""
    _title, buckets = _split_period(report, captions)
    bars = []
    for label, name, figures in buckets:
        caption = f"{name}: {captions.camera(figures)}"
        bars.append(Bar(label, height=figures.top1 or 0, pale_height=figures.top4 or 0, caption=caption))
    title = _("First tile right (dark), and among the four (pale)")
    gridlines = [(percent / 100, f"{percent}%") for percent in range(0, 101, 25)]
    return Chart(captions.translate(title), bars, gridlines)


def _takings_chart(title: str, buckets: Sequence[_Bucket], report: SalesReport, captions: Captions) -> Chart:
    highest = max([Decimal(1), *(bucket.figures.total for bucket in buckets)])
    step = _grid_step(highest)
    step_count = ceil(highest / step)
    top = step * step_count

    bars = []
    for label, name, figures in buckets:
        caption = f"{name}: {captions.localizer.money(figures.total)}, {captions.labels(figures)}"
        bars.append(Bar(label, height=float(figures.total / top), pale_height=0, caption=caption))
    gridlines = [(index / step_count, captions.cell((index * step).normalize())) for index in range(step_count + 1)]
    return Chart(f"{captions.translate(title)}, {report.currency}", bars, gridlines)


def _grid_step(highest: Decimal) -> Decimal:
    """Return the smallest round step, of 1, 2 or 5 times a power of ten, that needs few enough gridlines."""
    round_steps = [Decimal(digits).scaleb(highest.adjusted() - 1) for digits in (2, 5, 10, 20, 50)]
    return next(step for step in round_steps if highest <= MAX_GRID_STEPS * step)


def _split_period(report: SalesReport, captions: Captions) -> tuple[str, list[_Bucket]]:
    """Split a report into days, months or years, by its length. Return a title that says which, and the buckets."""
    known_days = [day for day in (*report.days, report.selection.first, report.selection.last) if day]
    if not known_days:
        return _("By day"), []
    first = min(known_days)
    last = max(known_days)

    day_count = (last - first).days + 1
    if day_count <= MAX_DAY_BARS:
        days = [first + timedelta(days=offset) for offset in range(day_count)]
        return _("By day"), [_Bucket(str(day.day), captions.cell(day), report.days.get(day, Figures())) for day in days]

    month_count = count_months(first, last)
    if month_count <= MAX_MONTH_BARS:
        months = [month_start(first, offset) for offset in range(month_count)]
        return _("By month"), _group_days(report, months, lambda day: f"{day:%Y-%m}")

    # Only the years with sales, as a period may be given as all of history.
    first_year = min(report.days, default=first).year
    last_year = max(report.days, default=first).year
    years = [date(year, 1, 1) for year in range(first_year, last_year + 1)]
    return _("By year"), _group_days(report, years, lambda day: str(day.year))


def _group_days(report: SalesReport, starts: list[date], name_of: Callable[[date], str]) -> list[_Bucket]:
    """Return a bucket for each start, with the figures of all days that have its name."""
    sums: dict[str, Figures] = defaultdict(Figures)
    for day, figures in report.days.items():
        sums[name_of(day)].add(figures)
    return [_Bucket(name, name, sums[name]) for name in map(name_of, starts)]
