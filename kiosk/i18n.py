"""Words, money, weights and dates in a reader's language and the store's locale, for screens, labels and reports."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import ROUND_CEILING, Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from babel import Locale
from babel.dates import format_date
from babel.numbers import format_currency, get_decimal_symbol

from kiosk.errors import describe_error
from kiosk.messages import STAFF_LANGUAGES, Domain, LazyString, load_translations
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Quote
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS_PER_UNIT, Per

if TYPE_CHECKING:
    from kiosk.settings.schema import Settings


_cached_format_currency = lru_cache(maxsize=4096)(format_currency)


def language_name(language: str) -> str:
    """Return a language's name for itself, such as Deutsch."""
    translations = load_translations(language, Domain.SHOPPER)
    # Translators: the name of this language, in this language.
    return translations.gettext("English")


@dataclass(frozen=True)
class Localizer:
    """Translates text into one language, and formats numbers and dates in the store's locale."""

    settings: "Settings"
    language: str
    for_staff: bool = False

    @property
    def _domain(self) -> Domain:
        return Domain.STAFF if self.for_staff else Domain.SHOPPER

    def tr(self, english: str, **values: object) -> str:
        """Translate an English template, and fill in its values."""
        if not english:  # gettext would return the catalog's header
            return ""
        translations = load_translations(self.language, self._domain)
        return translations.gettext(english).format(**values)

    def translate(self, message: object) -> str:
        """Translate a lazy message or an error, with all its parts. Any other text is returned as it is."""
        text = describe_error(message) if isinstance(message, Exception) else str(message)
        if not isinstance(text, LazyString):
            return text
        values = dict(text.values)
        for name, value in values.items():
            if isinstance(value, LazyString):
                values[name] = self.translate(value)
        if text.plural_template is None:
            return self.tr(text.template, **values)
        translations = load_translations(self.language, self._domain)
        template = translations.ngettext(text.template, text.plural_template, cast(int, values["count"]))
        return template.format(**values)

    @property
    def prefers_second_name(self) -> bool:
        """Whether this reader is better served by a product's second name."""
        store = self.settings.store
        if self.language == store.language:
            return False
        # A shopper who reads neither of the store's languages can more likely read the second than Chinese.
        return self.language == store.second_language or store.language == "zh"

    def names(self, product: Product) -> tuple[str, str]:
        """Return a product's two names, with the one for this reader first."""
        if product.second_name and self.prefers_second_name:
            return product.second_name, product.name
        return product.name, product.second_name

    def money(self, amount: Decimal) -> str:
        return _cached_format_currency(amount, self.settings.store.currency, locale=self.settings.store.locale)

    def number(self, amount: Decimal) -> str:
        return f"{amount:f}".replace(".", get_decimal_symbol(self.settings.store.locale))

    def weight(self, amount: Decimal) -> str:
        return f"{self.number(amount)} {self.settings.scale.unit}"

    def price_per(self, amount: Decimal, per: Per, piece: str = "") -> str:
        """Format a price with its unit, such as €2.49/kg."""
        # A piece's word is in the store's language, so other shoppers read "each".
        if per is Per.EACH and piece and self.language == self.settings.store.language:
            return f"{self.money(amount)}/{piece}"
        if per is Per.EACH:
            return self.tr("{price} each", price=self.money(amount))
        if per is Per.JIN:
            # Translators: the price per 斤.
            return self.tr("{price}/500g", price=self.money(amount))
        return f"{self.money(amount)}/{per}"

    def unit_price(self, product: Product) -> str:
        return self.price_per(product.price, product.per, product.piece)

    def usual_price(self, product: Product) -> str:
        """Format the unit price before a markdown. It is empty if the product is not marked down."""
        if not product.usual_price:
            return ""
        return self.price_per(product.usual_price, product.per, product.piece)

    def calculation(self, product: Product, quote: Quote) -> str:
        """Format the multiplication that gives the total, such as 1.236 kg × €5.32/kg."""
        amount = quote.count if quote.net is None else self.weight(quote.net)
        return f"{amount} × {self.unit_price(product)}"

    def date(self, day: date) -> str:
        store = self.settings.store
        # Figures only, as month names would be in the locale's language and not the shopper's.
        pattern = Locale.parse(store.locale).date_formats["short"].pattern
        return format_date(day, re.sub("y+", "y", pattern), store.locale)

    def time_of_day(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.settings.store.time_zone):%H:%M}"

    def date_and_time(self, moment: datetime) -> str:
        day = moment.astimezone(self.settings.store.time_zone).date()
        return f"{self.date(day)} {self.time_of_day(moment)}"

    def notice(self, notice: Notice) -> str:
        """Return the sentence that a shopper reads for a notice."""
        tr = self.tr
        rules = self.settings.rules
        return {
            Notice.SCALE_UNAVAILABLE: tr("Scale unavailable. Please ask our staff."),
            Notice.WRONG_UNIT: tr("The scale is set to the wrong unit. Please ask our staff."),
            Notice.CLEAR_PLATTER: tr("Please take everything off the scale first."),
            Notice.WIPE_PLATTER: tr("Please wipe the platter."),
            Notice.BELOW_ZERO: tr("The scale needs zeroing. Please tell our staff."),
            Notice.TARE_LEFT: tr("A tare is left on the scale. Please clear it, or ask our staff."),
            Notice.NO_GOODS: tr("Put your goods on the scale first."),
            Notice.TOO_LIGHT: tr("Too light. The minimum is {weight}.", weight=self._limit(rules.minimum_grams)),
            Notice.TOO_HEAVY: tr("Too heavy. The maximum is {weight}.", weight=self._limit(rules.capacity_grams)),
            Notice.TARE_TOO_HIGH: tr("The goods weigh no more than their packaging."),
            Notice.CONTAINER_TOO_HEAVY: tr(
                "An empty container may weigh up to {weight}.", weight=self._limit(rules.heaviest_container_grams)
            ),
            Notice.TARE_REMOVED: tr("The container was lifted, so its tare is gone."),
            Notice.NOT_SETTLED: tr("Let the weight settle, then tap again."),
            Notice.LOAD_CHANGED: tr("The weight changed. Please tap again."),
            Notice.ALREADY_LABELLED: tr("These goods have a label. Please take them off the scale."),
            Notice.OFF_SALE: tr("This product is not on sale."),
            Notice.PRICE_CHANGED: tr("The price has changed. Please check it and tap again."),
            Notice.NO_COUNT: tr("Please enter how many."),
            Notice.ONE_A_LABEL: tr("Each piece needs its own label."),
            Notice.NO_BARCODE: tr("This does not fit on a barcode. Weigh less, or ask our staff."),
            Notice.PAPER_OUT: tr("The printer is out of labels. Please ask our staff."),
            Notice.HEAD_OPEN: tr("The printer is open. Please ask our staff."),
            Notice.PRINTER_UNAVAILABLE: tr("Printer unavailable. Please ask our staff."),
            Notice.NOT_RECORDED: tr("The sale could not be saved. Please ask our staff."),
            Notice.PRINT_FAILED: tr("The label did not print. Please tap again."),
            Notice.PRINT_UNKNOWN: tr("If no label came out, please ask our staff."),
            Notice.VOIDED: tr("That label is cancelled. Please throw it away."),
            Notice.NOT_VOIDED: tr("The label could not be cancelled. Please ask our staff."),
        }[notice]

    def _limit(self, grams: Decimal) -> str:
        """Format a limit of the scale, in grams if it is small and the scale is metric."""
        unit = self.settings.scale.unit
        if unit == "kg" and grams < 1000:
            return f"{self.number(grams.normalize())}\u00a0g"
        in_scale_unit = grams / GRAMS_PER_UNIT[unit]
        rounded = in_scale_unit.quantize(Decimal("0.01"), ROUND_CEILING)
        return self.weight(rounded.normalize())


def staff_localizer(settings: "Settings", language: str | None = None) -> Localizer:
    """Return the localizer for staff. It is English if the staff screens lack the language."""
    language = language or settings.store.language
    return Localizer(settings, language if language in STAFF_LANGUAGES else "en", for_staff=True)
