"""What a reading means: goods put down, settled or taken off, and a scale that has lost its zero."""

from dataclasses import replace
from decimal import Decimal

from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.choosing import tapped
from kiosk.selling.containers import container_if_lifted, container_if_settled, doubt_about_scale_tare
from kiosk.selling.notices import Notice
from kiosk.selling.packing import pack_if_at_rest
from kiosk.selling.state import EMPTY_GRAMS, Goods, Platter, State
from kiosk.selling.transitions import Change, Step, moved, next_load_seen, told

LOOK_INTERVAL = 0.15  # while the weight settles
STEADY_BEFORE = 0.1  # a weight is at rest for at least this long before a scale calls it stable
ZERO_DELAY = 5.0  # before a scale that rests below zero is zeroed
TARE_PATIENCE = 60.0  # for a container that was tared on the scale, and taken away to be filled
LEFT_BEHIND = 30.0  # seconds at rest, after which a load that is too light to sell counts as residue
MAX_RESIDUE_GRAMS = Decimal(40)
RESIDUE_NOISE_GRAMS = Decimal(5)


def lose_scale(state: State, now: float) -> State:
    return moved(replace(state, reading=None, residue_since=None), Change.LOST, now)


def zero_asked(state: State) -> Step:
    return state, [ev.ZeroScale()] if state.may_zero else []


def weighed(state: State, now: float) -> Step:
    grams = state.grams
    light = _is_light(state, now)
    if light and state.waiting:
        state = told(replace(state, waiting=None), Notice.LOAD_CHANGED, now)
    if state.flagged(Flag.FAULT):
        return moved(state, Change.LOST, now), []
    if light and state.steady:
        return _unloaded(state, now)
    if state.platter is Platter.LOADED and _is_left_by_load(state):  # and cannot be taken off as a tare
        return moved(state, Change.LOST, now), []
    if grams is None and not (state.flagged(Flag.MOTION) or state.overloaded):
        return _after_sale(state, light), []

    if not light:
        state = replace(state, residue_since=None, zero_tried=False)
        state = _note_max_weight(moved(state, Change.LOADED, now))
    if state.platter is not Platter.LOADED or state.goods is None:
        return _after_sale(state, light), []
    if not state.steady or grams is None:
        return _settling(state, replace(state.goods, steady_since=None), now)
    state, effects = _settled(state, state.goods, grams, now)
    state, packing = pack_if_at_rest(state, now)
    return state, effects + packing


def _is_light(state: State, now: float) -> bool:
    """Whether the platter holds nothing, or only residue."""
    grams, goods = state.grams, state.goods
    if state.flagged(Flag.UNDER_ZERO):
        return True
    if grams is None or grams <= EMPTY_GRAMS:
        return grams is not None
    if grams >= min(state.rules.minimum_grams, MAX_RESIDUE_GRAMS) or state.flagged(Flag.NET):
        return False
    if state.residue_grams > EMPTY_GRAMS and grams <= state.residue_grams + RESIDUE_NOISE_GRAMS:
        return True
    if _is_left_by_load(state) and not state.packing:  # while packing, it may be the next tray
        return True
    if goods is None or goods.steady_since is None or goods.container_grams or state.packing:
        return False
    is_unmoved = abs(grams - (goods.settled_grams or 0)) <= RESIDUE_NOISE_GRAMS
    return state.platter is Platter.LOADED and is_unmoved and now - goods.steady_since > LEFT_BEHIND


def _is_left_by_load(state: State) -> bool:
    """Return whether a load has been lifted, and has left a little behind.

    The platter has not been empty since, so this is nobody's first piece. Only a load that had come to rest counts:
    a hand that puts a first piece down presses on the platter too.
    """
    grams = state.grams
    if state.goods is None or grams is None or not state.steady or state.flagged(Flag.NET):
        return False
    is_little = grams - state.residue_grams < min(state.rules.minimum_grams, MAX_RESIDUE_GRAMS)
    return is_little and state.goods.max_rest_grams - grams > EMPTY_GRAMS


def _note_max_weight(state: State) -> State:
    if state.overloaded:
        grams = state.rules.capacity_grams
    elif state.steady and state.grams is not None:
        grams = state.grams
    else:
        return state
    if state.goods is None or grams <= state.goods.max_rest_grams:
        return state
    return replace(state, goods=replace(state.goods, max_rest_grams=grams))


