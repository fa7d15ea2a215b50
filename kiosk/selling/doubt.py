"""Whether a shopper's choice is much cheaper than what the camera is sure that it sees."""

from collections import defaultdict
from decimal import Decimal

from kiosk.selling.events import Doubt
from kiosk.selling.pricing import Quote
from kiosk.selling.product import Product
from kiosk.selling.state import State

CONFIDENT = 0.9  # that the goods are of one kind, whichever variety
PLAUSIBLE = 0.05
MUCH_DEARER = Decimal("1.5")


def doubt_about(state: State, chosen: Product, quote: Quote) -> Doubt | None:
    sighting = state.goods and state.goods.sighting
    if not sighting or sighting.unsure or chosen.code not in sighting.known:
        return None
    by_kind: dict[str, dict[str, float]] = defaultdict(dict)
    for code, probability in sighting.by_sight:
        by_kind[state.kinds.get(code, code)][code] = probability
    by_kind.pop(state.kinds.get(chosen.code, chosen.code), None)
    seen = next((codes for codes in by_kind.values() if sum(codes.values()) >= CONFIDENT), {})
    likely = [state.products[code] for code in seen if seen[code] >= PLAUSIBLE and code in state.products]
    totals = [each.total for each in (state.quote(product, 1) for product in likely) if isinstance(each, Quote)]
    if totals and min(totals) >= quote.total * MUCH_DEARER:
        return Doubt(likely[0], sum(seen.values()), min(totals) - quote.total)
    return None
