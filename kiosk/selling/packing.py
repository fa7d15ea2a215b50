"""Pre-packing: one product is held, and each load that comes to rest gets one label."""

from dataclasses import replace

from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.product import as_packed as as_packed
from kiosk.selling.state import Platter, State
from kiosk.selling.transitions import Step, begin_sale, told

AT_REST = 0.6  # seconds; a hand that sets a tray down may be steady for a moment


def pack_if_at_rest(state: State, now: float) -> Step:
    goods, packing = state.goods, state.packing
    if not (goods and packing) or packing.relabelling or goods.sold_in_turn is not None:
        return state, []  # not again after a failure or a void either: nothing is resent by itself
    if goods.steady_since is None or now - goods.steady_since < AT_REST:
        return state, []
    return label_pack(state, ev.Pack(), now)


def label_pack(state: State, pack: ev.Pack, now: float) -> Step:
    goods, packing = state.goods, state.packing
    if not (goods and packing) or state.platter is not Platter.LOADED or state.busy:
        return state, []
    if packing.code not in state.products:
        return told(state, Notice.OFF_SALE, now), []
    tray_grams = packing.tray_grams if pack.tray_grams is None else pack.tray_grams
    product = as_packed(state.products[packing.code], tray_grams, packing.marked_down)
    state = replace(state, goods=replace(goods, in_bag=False, container_grams=None, tare_doubt=None))
    if isinstance(quote := state.quote(product, 1), Notice):
        return told(state, quote, now), []
    sale = ev.Sale(state.turn, product, quote, "", (), None, None, pack=pack)
    return begin_sale(state, sale, now)