def _after_sale(state: State, light: bool) -> State:
    """Notice other goods that come before the platter has been seen empty."""
    goods, grams = state.goods, state.grams
    if state.platter is Platter.UNSEEN and state.steady and not light:
        return next_load_seen(state)
    if state.platter is not Platter.SOLD or goods is None or goods.replaced:
        return state
    sold_grams = goods.settled_grams
    if not state.steady or grams is None:
        is_lifted = light or bool(sold_grams and grams is not None and grams < sold_grams / 2)
        return replace(state, goods=replace(goods, lifted=True)) if is_lifted else state
    if not goods.lifted:
        if sold_grams is None:  # pieces were sold before the weight settled
            return replace(state, goods=replace(goods, settled_grams=grams))
        if abs(grams - sold_grams) <= EMPTY_GRAMS:
            return state
    return next_load_seen(replace(state, goods=replace(goods, replaced=True), load=state.load + 1))


def _unloaded(state: State, now: float) -> Step:
    """The platter is steady and light. But far below zero, every weight would be short by as much."""
    grams, is_net = state.grams, state.flagged(Flag.NET)
    far_below = grams is None or grams < -EMPTY_GRAMS  # some scales only say "under zero"
    residue = Decimal(0) if is_net else max(state.weight or Decimal(0), Decimal(0))
    state = replace(state, residue=residue, scale_tare_doubt=doubt_about_scale_tare(state))
    if not (far_below or (grams and not is_net)):
        state = replace(state, residue_since=None, zero_tried=False, tare_spent=False)
        return moved(state, Change.EMPTIED, now), []

    since = now if state.residue_since is None else state.residue_since
    may_be_tare = is_net or grams is None
    abandoned = may_be_tare and not state.tare_spent and now - since > TARE_PATIENCE
    spent = far_below and (state.tare_spent or abandoned)
    state = replace(state, residue_since=since, tare_spent=spent, zero_tried=state.zero_tried and not abandoned)
    state = moved(state, Change.LOST if spent or (far_below and not may_be_tare) else Change.EMPTIED, now)
    # A load above zero may be goods, so it is zeroed only when someone asks.
    if residue or state.zero_tried or now - since <= ZERO_DELAY or (is_net and not spent):
        return state, []
    effects: list[ev.Effect] = []
    if spent:
        effects.append(ev.ClearTare())
    if state.can_zero:
        effects.append(ev.ZeroScale())
    return replace(state, zero_tried=True), effects


def _settling(state: State, goods: Goods, now: float) -> Step:
    """Looks early, so that the tiles are there by the time the weight is."""
    if goods.settled_grams is not None:
        return container_if_lifted(replace(state, goods=replace(goods, moved=goods.moved or now)), now), []
    # A weight that only awaits its second reading is about to be stable.
    looked_lately = goods.looked is not None and now - goods.looked < LOOK_INTERVAL
    if goods.tiles or (looked_lately and state.flagged(Flag.MOTION)):
        return state, []
    goods = replace(goods, looked=now, looks=goods.looks + 1)
    return replace(state, goods=goods), [ev.Recognise(state.load, False, now)]


def _settled(state: State, goods: Goods, grams: Decimal, now: float) -> Step:
    waiting = state.waiting
    state = replace(state, waiting=None)
    effects: list[ev.Effect] = []
    if goods.settled_grams is None or abs(grams - goods.settled_grams) > EMPTY_GRAMS:
        if goods.settled_grams is not None:
            state, goods = (
                replace(state, load=state.load + 1),
                replace(goods, sighting=None, question=None, mixed=None, goes_on_mixed=False),
            )
        goods = replace(goods, settled_grams=grams, looked=now, seen_settled=False, moved=goods.moved or now)
        goods = replace(goods, was_gross=not state.flagged(Flag.NET))
    if goods.moved:  # also at the same weight, which other goods may have
        state = container_if_settled(state, replace(goods, moved=None, steady_since=now), grams, now)
        effects.append(ev.Recognise(state.load, True, max(goods.moved, now - STEADY_BEFORE)))
    if waiting is None:
        return state, effects
    # The platter swings about the true weight, so a tap's weight is only near it.
    if abs(grams - waiting.grams) > max(EMPTY_GRAMS, grams / 10):
        return told(state, Notice.LOAD_CHANGED, now), effects
    state, selling = tapped(state, waiting.tap, now)
    return state, effects + selling
