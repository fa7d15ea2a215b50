"""How sales are worded: the same on the screen, on paper and on the command line."""

from datetime import date
from decimal import Decimal
from functools import cache

from babel import Locale
from babel.numbers import NumberPattern, parse_pattern

from kiosk.errors import say
from kiosk.reports.figures import Figures, Review, units_of
from kiosk.reports.selection import Only, SaleStatus, Selection
from kiosk.wording import Wording

Cell = str | int | Decimal | float | date | None  # a float is a share; a Decimal has the places to be shown

NO_PAYMENT = say("A printed label is not a payment. Takings are what the labels came to.")
TAKINGS, LABELS, AT_STAKE = say("Takings"), say("Labels"), say("At stake")
TOP1, TOP4, SECONDS = say("First tile right"), say("Among the four tiles"), say("Seconds a weighing")
UNIT_NAMES = {"kg": "kg", "lb": "lb", "each": say("Pieces")}
STATUSES: dict[str, str] = {
    SaleStatus.PRINTED: say("Printed"),
    SaleStatus.UNKNOWN: say("Print unknown"),
    SaleStatus.FAILED: say("Print failed"),
    SaleStatus.VOIDED: say("Voided"),
}
LISTS: dict[str, str] = {Only.FLAGGED: say("Flagged"), **STATUSES, Only.PREPACKS: say("Pre-packed")}
FLAGS = {
    "cheaper_choice": say("A cheaper product was chosen"),
    "mixed_platter": say("Two kinds were weighed as one"),
    "produce_as_container": say("Produce was tared as a container"),
    "heavy_container": say("The container outweighed the goods"),
    "wrong_item": say("Voided, but the label still scans"),
}


class Captions:
    def __init__(self, wording: Wording) -> None:
        self.wording, self.said = wording, wording.said

    def period(self, selection: Selection) -> str:
        first, last = (each and self.wording.date(each) for each in (selection.first, selection.last))
        if first and last:
            return first if first == last else f"{first} – {last}"
        if first or last:
            return self.said(say("From {day}", day=first) if first else say("Until {day}", day=last))
        return self.said(say("All days"))

    def heading(self, review: Review) -> str:
        return " · ".join([self.period(review.selection), *review.scope])

    def note(self, review: Review) -> str:
        samples = say("{count} of these labels are made-up samples.", count=self.cell(review.samples.labels))
        return " ".join(map(self.said, [NO_PAYMENT, *[samples] * bool(review.samples.labels)]))

    def cell(self, value: Cell) -> str:
        if isinstance(value, date):
            return self.wording.date(value)
        if isinstance(value, float):
            return f"{self.wording.number(round(Decimal(100 * value), 1))}%"
        if isinstance(value, int | Decimal):
            places = max(0, -int(Decimal(value).as_tuple().exponent))
            return str(_pattern(places).apply(value, _locale(self.wording.settings.store.locale)))
        return "–" if value is None else self.said(value)

    def quantity(self, amount: Decimal, unit: str) -> str:
        return (
            self.said(say("{count} pcs", count=self.cell(amount))) if unit == "each" else f"{self.cell(amount)} {unit}"
        )

    def quantities(self, figures: Figures) -> str:
        return " · ".join(self.quantity(figures.quantities[unit], unit) for unit in units_of([figures]))

    def labels(self, figures: Figures) -> str:
        return self.said(
            say("1 label") if figures.labels == 1 else say("{count} labels", count=self.cell(figures.labels))
        )

    def camera(self, figures: Figures) -> str:
        rates = {"top1": self.cell(figures.top1), "top4": self.cell(figures.top4)}
        seconds = self.cell(figures.seconds_a_weighing)
        return self.said(say("First tile {top1} · four tiles {top4} · {seconds} s", seconds=seconds, **rates))

    def change(self, now: Decimal | int, before: Decimal | int) -> str:
        share = change_of(now, before)
        return "" if share is None else ("+" if share >= 0 else "−") + self.cell(abs(share))


def change_of(now: Decimal | int, before: Decimal | int) -> float | None:
    return float(now / before - 1) if before else None


@cache
def _pattern(places: int) -> NumberPattern:
    return parse_pattern(f"#,##{0:.{places}f}")


_locale = cache(Locale.parse)
