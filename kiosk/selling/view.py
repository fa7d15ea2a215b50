"""What the screen shows, worked out from the state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from hardware.scales.reading import Flag
from kiosk.selling.events import Offer, RecognitionResult
from kiosk.selling.machine import ZERO_DELAY, is_filling
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import tare_for
from kiosk.selling.product import Product
from kiosk.selling.state import EMPTY_GRAMS, ChoiceQuestion, Platter, Receipt, State

LOOK_PATIENCE = 1.5
WIPE_DELAY = 1.5  # so that a hand that brushes the platter asks for no wipe


class Stage(Enum):
    STOPPED = auto()
    IDLE = auto()
    LOOKING = auto()
    FILLING = auto()  # the shopper's own container
    CHECKING_CONTAINER = auto()  # the camera sees produce in it
    CHOOSING = auto()
    ASKING = auto()
    MIXED = auto()  # two kinds of goods
    PRINTING = auto()
    DONE = auto()


@dataclass(frozen=True)
class View:
    stage: Stage
    notice: Notice | None
    load_seq: int
    sale_seq: int
    shopper_seq: int
    weight: Decimal | None
    steady: bool
    is_net: bool
    is_loaded: bool
    tare: Decimal | None  # what the shopper's bag or container, and any residue, take off
    container_grams: Decimal | None
    seen_in_container: str | None  # a product's code
    may_zero: bool
    can_tare: bool
    in_bag: bool
    has_sticker: bool
    sees_bag: bool
    suggestions: tuple[Offer, ...]
    recognised_at_rest: bool  # the suggestions are final for this load
    unsure: bool
    lacks_recognition: bool  # there are goods to choose for, and the camera has said nothing
    pending_code: str | None  # the product whose tap waits for the weight to settle
    has_failed: bool  # this load's label was tried, and does not count
    question: ChoiceQuestion | None
    mixed: RecognitionResult | None
    calling: bool
    receipt: Receipt | None
    can_void: bool
    products: Mapping[str, Product]
    _state: State = field(compare=False, repr=False)

    @property
    def net(self) -> Decimal | None:
        return self.weight and self.weight - (self.tare or 0)

    @property
    def allows_choosing(self) -> bool:
        return self.stage not in (Stage.STOPPED, Stage.MIXED, Stage.CHECKING_CONTAINER)

    @property
    def has_packaging(self) -> bool:
        return self.in_bag or bool(self.container_grams)

    def offer(self, code: str, count: int | None = None) -> Offer:
        return self._state.offer(code, count)


def view_of(state: State, now: float) -> View:
    goods, load = state.goods, state.on_platter
    recognition = goods and goods.recognition
    stage = _stage(state, now)
    tiles = goods.tiles if goods else ()
    return View(
        stage=stage,
        notice=_notice(state, stage, now),
        load_seq=state.load_seq,
        sale_seq=state.sale_seq,
        shopper_seq=state.shopper_seq,
        weight=None if state.overloaded else state.weight,
        steady=state.steady,
        is_net=state.flagged(Flag.NET),
        is_loaded=goods is not None,
        tare=tare_for(state.rules, load, Decimal(0))[0] if load else None,
        container_grams=goods.container_grams if goods else None,
        seen_in_container=goods.suspect_tare.seen if goods and goods.suspect_tare else None,
        may_zero=state.may_zero and _is_off_zero_for(state, WIPE_DELAY, now),
        can_tare=state.tareable is not None,
        in_bag=bool(goods and goods.in_bag),
        has_sticker=bool(goods and goods.stickered_grams and goods.stickered_grams == goods.container_grams),
        sees_bag=bool(recognition and recognition.bag),
        suggestions=tuple(state.offer(code) for code in tiles if code in state.products),
        recognised_at_rest=bool(goods and goods.recognised_at_rest),
        unsure=bool(recognition and recognition.unsure),
        lacks_recognition=stage is Stage.CHOOSING and not (recognition or tiles),
        pending_code=state.waiting.tap.offer.product.code if state.waiting else None,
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
    if state.fault or state.platter in (Platter.UNKNOWN, Platter.SOLD):
        return Stage.STOPPED
    if (goods := state.goods) is None:
        return Stage.IDLE
    if goods.question:
        return Stage.ASKING
    if goods.asks_about_container:
        return Stage.CHECKING_CONTAINER
    if is_filling(state, goods):
        return Stage.FILLING
    if goods.mixed and not goods.goes_on_mixed:
        return Stage.MIXED
    overdue = goods.looked is not None and now - goods.looked > LOOK_PATIENCE
    return Stage.CHOOSING if goods.tiles or goods.recognised_at_rest or overdue else Stage.LOOKING


def _notice(state: State, stage: Stage, now: float) -> Notice | None:
    grams = state.grams
    if stage is Stage.STOPPED:
        if state.fault:
            return state.fault
        if state.platter is Platter.SOLD and (goods := state.goods):
            return Notice.CLEAR_PLATTER if goods.lifted or goods.replaced else Notice.ALREADY_LABELLED
        if state.tare_spent and (grams is None or grams < 0):
            return Notice.TARE_LEFT
        if grams is None or grams > EMPTY_GRAMS:
            return Notice.CLEAR_PLATTER
        return Notice.BELOW_ZERO if grams < -EMPTY_GRAMS else Notice.SCALE_UNAVAILABLE
    if state.notice or state.fault:
        return state.notice or state.fault
    if state.platter is Platter.LOADED and stage not in (Stage.FILLING, Stage.CHECKING_CONTAINER):
        if state.overloaded:
            return Notice.TOO_HEAVY
        if state.steady and grams is not None and grams > EMPTY_GRAMS and (load := state.on_platter):
            net = grams - (0 if load.is_net else load.shopper_tare_grams + state.residue_grams)
            if net < state.rules.minimum_grams:
                return Notice.TOO_LIGHT if net > 0 else Notice.TARE_TOO_HIGH
    if state.platter is Platter.EMPTY and not state.flagged(Flag.NET):
        if state.residue and _is_off_zero_for(state, WIPE_DELAY, now):
            return Notice.WIPE_PLATTER
        if _is_off_zero_for(state, ZERO_DELAY + 2, now):  # later than the zeroing, which needs no words where it works
            return Notice.BELOW_ZERO
    return None


def _is_off_zero_for(state: State, seconds: float, now: float) -> bool:
    return state.residue_since is not None and now - state.residue_since > seconds
