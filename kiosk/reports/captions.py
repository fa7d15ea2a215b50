"""Puts sales figures into words, the same on the screen, on paper and on the command line."""

from datetime import date
from decimal import Decimal
from functools import cache

from babel import Locale
from babel.numbers import NumberPattern, parse_pattern

from kiosk.i18n import Localizer
from kiosk.messages import _, ngettext
from kiosk.reports.figures import PIECES, Figures, SalesReport, units_of
from kiosk.storage.schema import FlagReason, VoidReason
from kiosk.storage.selection import SaleFilter, SaleStatus, Selection

TableCell = str | int | Decimal | float | date | None  # a float is a share; a Decimal has the places to be shown

TAKINGS = _("Takings")
LABELS = _("Labels")
AT_STAKE = _("At stake")
TOP1 = _("First tile right")
TOP4 = _("Among the four tiles")
SECONDS = _("Seconds per weighing")
UNIT_NAMES = {"kg": "kg", "lb": "lb", PIECES: _("Pieces")}
STATUS_TITLES: dict[str, str] = {
    SaleStatus.PRINTED: _("Printed"),
    SaleStatus.UNKNOWN: _("Print unknown"),
    SaleStatus.FAILED: _("Print failed"),
    SaleStatus.VOIDED: _("Voided"),
}
LIST_TITLES: dict[str, str] = {SaleFilter.FLAGGED: _("Flagged"), **STATUS_TITLES, SaleFilter.PREPACKS: _("Pre-packed")}
FLAG_TITLES: dict[str, str] = {
    FlagReason.CHEAPER_CHOICE: _("A cheaper product was chosen"),
    FlagReason.MIXED_PLATTER: _("Two kinds were weighed as one"),
    FlagReason.PRODUCE_AS_CONTAINER: _("Produce was tared as a container"),
    FlagReason.HEAVY_CONTAINER: _("The container outweighed the goods"),
    VoidReason.WRONG_ITEM: _("Voided, but the label still scans"),
}

_parse_locale = cache(Locale.parse)


class Captions:
    """Formats the parts of a sales report, in one language and the store's locale."""

    def __init__(self, localizer: Localizer) -> None:
        self.localizer = localizer
        self.translate = localizer.translate

    def period(self, selection: Selection) -> str:
        first = self.localizer.date(selection.first) if selection.first else None
        last = self.localizer.date(selection.last) if selection.last else None
        if first and last:
            return first if first == last else f"{first} – {last}"
        if first:
            return self.translate(_("From {day}", day=first))
        if last:
            return self.translate(_("Until {day}", day=last))
        return self.translate(_("All days"))

    def heading(self, report: SalesReport) -> str:
        """Return the report's period, and what it is narrowed to."""
        return " · ".join([self.period(report.selection), *report.scope])

    def title(self, report: SalesReport) -> str:
        """Return the heading with the shop's name before it, for a report that is read elsewhere."""
        return f"{self.localizer.settings.store.name}: {self.heading(report)}"

    def note(self, report: SalesReport) -> str:
        """Return the caveats that go with every report."""
        sentences = [_("A printed label is not a payment. Takings are the sum of the labels.")]
        if count := report.samples.labels:
            samples = ngettext(
                "{number} of these labels is a made-up sample.",
                "{number} of these labels are made-up samples.",
                count,
                number=self.cell(count),
            )
            sentences.append(samples)
        return " ".join(map(self.translate, sentences))

    def cell(self, value: TableCell) -> str:
        """Format a value by its type."""
        if value is None:
            return "–"
        if isinstance(value, date):
            return self.localizer.date(value)
        if isinstance(value, float):
            percent = round(Decimal(100 * value), 1)
            return f"{self.localizer.number(percent)}%"
        if isinstance(value, int | Decimal):
            places = max(0, -int(Decimal(value).as_tuple().exponent))
            return str(_number_pattern(places).apply(value, _parse_locale(self.localizer.settings.store.locale)))
        return self.translate(value)

    def quantity(self, amount: Decimal, unit: str) -> str:
        number = self.cell(amount)
        if unit == PIECES:
            return self.translate(ngettext("{number} pc", "{number} pcs", int(amount), number=number))
        return f"{number} {unit}"

    def quantities(self, figures: Figures) -> str:
        return " · ".join(self.quantity(figures.quantities[unit], unit) for unit in units_of([figures]))

    def labels(self, figures: Figures) -> str:
        number = self.cell(figures.labels)
        return self.translate(ngettext("{number} label", "{number} labels", figures.labels, number=number))

    def camera(self, figures: Figures) -> str:
        """Return how often the camera was right, and how long a weighing took."""
        text = _(
            "First tile {top1} · four tiles {top4} · {seconds} s",
            top1=self.cell(figures.top1),
            top4=self.cell(figures.top4),
            seconds=self.cell(figures.seconds_per_weighing),
        )
        return self.translate(text)

    def change(self, now: Decimal | int, before: Decimal | int) -> str:
        """Return the change from the period before as a signed percentage, or nothing if that had none."""
        share = relative_change(now, before)
        if share is None:
            return ""
        sign = "+" if share >= 0 else "−"
        return sign + self.cell(abs(share))


def relative_change(now: Decimal | int, before: Decimal | int) -> float | None:
    return float(now / before - 1) if before else None


@cache
def _number_pattern(places: int) -> NumberPattern:
    return parse_pattern(f"#,##{0:.{places}f}")
