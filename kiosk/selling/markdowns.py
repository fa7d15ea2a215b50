"""Markdowns: lower prices for a part of the day. Where several apply, the shopper gets the lowest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import ROUND_FLOOR, Decimal

from kiosk.selling.pricing import Rules
from kiosk.selling.product import Product
from kiosk.selling.units import Per


@dataclass(frozen=True)
class MarkdownTarget:
    """What staff are marking down: a product, with the unit that they saw its price in, or a category."""

    code: str | None = None
    per: Per | None = None
    category: str | None = None


@dataclass(frozen=True)
class Markdown:
    """A rule that lowers the price of a product or a category, by a percentage or to an amount.

    Times are in the store's time zone. The fields are the columns of the `markdowns` table.
    """

    id: str
    starts: time
    ends: time  # on the next day, if it is not later than `starts`
    day: date | None = None  # None for every day
    product: str | None = None
    category: str | None = None
    percent: int | None = None
    amount: Decimal | None = None
    per: str | None = None  # the `Per` that the amount is for

    def is_active(self, local: datetime) -> bool:
        """Return whether the markdown applies at this local time."""
        start_day = local.date()
        if not _has_passed(local, start_day, self.starts):
            start_day -= timedelta(days=1)
        return self.day in (None, start_day) and not _has_passed(local, self._end_day(start_day), self.ends)

    def is_over(self, local: datetime) -> bool:
        """Return whether the markdown will never apply again."""
        return self.day is not None and _has_passed(local, self._end_day(self.day), self.ends)

    def covers(self, product: Product) -> bool:
        """Return whether the markdown is for this product or its category."""
        return product.code == self.product or product.category == self.category

    def fits(self, product: Product) -> bool:
        """Return whether its amount converts to the product's unit, which may have changed since it was set."""
        return self.percent is not None or Per(self.per or product.per).unit == product.per.unit

    def price_of(self, rules: Rules, product: Product) -> Decimal:
        """Return the price in the product's unit, rounded down so that the shopper gets all that was promised."""
        if self.percent is not None:
            exact = product.price * (100 - self.percent) / 100
        elif self.amount and self.per and self.fits(product):
            exact = self.amount * product.per.size / Per(self.per).size
        else:
            return product.price
        coin = Decimal(1).scaleb(-rules.currency_decimals)
        return max(coin, exact.quantize(coin, ROUND_FLOOR))

    def _end_day(self, start_day: date) -> date:
        return start_day if self.starts < self.ends else start_day + timedelta(days=1)


def _has_passed(local: datetime, day: date, clock: time) -> bool:
    """Return whether the store's clock has shown that time yet, also during the hour that is repeated in autumn."""
    moment = datetime.combine(day, clock, local.tzinfo)
    return local >= moment or (local.fold == 1 and local.timestamp() >= moment.timestamp())


def can_mark_down(rules: Rules, product: Product) -> bool:
    """Return whether the product's marked-down barcode carries the price. If not, the till would charge in full."""
    lowered = replace(product, usual_price=product.price)
    return rules.barcodes.carries_price(lowered) and not rules.barcodes.problem(lowered)


def apply_markdowns(rules: Rules, products: Iterable[Product], active: Sequence[Markdown]) -> list[Product]:
    """Return the products, each at the lowest price that the active markdowns give it."""
    if not active:
        return list(products)
    return [_at_lowest_price(rules, product, active) for product in products]


def _at_lowest_price(rules: Rules, product: Product, active: Sequence[Markdown]) -> Product:
    prices = (markdown.price_of(rules, product) for markdown in active if markdown.covers(product))
    lowest = min(prices, default=product.price)
    if lowest >= product.price or not can_mark_down(rules, product):
        return product
    return replace(product, price=lowest, usual_price=product.price)
