"""The weighing state machine: step(state, event, now) -> (state, effects). No I/O and no clock."""

from dataclasses import replace
from decimal import Decimal
from enum import Enum, auto
from typing import assert_never

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.state import Goods, Platter, Receipt, State, WaitingTap

TILES = 4
EMPTY_GRAMS = Decimal(10)
READING_LIFE = 1.0
TAP_PATIENCE = 3.0
LOOK_INTERVAL = 0.3  # while the weight settles
RESIDUE_PATIENCE = 5.0
TARE_PATIENCE = 60.0  # for a container that was tared on the scale, and taken away to be filled
NOTICE_LIFE = 5.0
RECEIPT_LIFE = 4.0  # once nothing lies on the platter

Step = tuple[State, list[ev.Effect]]


class Change(Enum):
    EMPTIED = auto()
    LOADED = auto()
    SOLD = auto()
    FREED = auto()  # by a void or a failed print
    LOST = auto()


# Any other pair leaves the platter as it is.
TRANSITIONS = {
    (Platter.UNSEEN, Change.EMPTIED): Platter.EMPTY,
    (Platter.EMPTY, Change.LOADED): Platter.LOADED,
    (Platter.EMPTY, Change.LOST): Platter.UNSEEN,
    (Platter.LOADED, Change.EMPTIED): Platter.EMPTY,
    (Platter.LOADED, Change.SOLD): Platter.SOLD,
    (Platter.LOADED, Change.LOST): Platter.UNSEEN,
    (Platter.SOLD, Change.EMPTIED): Platter.EMPTY,
    (Platter.SOLD, Change.FREED): Platter.LOADED,
    (Platter.SOLD, Change.LOST): Platter.UNSEEN,
}


def step(state: State, event: ev.Event, now: float) -> Step:
    state = _expire(state, now)
    match event:
        case ev.Tick():
            return state, []
        case ev.Weighed(reading):
            return _weighed(replace(state, reading=reading, read_at=now), now)
        case ev.ScaleLost():
            return _lose_scale(state, now), []
        case ev.PrinterReported(status):
            outdated = state.notice is state.fault and status is not state.printer
            return replace(state, printer=status, notice=None if outdated else state.notice), []
        case ev.CatalogChanged(products):
            return replace(state, products={each.code: each for each in products if each.on_sale}), []
        case ev.Recognised():
            return _recognised(state, event), []
        case ev.Tapped():
            return _tapped(state, event, now)
        case ev.BagToggled():
            if state.goods and state.platter is Platter.LOADED:
                state = replace(state, goods=replace(state.goods, in_bag=not state.goods.in_bag))
            return state, []
        case ev.VoidAsked(sale_id):
            if state.receipt and state.receipt.sale_id == sale_id and state.can_void(now):
                return replace(state, voiding=state.receipt.sale), [ev.Void(sale_id)]
            return state, []
        case ev.SaleRefused(printer):
            notice = Notice.NOT_RECORDED if printer is PrinterStatus.READY else Notice.PRINT_FAILED
            return _undo(replace(state, printer=printer, selling=None), state.selling, notice, now), []
        case ev.SaleFinished():
            return _sale_finished(state, event, now), []
        case ev.VoidFinished(recorded):
            return _void_finished(state, recorded, now), []
        case _:
            assert_never(event)


def _change(state: State, change: Change, now: float) -> State:
    platter = TRANSITIONS.get((state.platter, change))
    if platter is None:
        return state
    state = replace(state, platter=platter, platter_since=now)
    if change is Change.LOADED:
        shopper = state.shopper + bool(state.receipt)
        return replace(state, load=state.load + 1, shopper=shopper, goods=Goods(now), receipt=None, notice=None)
    if change in (Change.EMPTIED, Change.LOST):
        # A nudge of the platter that never settled is no visit.
        visited = state.goods is not None and state.goods.settled_grams is not None
        state = replace(state, load=state.load + 1, goods=None, waiting=None)
        return replace(state, shopper=state.shopper + 1) if visited and not state.receipt else state
    return state


