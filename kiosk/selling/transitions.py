"""The platter's transitions, in one table."""

from dataclasses import replace
from enum import Enum, auto

from hardware.scales.reading import Flag
from kiosk.selling.events import Effect, Sale, Sell
from kiosk.selling.notices import Notice
from kiosk.selling.state import Goods, Platter, State

Step = tuple[State, list[Effect]]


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


def moved(state: State, change: Change, now: float) -> State:
    platter = TRANSITIONS.get((state.platter, change))
    if platter is None:
        return state
    state = replace(state, platter=platter, platter_since=now)
    if change is Change.LOADED:
        notice = state.notice if state.notice is Notice.TARE_REMOVED else None  # it may be back, filled
        return replace(next_load_seen(state), load=state.load + 1, goods=Goods(now, moved=now), notice=notice)
    if change in (Change.EMPTIED, Change.LOST):
        # A nudge of the platter that never settled is no visit.
        visited = state.goods is not None and state.goods.settled_grams is not None
        state = replace(tare_dropped(state, now), load=state.load + 1, goods=None, waiting=None)
        return replace(state, shopper=state.shopper + 1) if visited and not state.shows_receipt else state
    return state


def next_load_seen(state: State) -> State:
    """End the last sale's receipt, so that the next shopper cannot void its label."""
    shopper = state.shopper + 1 if state.shows_receipt else state.shopper
    return replace(state, receipt=None, shopper=shopper, has_next_load=True)


def told(state: State, notice: Notice, now: float) -> State:
    return replace(state, notice=notice, notice_since=now)


def tare_dropped(state: State, now: float) -> State:
    """The shopper is told, unless it has had its label or its sticker."""
    if not ((goods := state.goods) and goods.container_grams):
        return state
    state = replace(state, goods=replace(goods, container_grams=None, tare_doubt=None))
    return state if goods.sold_in_turn is not None or goods.stickered_grams else told(state, Notice.TARE_REMOVED, now)


def begin_sale(state: State, sale: Sale, now: float) -> Step:
    """Whatever lies on the platter has its label with this."""
    if state.goods and state.platter is Platter.LOADED:
        goods = replace(state.goods, sold_in_turn=sale.turn, question=None, lifted=False)
        state = moved(replace(state, goods=goods, tare_spent=state.flagged(Flag.NET)), Change.SOLD, now)
    return replace(state, turn=state.turn + 1, selling=sale, receipt=None, has_next_load=False, notice=None), [
        Sell(sale)
    ]
