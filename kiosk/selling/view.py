"""What the screen shows, worked out from the state by `view_of`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from kiosk.selling.events import Offer, RecognitionResult
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import tare_for
from kiosk.selling.product import Product
from kiosk.selling.state import EMPTY_GRAMS, ZERO_DELAY, ChoiceQuestion, Goods, Platter, Receipt, State

RECOGNITION_TIMEOUT = 1.5  # after this, the shopper chooses without suggestions
WIPE_DELAY = 1.5  # so that a hand that brushes the platter asks for no wipe
BELOW_ZERO_DELAY = ZERO_DELAY + 2  # later than the automatic zeroing, which needs no message where it works

_NO_GOODS = Goods(placed_at=0)  # an empty platter shows the default of every field


class Stage(Enum):
    """The step of a visit that the screen is at. Each has its own page."""

    STOPPED = auto()  # nothing can be weighed; the notice says why
    IDLE = auto()
    LOOKING = auto()  # waiting for the camera
    FILLING = auto()  # the shopper's own container is still empty
    CHECKING_CONTAINER = auto()  # the camera sees produce in that container
    CHOOSING = auto()
    ASKING = auto()  # a `ChoiceQuestion` is open
    MIXED = auto()  # the camera sees several kinds of goods
    PRINTING = auto()
    DONE = auto()


@dataclass(frozen=True)
class Suggestion:
    """What one tile stands for: a single product, or several of one kind that the tile opens into."""

    products: tuple[Product, ...]  # the likeliest first
    is_rest: bool = False  # an earlier tile has a product of the same kind

    @property
    def product(self) -> Product:
        """The likeliest product."""
        return self.products[0]

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(product.code for product in self.products)


@dataclass(frozen=True, kw_only=True)
class View:
    """An immutable picture of the state for the screens. They are redrawn whenever it differs from the last."""

    stage: Stage
    notice: Notice | None
    load_seq: int
    sale_seq: int
    shopper_seq: int

    # The weight
    weight: Decimal | None
    steady: bool
    is_net: bool
    is_loaded: bool
    may_zero: bool

    # The packaging
    tare: Decimal | None  # what the shopper's bag or container, and any residue, take off
    can_tare: bool
    in_bag: bool
    sees_bag: bool
    container_grams: Decimal | None
    seen_in_container: str | None  # a product's code
    has_sticker: bool

    # The choice
    products: Mapping[str, Product]
    suggestions: tuple[Suggestion, ...]
    recognised_at_rest: bool  # the suggestions are final for this load
    unsure: bool
    lacks_recognition: bool  # there are goods to choose for, and the camera has said nothing
    question: ChoiceQuestion | None
    seen_kind: Suggestion | None  # what that question sets against the shopper's choice
    mixed: RecognitionResult | None
    pending_code: str | None  # of the product whose tap waits for the weight to settle

    # The sale
    has_failed: bool  # this load's label failed or was voided
    receipt: Receipt | None
    can_void: bool
    calling: bool

    _state: State = field(compare=False, repr=False)

    @property
    def net(self) -> Decimal | None:
        """The weight to show: the scale's, less the shopper's tare and any residue."""
        if not self.weight:
            return self.weight
        return self.weight - (self.tare or 0)

    @property
    def allows_choosing(self) -> bool:
        return self.stage not in (Stage.STOPPED, Stage.MIXED, Stage.CHECKING_CONTAINER)

    @property
    def has_packaging(self) -> bool:
        return self.in_bag or bool(self.container_grams)

    def offer(self, code: str, count: int | None = None) -> Offer:
        """Return what any product's tile shows in this view."""
        return self._state.offer(code, count)


def view_of(state: State, now: float) -> View:
    """Return what the screens show for this state."""
    goods = state.goods or _NO_GOODS
    recognition = goods.recognition
    stage = _stage(state, now)
    return View(
        stage=stage,
        notice=_notice(state, stage, now),
        load_seq=state.load_seq,
        sale_seq=state.sale_seq,
        shopper_seq=state.shopper_seq,
        weight=None if state.is_overloaded else state.weight,
        steady=state.steady,
        is_net=state.is_net,
        is_loaded=state.goods is not None,
        may_zero=state.may_zero and _is_off_zero_for(state, WIPE_DELAY, now),
        tare=_shopper_tare(state),
        can_tare=state.tareable_goods is not None,
        in_bag=goods.in_bag,
        sees_bag=bool(recognition and recognition.bag),
        container_grams=goods.container_grams,
        seen_in_container=goods.suspect_tare.seen if goods.suspect_tare else None,
        has_sticker=bool(goods.stickered_grams) and goods.stickered_grams == goods.container_grams,
        products=state.products,
        suggestions=_suggestions(state, goods),
        recognised_at_rest=goods.recognised_at_rest,
        unsure=bool(recognition and recognition.unsure),
        lacks_recognition=stage is Stage.CHOOSING and not (recognition or goods.tiles),
        question=goods.question,
        seen_kind=_seen_kind(state, goods),
        mixed=goods.mixed,
        pending_code=state.pending_tap.tap.offer.product.code if state.pending_tap else None,
        has_failed=goods.sold_in_seq is not None and state.platter is Platter.LOADED,
        receipt=state.receipt,
        can_void=state.can_void(now),
        calling=state.calling,
        _state=state,
    )


