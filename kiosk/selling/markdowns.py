"""Lower prices for a part of the day. Where several hold, the shopper gets the lowest."""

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
    """For a product or a category; by a percentage or to a price. Times are on the shop's own clock."""

    id: str
    starts: time
    ends: time  # on the next day, if it is not later than `starts`
    day: date | None = None  # None for every day
    product: str | None = None
    category: str | None = None
    percent: int | None = None
    amount: Decimal | None = None
    per: str | None = None  # what the amount was for

    def is_active(self, local: datetime) -> bool:
        began = local.date()
        if not _has_passed(local, began, self.starts):
            began -= timedelta(days=1)
        return self.day in (None, began) and not _has_passed(local, self._last_day(began), self.ends)

    def is_over(self, local: datetime) -> bool:
        return self.day is not None and _has_passed(local, self._last_day(self.day), self.ends)

    def _last_day(self, first_day: date) -> date:
        return first_day if self.starts < self.ends else first_day + timedelta(days=1)

    def covers(self, product: Product) -> bool:
        return product.code == self.product or product.category == self.category

    def fits(self, product: Product) -> bool:
        """Whether it can be said in the product's unit, which may have changed since the markdown was set."""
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


def _has_passed(local: datetime, day: date, clock: time) -> bool:
    """Whether the shop's clock has shown that time yet. It stays so during the hour that is repeated in autumn."""
    moment = datetime.combine(day, clock, local.tzinfo)
    return local >= moment or (local.fold == 1 and local.timestamp() >= moment.timestamp())


def can_mark_down(rules: Rules, product: Product) -> bool:
    """Without the price in the barcode, the till would charge in full."""
    lowered = replace(product, usual_price=product.price)
    return rules.barcodes.carries_price(lowered) and not rules.barcodes.problem(lowered)


def apply_markdowns(rules: Rules, products: Iterable[Product], holding: Sequence[Markdown]) -> list[Product]:
    def lowest(product: Product) -> Product:
        prices = (each.price_of(rules, product) for each in holding if each.covers(product))
        price = min(prices, default=product.price)
        if price >= product.price or not can_mark_down(rules, product):
            return product
        return replace(product, price=price, usual_price=product.price)

    return list(map(lowest, products) if holding else products)
