"""What the screen shows, worked out from the state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from hardware.scales.reading import Flag
from kiosk.selling.events import Offer, Sighting
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import tare_for
from kiosk.selling.product import Product
from kiosk.selling.state import EMPTY_GRAMS, Platter, Question, Receipt, State
from kiosk.selling.weighing import RESIDUE_PATIENCE

LOOK_PATIENCE = 1.5


class Stage(Enum):
    STOPPED = auto()
    IDLE = auto()
    LOOKING = auto()
    FILLING = auto()  # the shopper's own container
    CHOOSING = auto()
    ASKING = auto()
    MIXED = auto()  # two kinds of goods
    PRINTING = auto()
    DONE = auto()


@dataclass(frozen=True)
class View:
    stage: Stage
    notice: Notice | None
    load: int
    turn: int
    shopper: int
    weight: Decimal | None
    steady: bool
    is_net: bool
    is_loaded: bool
    tare: Decimal | None  # what the shopper's bag or container takes off
    takes_tare: bool
    in_bag: bool
    has_sticker: bool
    sees_bag: bool
    suggestions: tuple[Offer, ...]
    seen_settled: bool  # the suggestions are final for this load
    unsure: bool
    is_blind: bool  # there are goods to choose for, and the camera has said nothing
    waiting_for: str | None  # the product whose tap waits for the weight to settle
    has_failed: bool  # this load's label was tried, and does not count
    question: Question | None
    mixed: Sighting | None
    calling: bool
    receipt: Receipt | None
    can_void: bool
    products: Mapping[str, Product]
    _state: State = field(compare=False, repr=False)

    @property
    def net(self) -> Decimal | None:
        return self.weight and self.weight - (self.tare or 0)

    def offer(self, product: Product, count: int | None = None) -> Offer:
        return self._state.offer(product, count)


def view_of(state: State, now: float) -> View:
    goods, load = state.goods, state.on_platter
    sighting = goods and goods.sighting
    stage = _stage(state, now)
    tiles = goods.tiles if goods else ()
    return View(
        stage=stage,
        notice=_notice(state, stage, now),
        load=state.load,
        turn=state.turn,
        shopper=state.shopper,
        weight=None if state.overloaded else state.weight,
        steady=state.steady,
        is_net=state.flagged(Flag.NET),
        is_loaded=goods is not None,
        tare=tare_for(state.rules, load, Decimal(0))[0] if load else None,
        takes_tare=state.tareable is not None,
        in_bag=bool(goods and goods.in_bag),
        has_sticker=bool(goods and goods.stickered_grams and goods.stickered_grams == goods.container_grams),
        sees_bag=bool(sighting and sighting.bag),
        suggestions=tuple(state.offer(state.products[code]) for code in tiles if code in state.products),
        seen_settled=bool(goods and goods.seen_settled),
        unsure=bool(sighting and sighting.unsure),
        is_blind=stage is Stage.CHOOSING and not (sighting or tiles),
        waiting_for=state.waiting.tap.offer.product.code if state.waiting else None,
        has_failed=bool(goods and goods.sold_in_turn is not None and state.platter is Platter.LOADED),
        question=goods.question if goods else None,
        mixed=goods.mixed if goods else None,
        calling=state.calling,
        receipt=state.receipt,
        can_void=state.can_void(now),
        products=state.products,
        _state=state,
    )


def _stage(state: State, now: float) -> Stage:
    if state.busy:
        return Stage.PRINTING
    if state.shows_receipt:
        return Stage.DONE
    if state.fault or state.platter in (Platter.UNSEEN, Platter.SOLD):
        return Stage.STOPPED
    if (goods := state.goods) is None:
        return Stage.IDLE
    if goods.question:
        return Stage.ASKING
    if (
        goods.container_grams
        and not goods.container_keyed
        and (goods.settled_grams or 0) <= goods.container_grams + EMPTY_GRAMS
    ):
        return Stage.FILLING
    if goods.mixed and not goods.goes_on_mixed:
        return Stage.MIXED
    overdue = goods.looked is not None and now - goods.looked > LOOK_PATIENCE
    return Stage.CHOOSING if goods.tiles or goods.seen_settled or overdue else Stage.LOOKING


def _notice(state: State, stage: Stage, now: float) -> Notice | None:
    grams = state.grams
    if stage is Stage.STOPPED:
        if state.fault or state.platter is Platter.SOLD:
            return state.fault or Notice.ALREADY_LABELLED
        if state.tare_spent and (grams is None or grams < 0):
            return Notice.TARE_LEFT
        if grams is None or grams > EMPTY_GRAMS:
            return Notice.CLEAR_PLATTER
        return Notice.BELOW_ZERO if grams < -EMPTY_GRAMS else Notice.SCALE_UNAVAILABLE
    if state.notice or state.fault:
        return state.notice or state.fault
    if state.platter is Platter.LOADED and stage is not Stage.FILLING:
        if state.overloaded:
            return Notice.TOO_HEAVY
        if state.steady and grams is not None and grams > EMPTY_GRAMS and (load := state.on_platter):
            net = grams - (0 if load.is_net else load.shopper_tare_grams)
            if net < state.rules.minimum_grams:
                return Notice.TOO_LIGHT if net > 0 else Notice.TARE_TOO_HIGH
    sold_grams = state.goods.settled_grams if state.goods and state.platter is Platter.SOLD else None
    if sold_grams and grams and state.steady and abs(grams - sold_grams) > EMPTY_GRAMS:
        return Notice.CLEAR_PLATTER  # the next goods came before the platter was seen empty
    # Later than the zeroing, which needs no words where it works.
    lasting = state.residue_since is not None and now - state.residue_since > RESIDUE_PATIENCE + 2
    if lasting and not state.flagged(Flag.NET):
        return Notice.WIPE_PLATTER if grams and grams > 0 else Notice.BELOW_ZERO
    return None
