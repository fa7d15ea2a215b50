"""Says which sales a report or a list is about, and names the states and purposes that a sale can have."""

from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum

DAY = timedelta(days=1)


class SaleStatus(StrEnum):
    """What became of a sale's label."""

    PRINTED = "printed"
    UNKNOWN = "unknown"  # it may have printed
    FAILED = "failed"
    VOIDED = "voided"


COUNTED = (SaleStatus.PRINTED, SaleStatus.UNKNOWN)  # these make up the takings


class Purpose(StrEnum):
    """Why a label was printed."""

    SHOPPER = ""
    PREPACK = "prepack"
    SAMPLE = "sample"  # made up, in a demo store


class SaleFilter(StrEnum):
    """A kind of sale to which a list can be narrowed."""

    FLAGGED = "flagged"
    VOIDED = "voided"
    FAILED = "failed"
    UNKNOWN = "unknown"
    PREPACKS = "prepacks"


@dataclass(frozen=True)
class Selection:
    """The sales of some days, scales, product and category. A field that is None narrows nothing.

    Days are those of the store that made the sale, and both ends are included.
    """

    first: date | None = None
    last: date | None = None
    scales: tuple[str, ...] | None = None
    product: str | None = None
    category: str | None = None  # as it was at the sale

    def shift(self, periods: int) -> "Selection | None":
        """Return the selection moved by so many times its own length. Whole months stay whole months.

        Return None if the period is open at one end, or would leave the calendar.
        """
        first = self.first
        last = self.last
        if not (first and last):
            return None
        try:
            if first.day == 1 and last == month_end(last):
                months = periods * count_months(first, last)
                return replace(self, first=month_start(first, months), last=month_end(month_start(last, months)))
            step = periods * (last - first + DAY)
            return replace(self, first=first + step, last=last + step)
        except (OverflowError, ValueError):
            return None


def count_months(first: date, last: date) -> int:
    """Return how many calendar months a period touches."""
    return 12 * (last.year - first.year) + last.month - first.month + 1


def month_start(day: date, months_later: int = 0) -> date:
    """Return the first day of this day's month, or of a later or earlier month."""
    years, month = divmod(day.month - 1 + months_later, 12)
    return date(day.year + years, month + 1, 1)


def month_end(day: date) -> date:
    _first_weekday, day_count = monthrange(day.year, day.month)
    return day.replace(day=day_count)