def _tell(state: State, notice: Notice, now: float) -> State:
    return replace(state, notice=notice, notice_since=now)


def _expire(state: State, now: float) -> State:
    if state.reading and now - state.read_at > READING_LIFE:
        state = _lose_scale(state, now)
    if state.notice and now - state.notice_since > NOTICE_LIFE:
        state = replace(state, notice=None)
    if state.waiting and now - state.waiting.since > TAP_PATIENCE:
        state = _tell(replace(state, waiting=None), Notice.NOT_SETTLED, now)
    receipt = state.receipt
    if receipt and not state.goods and now - max(receipt.since, state.platter_since) > RECEIPT_LIFE:
        state = replace(state, receipt=None, shopper=state.shopper + 1)
    return state


# The scale


def _lose_scale(state: State, now: float) -> State:
    return _change(replace(state, reading=None, residue_since=None), Change.LOST, now)


def _weighed(state: State, now: float) -> Step:
    grams = state.grams
    light = state.flagged(Flag.UNDER_ZERO) or (grams is not None and grams <= EMPTY_GRAMS)
    if light and state.waiting:
        state = _tell(replace(state, waiting=None), Notice.LOAD_CHANGED, now)
    if state.flagged(Flag.FAULT):
        return _change(state, Change.LOST, now), []
    if light and state.steady:
        return _unloaded(state, now)
    if grams is None and not (state.flagged(Flag.MOTION) or state.overloaded):
        return state, []

    if not light:
        state = replace(state, residue_since=None, zero_tried=False)
        state = _change(state, Change.LOADED, now)
    if state.platter is not Platter.LOADED or state.goods is None:
        return state, []
    if state.steady and grams is not None:
        return _settled(state, state.goods, grams, now)
    return _settling(state, state.goods, now)


def _unloaded(state: State, now: float) -> Step:
    """The platter is steady and light. But far below zero, every weight would be short by as much."""
    grams, is_net = state.grams, state.flagged(Flag.NET)
    far_below = grams is None or grams < -EMPTY_GRAMS  # some scales only say "under zero"
    if not (far_below or (grams and not is_net)):
        state = replace(state, residue_since=None, zero_tried=False, tare_spent=False)
        return _change(state, Change.EMPTIED, now), []

    since = now if state.residue_since is None else state.residue_since
    may_be_tare = is_net or grams is None
    abandoned = may_be_tare and not state.tare_spent and now - since > TARE_PATIENCE
    spent = far_below and (state.tare_spent or abandoned)
    state = replace(state, residue_since=since, tare_spent=spent, zero_tried=state.zero_tried and not abandoned)
    state = _change(state, Change.LOST if spent or (far_below and not may_be_tare) else Change.EMPTIED, now)
    if state.zero_tried or now - since <= RESIDUE_PATIENCE or (is_net and not spent):
        return state, []
    return replace(state, zero_tried=True), [*[ev.ClearTare()] * spent, *[ev.ZeroScale()] * state.can_zero]


def _settling(state: State, goods: Goods, now: float) -> Step:
    """Looks early, so that the tiles are there by the time the weight is."""
    looked_lately = goods.looked is not None and now - goods.looked < LOOK_INTERVAL
    if goods.tiles or goods.settled_grams is not None or looked_lately:
        return state, []
    return replace(state, goods=replace(goods, looked=now)), [ev.Recognise(state.load, False, now)]


