"""From the camera's answer to tiles, and from a tap to a sale."""

from collections.abc import Mapping
from dataclasses import replace

from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.containers import container_seen
from kiosk.selling.doubt import doubt_about
from kiosk.selling.notices import Notice
from kiosk.selling.product import Product
from kiosk.selling.state import Platter, Question, State, WaitingTap
from kiosk.selling.transitions import Step, begin_sale, told

TILES = 4


def recognised(state: State, event: ev.Recognised) -> State:
    goods, sighting = state.goods, event.sighting
    if goods is None or event.load != state.load:
        return state
    if event.settled and state.platter is Platter.LOADED and not goods.mixed and (mixed := _if_mixed(state, sighting)):
        state = replace(state, goods=(goods := replace(goods, mixed=mixed)))
    sure = sighting is not None and not sighting.unsure
    # An early frame may show a hand. It counts if the camera is sure, or nothing has moved since the one before.
    if not event.settled and (goods.tiles or not (sure or (sighting and sighting.is_still and goods.looks > 1))):
        return state
    if goods.seen_settled and not sure:  # so may a second look at goods that have been touched
        return state
    tiles = tuple(code for code, _ in sighting.ranking if code in state.products)[:TILES] if sighting else ()
    # A finger may be on its way, so tiles stay while they are of any use.
    if tiles and tiles[0] in goods.tiles[: TILES if goods.sighting else 1]:
        tiles = goods.tiles
    seen_settled = event.settled or goods.seen_settled
    goods = replace(goods, sighting=sighting, tiles=tiles, seen_settled=seen_settled)
    if event.settled and state.platter is Platter.LOADED:
        return container_seen(state, goods)
    return replace(state, goods=goods)


def catalog_changed(state: State, products: Mapping[str, Product]) -> State:
    """Take new products, and withdraw a question about one that is no longer offered."""
    goods = state.goods
    if goods and goods.question and not {goods.question.chosen, goods.question.seen} <= products.keys():
        goods = replace(goods, question=None)
    return replace(state, products=products, goods=goods)


def _if_mixed(state: State, sighting: ev.Sighting | None) -> ev.Sighting | None:
    on_sale = sum(each.product in state.products for each in sighting.parts) if sighting else 0
    return sighting if on_sale > 1 and not state.packing else None


def tapped(state: State, tap: ev.Tapped, now: float) -> Step:
    offer, goods = tap.offer, state.goods
    if state.busy or offer.turn != state.turn:
        return state, []
    state = replace(state, waiting=None)
    if offer.load != state.load:
        return told(state, Notice.LOAD_CHANGED, now), []
    if (product := state.products.get(offer.product.code)) is None:
        return told(state, Notice.OFF_SALE, now), []
    if not product.sells_like(offer.product):
        return told(state, Notice.PRICE_CHANGED, now), []
    if goods and goods.asks_about_container:
        return state, []

    quote = state.quote(product, offer.count)
    if quote is Notice.NOT_SETTLED and goods:
        # Without a weight to compare, a swap of the goods would go unseen.
        grams = goods.settled_grams if state.grams is None else state.grams
        if grams is not None:
            return replace(state, waiting=WaitingTap(tap, now, grams), notice=None), []
    if isinstance(quote, Notice):
        return told(state, quote, now), []
    if offer.quote not in (None, quote):
        return told(state, Notice.LOAD_CHANGED, now), []

    sale = ev.Sale(state.turn, product, quote, tap.language, (), None, None)
    if goods and state.platter is Platter.LOADED:
        if goods.question and not offer.is_answer:
            return state, []  # the second half of a double tap
        # A tap may come before the settled look. A product with a recipe is a mixture by nature.
        mixed = None if product.ingredients[1:] else goods.mixed or _if_mixed(state, goods.sighting)
        if mixed and not goods.goes_on_mixed:
            return replace(state, goods=replace(goods, mixed=mixed), notice=None), []
        doubt = doubt_about(state, product, quote)
        if doubt and not goods.was_asked:
            question = Question(product.code, offer.count, doubt.seen.code)
            return replace(state, goods=replace(goods, question=question, was_asked=True), notice=None), []
        sighting = goods.sighting
        if sighting and not goods.seen_settled:
            sighting = replace(sighting, photo=None)  # it may show other goods, or a hand
        sale = replace(sale, offered=goods.tiles, sighting=sighting, seconds=now - goods.since, doubt=doubt)
        sale = replace(sale, mixed=mixed.parts if mixed else ())
        if quote.net is not None:
            sale = replace(sale, tare_doubt=state.scale_tare_doubt if state.flagged(Flag.NET) else goods.tare_doubt)
    return begin_sale(state, sale, now)