def _suggestions(state: State, goods: Goods) -> tuple[Suggestion, ...]:
    suggestions = []
    earlier_families: set[str] = set()
    for tile in state.keep_offered(goods.tiles):
        products = tuple(state.products[code] for code in tile)
        families = {state.family_of(code) for code in tile}
        suggestions.append(Suggestion(products, is_rest=families <= earlier_families))
        earlier_families |= families
    return tuple(suggestions)


def _seen_kind(state: State, goods: Goods) -> Suggestion | None:
    """Return all products of the kind that a question is about. The camera is sure of the kind, not of the variety."""
    if goods.question is None:
        return None
    family = state.family_of(goods.question.seen)
    probabilities = dict(goods.recognition.visual_ranking) if goods.recognition else {}
    products = [product for code, product in state.products.items() if state.family_of(code) == family]
    products.sort(key=lambda product: probabilities.get(product.code, 0), reverse=True)
    return Suggestion(tuple(products))


def _shopper_tare(state: State) -> Decimal | None:
    """Return the tare that applies whichever product is chosen."""
    load = state.load
    if load is None:
        return None
    tare, _source = tare_for(state.rules, load, product_grams=Decimal(0))
    return tare


def _stage(state: State, now: float) -> Stage:
    if state.is_busy:
        return Stage.PRINTING
    if state.shows_receipt:
        return Stage.DONE
    if state.fault or state.platter in (Platter.UNKNOWN, Platter.SOLD):
        return Stage.STOPPED
    goods = state.goods
    if goods is None:
        return Stage.IDLE
    if goods.question:
        return Stage.ASKING
    if goods.needs_tare_confirmation:
        return Stage.CHECKING_CONTAINER
    if state.is_container_empty:
        return Stage.FILLING
    if goods.mixed and not goods.is_mixed_accepted:
        return Stage.MIXED
    is_camera_late = goods.requested_at is not None and now - goods.requested_at > RECOGNITION_TIMEOUT
    if goods.tiles or goods.recognised_at_rest or is_camera_late:
        return Stage.CHOOSING
    return Stage.LOOKING


def _notice(state: State, stage: Stage, now: float) -> Notice | None:
    """Return the most urgent message: why selling has stopped, the answer to a tap, or a remark on the weight."""
    if stage is Stage.STOPPED:
        return _reason_for_stop(state)
    if state.notice or state.fault:
        return state.notice or state.fault
    if state.platter is Platter.LOADED and stage not in (Stage.FILLING, Stage.CHECKING_CONTAINER):
        return _notice_about_load(state)
    if state.platter is Platter.EMPTY and not state.is_net:
        if state.residue and _is_off_zero_for(state, WIPE_DELAY, now):
            return Notice.WIPE_PLATTER
        if _is_off_zero_for(state, BELOW_ZERO_DELAY, now):
            return Notice.BELOW_ZERO
    return None


def _reason_for_stop(state: State) -> Notice:
    if state.fault:
        return state.fault
    goods = state.goods
    if state.platter is Platter.SOLD and goods:
        return Notice.CLEAR_PLATTER if goods.was_lifted or goods.was_replaced else Notice.ALREADY_LABELLED
    grams = state.grams
    if state.is_scale_tare_spent and (grams is None or grams < 0):
        return Notice.TARE_LEFT
    if grams is None or grams > EMPTY_GRAMS:
        return Notice.CLEAR_PLATTER
    return Notice.BELOW_ZERO if grams < -EMPTY_GRAMS else Notice.SCALE_UNAVAILABLE


def _notice_about_load(state: State) -> Notice | None:
    if state.is_overloaded:
        return Notice.TOO_HEAVY
    load = state.load
    grams = state.grams
    if not state.steady or load is None or grams is None or grams <= EMPTY_GRAMS:
        return None
    if not load.is_net:
        grams -= load.shopper_tare_grams + state.residue_grams
    if grams >= state.rules.minimum_grams:
        return None
    return Notice.TOO_LIGHT if grams > 0 else Notice.TARE_TOO_HIGH


def _is_off_zero_for(state: State, seconds: float, now: float) -> bool:
    return state.off_zero_since is not None and now - state.off_zero_since > seconds
