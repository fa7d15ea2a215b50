"""Lower prices for a part of the day. Where several hold, the shopper gets the lowest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import ROUND_FLOOR, Decimal

from kiosk.selling.pricing import Rules
from kiosk.selling.product import Product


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

    def holds(self, local: datetime) -> bool:
        now = local.time()
        began = local.date() - timedelta(days=now < self.starts)
        within = self.starts <= now < self.ends if self.starts < self.ends else not self.ends <= now < self.starts
        return within and self.day in (None, began)

    def is_over(self, local: datetime) -> bool:
        if self.day is None:
            return False
        last_day = self.day + timedelta(days=self.ends <= self.starts)
        return local >= datetime.combine(last_day, self.ends, local.tzinfo)

    def covers(self, product: Product) -> bool:
        return product.code == self.product or product.category == self.category

    def price_of(self, rules: Rules, product: Product) -> Decimal:
        """A percentage is rounded down, so that the shopper gets all that was promised."""
        if self.percent is None:
            return rules.as_money(self.amount) if self.amount and self.per == product.per else product.price
        coin = Decimal(1).scaleb(-rules.currency_decimals)
        return max(coin, (product.price * (100 - self.percent) / 100).quantize(coin, ROUND_FLOOR))


def can_mark_down(rules: Rules, product: Product) -> bool:
    """Without the price in the barcode, the till would charge in full."""
    lowered = replace(product, usual_price=product.price)
    return rules.barcodes.carries_price(lowered) and not rules.barcodes.problem(lowered)


def marked_down(rules: Rules, products: Iterable[Product], holding: Sequence[Markdown]) -> list[Product]:
    def lowest(product: Product) -> Product:
        prices = (each.price_of(rules, product) for each in holding if each.covers(product))
        price = min(prices, default=product.price)
        if price >= product.price or not can_mark_down(rules, product):
            return product
        return replace(product, price=price, usual_price=product.price)

    return list(map(lowest, products) if holding else products)
