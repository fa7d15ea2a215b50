"""Words, money, weights and dates as a shopper reads them, on the screen and on the label."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import ROUND_CEILING, Decimal
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from babel import Locale
from babel.dates import format_date
from babel.numbers import format_currency, get_decimal_symbol

from kiosk.errors import Message
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Quote
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS, Per

if TYPE_CHECKING:
    from kiosk.settings import Settings

_TRANSLATIONS = files("kiosk") / "translations"
_STAFF_TRANSLATIONS = _TRANSLATIONS / "staff"
LANGUAGES, STAFF_LANGUAGES = (
    ("en", *sorted(file.name.removesuffix(".po") for file in folder.iterdir() if file.name.endswith(".po")))
    for folder in (_TRANSLATIONS, _STAFF_TRANSLATIONS)
)


@cache
def _translations(language: str, for_staff: bool = False) -> dict[str, str]:
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    with ((_STAFF_TRANSLATIONS if for_staff else _TRANSLATIONS) / f"{language}.po").open("rb") as file:
        return {str(message.id): str(message.string) for message in read_po(file) if message.string}


_money = lru_cache(maxsize=4096)(format_currency)


def language_name(language: str) -> str:
    """In that language."""
    return _translations(language, False).get("English", "English")


@dataclass(frozen=True)
class Wording:
    settings: "Settings"
    language: str
    for_staff: bool = False

    def tr(self, english: str, **values: object) -> str:
        found = _translations(self.language, self.for_staff).get(english)
        return (found or _translations(self.language, False).get(english, english)).format(**values)

    def said(self, message: object) -> str:
        """An error or a Message, in this language if it was made by `say`."""
        if not isinstance(text := str(message), Message):
            return text
        values = {name: self.said(each) if isinstance(each, Message) else each for name, each in text.values.items()}
        return self.tr(text.template, **values)

    @property
    def prefers_second_name(self) -> bool:
        store = self.settings.store
        # To a shopper of a third language, any second one is nearer than Chinese.
        return self.language != store.language and (self.language == store.second_language or store.language == "zh")

    def names(self, product: Product) -> tuple[str, str]:
        """The name in this language, then the other one."""
        if product.second_name and self.prefers_second_name:
            return product.second_name, product.name
        return product.name, product.second_name

    def money(self, amount: Decimal) -> str:
        return _money(amount, self.settings.store.currency, locale=self.settings.store.locale)

    def number(self, amount: Decimal) -> str:
        return f"{amount:f}".replace(".", get_decimal_symbol(self.settings.store.locale))

    def weight(self, amount: Decimal) -> str:
        return f"{self.number(amount)} {self.settings.scale.unit}"

    def price_per(self, amount: Decimal, per: Per, piece: str = "") -> str:
        # A piece's word is in the store's language, so other shoppers read "each".
        if per is Per.EACH and piece and self.language == self.settings.store.language:
            return f"{self.money(amount)}/{piece}"
        if per is Per.EACH:
            return self.tr("{price} each", price=self.money(amount))
        if per is Per.JIN:
            return self.tr("{price}/500g", price=self.money(amount))
        return f"{self.money(amount)}/{per}"

    def unit_price(self, product: Product) -> str:
        return self.price_per(product.price, product.per, product.piece)

    def usual_price(self, product: Product) -> str:
        return self.price_per(product.usual_price, product.per, product.piece) if product.usual_price else ""

    def working(self, product: Product, quote: Quote) -> str:
        """What the total is made of."""
        amount = quote.count if quote.net is None else self.weight(quote.net)
        return f"{amount} × {self.unit_price(product)}"

    def date(self, day: date) -> str:
        store = self.settings.store
        # Figures only, as month names would be in the locale's language and not the shopper's.
        pattern = Locale.parse(store.locale).date_formats["short"].pattern
        return format_date(day, re.sub("y+", "y", pattern), store.locale)

    def clock(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.settings.store.time_zone):%H:%M}"

    def moment(self, moment: datetime) -> str:
        return f"{self.date(moment.astimezone(self.settings.store.time_zone).date())} {self.clock(moment)}"

    def notice(self, notice: Notice) -> str:
        tr, rules = self.tr, self.settings.rules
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
        unit = self.settings.scale.unit
        if unit == "kg" and grams < 1000:
            return f"{self.number(grams.normalize())}\u00a0g"
        return self.weight((grams / GRAMS[unit]).quantize(Decimal("0.01"), ROUND_CEILING).normalize())


def staff_wording(settings: "Settings", language: str | None = None) -> Wording:
    """In English, where the staff's words have no translation."""
    language = language or settings.store.language
    return Wording(settings, language if language in STAFF_LANGUAGES else "en", for_staff=True)
