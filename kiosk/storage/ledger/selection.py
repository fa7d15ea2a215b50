"""Which sales a manager looks at, and what can have become of a sale."""

from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum

DAY = timedelta(days=1)


class SaleStatus(StrEnum):
    PRINTED = "printed"
    UNKNOWN = "unknown"
    FAILED = "failed"
    VOIDED = "voided"


COUNTED = (SaleStatus.PRINTED, SaleStatus.UNKNOWN)


class Purpose(StrEnum):
    SHOPPER = ""
    PREPACK = "prepack"
    SAMPLE = "sample"  # made up, in a demo store


class SaleFilter(StrEnum):
    FLAGGED = "flagged"
    VOIDED = "voided"
    FAILED = "failed"
    UNKNOWN = "unknown"
    PREPACKS = "prepacks"


@dataclass(frozen=True)
class Selection:
    """Days are the selling store's own, and both ends are included. None leaves a thing open."""

    first: date | None = None
    last: date | None = None
    scales: tuple[str, ...] | None = None
    product: str | None = None
    category: str | None = None  # as it was at the sale

    def shift(self, periods: int) -> "Selection | None":
        """As many days earlier or later; whole months stay whole months."""
        first, last = self.first, self.last
        if not (first and last):
            return None
        try:
            if first.day == 1 and last == month_end(last):
                months = periods * (12 * (last.year - first.year) + last.month - first.month + 1)
                return replace(self, first=month_start(first, months), last=month_end(month_start(last, months)))
            step = periods * (last - first + DAY)
            return replace(self, first=first + step, last=last + step)
        except (OverflowError, ValueError):
            return None


def month_start(day: date, months_later: int = 0) -> date:
    years, month = divmod(day.month - 1 + months_later, 12)
    return date(day.year + years, month + 1, 1)


def month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])
