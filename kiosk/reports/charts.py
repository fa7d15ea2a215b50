"""A review's bar charts, as shares of their height, for the screen and the page to draw."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from math import ceil

from kiosk.messages import _
from kiosk.reports.captions import Captions
from kiosk.reports.figures import Figures, SalesReport
from kiosk.storage.ledger.selection import month_start

MOST_DAYS, MOST_MONTHS = 93, 48
OPENING_HOURS = range(8, 21)  # the least that is shown


@dataclass(frozen=True)
class Bar:
    label: str
    height: float
    pale_height: float  # a paler bar
    caption: str


@dataclass(frozen=True)
class Chart:
    title: str
    bars: Sequence[Bar]
    gridlines: Sequence[tuple[float, str]]  # each one's height, and its figure

    def labelled_bars(self, most: int) -> range:
        """The bars whose labels there is room for."""
        return range(0, len(self.bars), max(1, ceil(len(self.bars) / max(1, most))))


def takings_by_day(review: SalesReport, captions: Captions) -> Chart:
    title, steps = _over_time(review, captions)
    return _takings(title, steps, review, captions)


def takings_by_hour(review: SalesReport, captions: Captions) -> Chart:
    shown = [*review.hours, *OPENING_HOURS]
    steps = [
        (str(hour), f"{hour:02}:00", review.hours.get(hour, Figures())) for hour in range(min(shown), max(shown) + 1)
    ]
    return _takings(_("By hour"), steps, review, captions)


def camera_by_day(review: SalesReport, captions: Captions) -> Chart:
    bars = [
        Bar(label, each.top1 or 0, each.top4 or 0, f"{name}: {captions.camera(each)}")
        for label, name, each in _over_time(review, captions)[1]
    ]
    title = _("First tile right (dark), and among the four (pale)")
    return Chart(captions.translate(title), bars, [(share / 100, f"{share}%") for share in range(0, 101, 25)])


def _takings(title: str, steps: Sequence[tuple[str, str, Figures]], review: SalesReport, captions: Captions) -> Chart:
    most = max([Decimal(1), *(each.total for _, _, each in steps)])
    rounds = (Decimal(lead).scaleb(most.adjusted() - 1) for lead in (2, 5, 10, 20, 50))
    step = next(each for each in rounds if most <= 4 * each)
    top = step * (count := ceil(most / step))
    bars = [
        Bar(
            label,
            float(each.total / top),
            0,
            f"{name}: {captions.localizer.money(each.total)}, {captions.labels(each)}",
        )
        for label, name, each in steps
    ]
    lines = [(at / count, captions.cell((at * step).normalize())) for at in range(count + 1)]
    return Chart(f"{captions.translate(title)}, {review.currency}", bars, lines)


def _over_time(review: SalesReport, captions: Captions) -> tuple[str, list[tuple[str, str, Figures]]]:
    """A title, and each step's short label, full name and figures. A long period goes by months or by years."""
    ends = [*review.days, *filter(None, (review.selection.first, review.selection.last))]
    if not ends:
        return _("By day"), []
    first, last = min(ends), max(ends)
    months = 12 * (last.year - first.year) + last.month - first.month + 1
    if (days := (last - first).days + 1) <= MOST_DAYS:
        every = map(date.fromordinal, range(first.toordinal(), first.toordinal() + days))
        return _("By day"), [(str(day.day), captions.cell(day), review.days.get(day, Figures())) for day in every]
    if months <= MOST_MONTHS:
        names = [f"{month_start(first, later):%Y-%m}" for later in range(months)]
        return _("By month"), _gathered(review, names, lambda day: f"{day:%Y-%m}")
    years = range(min(review.days, default=first).year, max(review.days, default=first).year + 1)
    return _("By year"), _gathered(review, list(map(str, years)), lambda day: str(day.year))


def _gathered(review: SalesReport, names: list[str], name_of: Callable[[date], str]) -> list[tuple[str, str, Figures]]:
    steps: dict[str, Figures] = defaultdict(Figures)
    for day, figures in review.days.items():
        steps[name_of(day)].add(figures)
    return [(name, name, steps[name]) for name in names]