def _settled(state: State, goods: Goods, grams: Decimal, now: float) -> Step:
    waiting = state.waiting
    state = replace(state, waiting=None)
    effects: list[ev.Effect] = []
    if goods.settled_grams is None or abs(grams - goods.settled_grams) > EMPTY_GRAMS:
        load = state.load + (goods.settled_grams is not None)
        goods = replace(goods, settled_grams=grams, looked=now, seen_settled=False)
        state = replace(state, load=load, goods=goods)
        effects.append(ev.Recognise(load, True, now))
    if waiting is None:
        return state, effects
    # The platter swings about the true weight, so a tap's weight is only near it.
    if abs(grams - waiting.grams) > max(EMPTY_GRAMS, grams / 10):
        return _tell(state, Notice.LOAD_CHANGED, now), effects
    state, selling = _tapped(state, waiting.tap, now)
    return state, effects + selling


# The camera


def _recognised(state: State, event: ev.Recognised) -> State:
    goods, sighting = state.goods, event.sighting
    if goods is None or event.load != state.load:
        return state
    # An early frame may show a hand, so it counts only if the camera is sure.
    if not event.settled and (goods.tiles or goods.seen_settled or sighting is None or sighting.unsure):
        return state
    tiles = tuple(code for code, _ in sighting.ranking[:TILES]) if sighting else ()
    if tiles[:1] == goods.tiles[:1]:
        tiles = goods.tiles  # a finger may be on its way
    return replace(state, goods=replace(goods, sighting=sighting, tiles=tiles, seen_settled=event.settled))


# The shopper


def _tapped(state: State, tap: ev.Tapped, now: float) -> Step:
    offer, goods = tap.offer, state.goods
    if state.busy or offer.turn != state.turn:
        return state, []
    state = replace(state, waiting=None)
    if offer.load != state.load:
        return _tell(state, Notice.LOAD_CHANGED, now), []

    quote = state.quote(offer.product, offer.count)
    if quote is Notice.NOT_SETTLED and goods:
        # Without a weight to compare, a swap of the goods would go unseen.
        grams = goods.settled_grams if state.grams is None else state.grams
        if grams is not None:
            return replace(state, waiting=WaitingTap(tap, now, grams), notice=None), []
    if isinstance(quote, Notice):
        return _tell(state, quote, now), []
    if offer.quote not in (None, quote):
        return _tell(state, Notice.LOAD_CHANGED, now), []

    sale = ev.Sale(state.turn, offer.product, quote, tap.language, (), None, None)
    if goods and state.platter is Platter.LOADED:
        sighting = goods.sighting
        if sighting and not goods.seen_settled:
            sighting = replace(sighting, photo=None)  # it may show other goods, or a hand
        sale = replace(sale, offered=goods.tiles, sighting=sighting, seconds=now - goods.since)
        state = replace(state, goods=replace(goods, sold_in_turn=sale.turn), tare_spent=state.flagged(Flag.NET))
        state = _change(state, Change.SOLD, now)
    return replace(state, turn=state.turn + 1, selling=sale, receipt=None, notice=None), [ev.Sell(sale)]


# The label


def _sale_finished(state: State, event: ev.SaleFinished, now: float) -> State:
    sale, state = state.selling, replace(state, selling=None)
    if event.result is PrintResult.FAILED:
        return _undo(state, sale, Notice.PRINT_FAILED, now)
    if sale and state.platter is not Platter.LOADED:
        return replace(state, receipt=Receipt(event.sale_id, sale, event.result, now))
    # The next load is already on the platter, and needs the screen.
    return _tell(state, Notice.PRINT_UNKNOWN, now) if event.result is PrintResult.UNKNOWN else state


def _void_finished(state: State, recorded: bool, now: float) -> State:
    sale, state = state.voiding, replace(state, voiding=None)
    if not recorded:
        return _tell(state, Notice.NOT_VOIDED, now)
    goods = state.goods and replace(state.goods, voided=True)
    return _undo(replace(state, receipt=None, goods=goods), sale, Notice.VOIDED, now)


def _undo(state: State, sale: ev.Sale | None, notice: Notice, now: float) -> State:
    """Frees the load, but only if this very sale took it."""
    if sale and state.goods and state.goods.sold_in_turn == sale.turn:
        state = _change(state, Change.FREED, now)
    return _tell(state, notice, now)
