"""How sales are worded: the same on the screen, on paper and on the command line."""

from datetime import date
from decimal import Decimal
from functools import cache

from babel import Locale
from babel.numbers import NumberPattern, parse_pattern

from kiosk.i18n import Localizer
from kiosk.messages import _
from kiosk.reports.figures import Figures, SalesReport, units_of
from kiosk.storage.ledger.selection import SaleFilter, SaleStatus, Selection

Cell = str | int | Decimal | float | date | None  # a float is a share; a Decimal has the places to be shown

NO_PAYMENT = _("A printed label is not a payment. Takings are what the labels came to.")
TAKINGS, LABELS, AT_STAKE = _("Takings"), _("Labels"), _("At stake")
TOP1, TOP4, SECONDS = _("First tile right"), _("Among the four tiles"), _("Seconds a weighing")
UNIT_NAMES = {"kg": "kg", "lb": "lb", "each": _("Pieces")}
STATUS_TITLES: dict[str, str] = {
    SaleStatus.PRINTED: _("Printed"),
    SaleStatus.UNKNOWN: _("Print unknown"),
    SaleStatus.FAILED: _("Print failed"),
    SaleStatus.VOIDED: _("Voided"),
}
LIST_TITLES: dict[str, str] = {SaleFilter.FLAGGED: _("Flagged"), **STATUS_TITLES, SaleFilter.PREPACKS: _("Pre-packed")}
FLAG_TITLES = {
    "cheaper_choice": _("A cheaper product was chosen"),
    "mixed_platter": _("Two kinds were weighed as one"),
    "produce_as_container": _("Produce was tared as a container"),
    "heavy_container": _("The container outweighed the goods"),
    "wrong_item": _("Voided, but the label still scans"),
}


class Captions:
    def __init__(self, localizer: Localizer) -> None:
        self.localizer, self.translate = localizer, localizer.translate

    def period(self, selection: Selection) -> str:
        first, last = (each and self.localizer.date(each) for each in (selection.first, selection.last))
        if first and last:
            return first if first == last else f"{first} – {last}"
        if first or last:
            return self.translate(_("From {day}", day=first) if first else _("Until {day}", day=last))
        return self.translate(_("All days"))

    def heading(self, review: SalesReport) -> str:
        return " · ".join([self.period(review.selection), *review.scope])

    def note(self, review: SalesReport) -> str:
        samples = _("{count} of these labels are made-up samples.", count=self.cell(review.samples.labels))
        return " ".join(map(self.translate, [NO_PAYMENT, *[samples] * bool(review.samples.labels)]))

    def cell(self, value: Cell) -> str:
        if isinstance(value, date):
            return self.localizer.date(value)
        if isinstance(value, float):
            return f"{self.localizer.number(round(Decimal(100 * value), 1))}%"
        if isinstance(value, int | Decimal):
            places = max(0, -int(Decimal(value).as_tuple().exponent))
            return str(_pattern(places).apply(value, _locale(self.localizer.settings.store.locale)))
        return "–" if value is None else self.translate(value)

    def quantity(self, amount: Decimal, unit: str) -> str:
        return (
            self.translate(_("{count} pcs", count=self.cell(amount)))
            if unit == "each"
            else f"{self.cell(amount)} {unit}"
        )

    def quantities(self, figures: Figures) -> str:
        return " · ".join(self.quantity(figures.quantities[unit], unit) for unit in units_of([figures]))

    def labels(self, figures: Figures) -> str:
        return self.translate(
            _("1 label") if figures.labels == 1 else _("{count} labels", count=self.cell(figures.labels))
        )

    def camera(self, figures: Figures) -> str:
        rates = {"top1": self.cell(figures.top1), "top4": self.cell(figures.top4)}
        seconds = self.cell(figures.seconds_per_weighing)
        return self.translate(_("First tile {top1} · four tiles {top4} · {seconds} s", seconds=seconds, **rates))

    def change(self, now: Decimal | int, before: Decimal | int) -> str:
        share = change_of(now, before)
        return "" if share is None else ("+" if share >= 0 else "−") + self.cell(abs(share))


def change_of(now: Decimal | int, before: Decimal | int) -> float | None:
    return float(now / before - 1) if before else None


@cache
def _pattern(places: int) -> NumberPattern:
    return parse_pattern(f"#,##{0:.{places}f}")


_locale = cache(Locale.parse)
