"""Sets and ends markdowns, and refuses those that the till would not follow."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.markdowns import Markdown, MarkdownTarget, can_mark_down
from kiosk.selling.product import Product
from kiosk.storage.catalog import edit_markdowns, read_products
from kiosk.storage.store import Store

Step = tuple[time | None, int | Decimal]  # from when, or from now; a percentage off, or a price


class MarkdownDesk:
    def __init__(self, store: Store, author: Callable[[], str]) -> None:
        self._store, self._author = store, author

    def add(self, target: MarkdownTarget, steps: Sequence[Step], ends: time, daily: bool) -> list[Product]:
        """For a product or a category. Returns the products that are left out, as their barcode has no price."""
        now, rules = self._store.local(self._store.now()), self._store.settings.rules
        code = target.code
        category = None if code else target.category
        whole = Markdown("", steps[0][0] or now.time().replace(second=0, microsecond=0), ends, None, code, category)
        covered = [each for each in read_products(self._store) if each.on_sale and whole.covers(each)]
        left_out = [each for each in covered if not can_mark_down(rules, each)]
        if not covered:
            raise UserError(_("This product is not on sale."))
        if left_out == covered:
            raise UserError(_("The barcode holds no price, so the till would charge in full. See Set-up, Barcode."))
        # Once means the period that is running, else the next.
        days = (now.date() + timedelta(days=offset) for offset in (-1, 0, 1))
        first_day = next(day for day in days if not replace(whole, day=day).is_over(now))
        added = []
        for starts, reduction in steps:
            starts = starts or whole.starts
            if not whole.is_active(datetime.combine(first_day, starts)):
                raise UserError(_("The step at {time} is not between the first and the end.", time=f"{starts:%H:%M}"))
            day = None if daily else first_day + timedelta(days=starts < whole.starts)
            step = replace(whole, id=str(uuid.uuid4()), starts=starts, day=day)
            if isinstance(reduction, int):
                added.append(replace(step, percent=reduction))
            elif category is not None:
                raise UserError(_("A category takes a percentage, not a price."))
            elif target.per is not covered[0].per:
                raise UserError(_("The product's unit has changed meanwhile. Please set the markdown again."))
            elif reduction >= covered[0].price:
                raise UserError(_("That is not lower than the usual price."))
            else:
                added.append(replace(step, amount=reduction, per=covered[0].per.value))
        in_order = sorted(added, key=lambda step: (step.starts < whole.starts, step.starts))
        prices = [step.price_of(rules, max(covered, key=lambda each: each.price)) for step in in_order]
        if prices != sorted(prices, reverse=True):
            raise UserError(_("Each step must be lower than the one before."))
        edit_markdowns(self._store, self._author(), added)
        return left_out

    def end(self, markdown: Markdown) -> None:
        edit_markdowns(self._store, self._author(), ended=[markdown])
