"""Adds markdowns, and refuses those that make no sense or that the till would not follow."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.markdowns import Markdown, MarkdownTarget, can_mark_down
from kiosk.selling.product import Product
from kiosk.storage.catalog import edit_markdowns, read_products
from kiosk.storage.store import Store

_DAY = timedelta(days=1)


class MarkdownStep(NamedTuple):
    """One step of a markdown that deepens during the day."""

    starts: time | None  # None for now
    reduction: int | Decimal  # an int is a percentage off, and a Decimal is the new price


def add_markdown(
    store: Store, target: MarkdownTarget, steps: Sequence[MarkdownStep], ends: time, daily: bool, author: str
) -> list[Product]:
    """Mark down a product or a category. Each step is saved as a markdown of its own, and all end at `ends`.

    Return the products that are left out because their barcode holds no price.
    """
    now = store.local(store.now())
    rules = store.settings.rules
    period = Markdown(
        id="",
        starts=steps[0].starts or now.time().replace(second=0, microsecond=0),
        ends=ends,
        day=None,
        product=target.code,
        category=None if target.code else target.category,
    )
    products = [product for product in read_products(store) if product.on_sale and period.covers(product)]
    if not products:
        raise UserError(_("This product is not on sale."))
    left_out = [product for product in products if not can_mark_down(rules, product)]
    if left_out == products:
        raise UserError(_("The barcode holds no price, so the till would charge in full. See Set-up, Barcode."))

    first_day = _first_day(period, now)
    markdowns = []
    for step in steps:
        markdown = _schedule_step(period, step.starts or period.starts, first_day, daily)
        markdowns.append(_apply_reduction(markdown, step.reduction, target, products[0]))

    dearest = max(products, key=lambda product: product.price)
    # A step that starts earlier on the clock than the first one lies after midnight.
    in_time_order = sorted(markdowns, key=lambda markdown: (markdown.starts < period.starts, markdown.starts))
    prices = [markdown.price_of(rules, dearest) for markdown in in_time_order]
    if prices != sorted(prices, reverse=True):
        raise UserError(_("Each step must be lower than the one before."))
    edit_markdowns(store, author, markdowns)
    return left_out


def _first_day(period: Markdown, now: datetime) -> date:
    """Return the day on which the period that is running began, or else that on which the next one begins."""
    today = now.date()
    return next(day for day in (today - _DAY, today, today + _DAY) if not replace(period, day=day).is_over(now))


def _schedule_step(period: Markdown, starts: time, first_day: date, daily: bool) -> Markdown:
    """Return a markdown for the part of the period from `starts`, still without a reduction."""
    if not period.is_active(datetime.combine(first_day, starts)):
        shown = f"{starts:%H:%M}"
        raise UserError(_("The step at {time} is not between the start and the end.", time=shown))
    if daily:
        day = None
    elif starts < period.starts:  # after midnight
        day = first_day + _DAY
    else:
        day = first_day
    return replace(period, id=str(uuid.uuid4()), starts=starts, day=day)


def _apply_reduction(
    markdown: Markdown, reduction: int | Decimal, target: MarkdownTarget, product: Product
) -> Markdown:
    if isinstance(reduction, int):
        return replace(markdown, percent=reduction)
    if markdown.category is not None:
        raise UserError(_("A category takes a percentage, not a price."))
    if target.per is not product.per:
        raise UserError(_("The product's unit has changed meanwhile. Please set the markdown again."))
    if reduction >= product.price:
        raise UserError(_("That is not lower than the usual price."))
    return replace(markdown, amount=reduction, per=product.per.value)
